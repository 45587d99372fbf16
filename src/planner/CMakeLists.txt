gamay_library(planner
  PUBLIC gamay_common gamay_expr
  PRIVATE gamay_sql gamay_table absl::strings absl::time
  TEST_LINKS absl::strings)

gamay_library(server
  PUBLIC gamay_cluster gamay_upsert
  PRIVATE gamay_segment absl::strings
  TEST_LINKS gamay_controller gamay_query)

gamay_library(server
  PUBLIC gamay_cluster
  PRIVATE gamay_segment gamay_upsert absl::strings
  TEST_LINKS gamay_controller gamay_query)

gamay_library(minion
  PUBLIC gamay_cluster gamay_common
  PRIVATE gamay_ingest gamay_tasks absl::cleanup)

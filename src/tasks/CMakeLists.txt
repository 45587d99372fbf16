gamay_library(tasks
  PUBLIC gamay_cluster gamay_segment
  PRIVATE gamay_ingest absl::strings nlohmann_json::nlohmann_json)

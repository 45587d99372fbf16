gamay_library(tasks
  PUBLIC gamay_cluster gamay_segment
  PRIVATE gamay_ingest gamay_upsert absl::flat_hash_map absl::strings nlohmann_json::nlohmann_json
          roaring::roaring)

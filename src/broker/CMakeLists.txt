gamay_library(broker
  PUBLIC gamay_net gamay_query
  PRIVATE gamay_access absl::cleanup absl::strings absl::time nlohmann_json::nlohmann_json simdjson::simdjson
  TEST_LINKS nlohmann_json::nlohmann_json)

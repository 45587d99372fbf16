gamay_library(broker
  PUBLIC gamay_net gamay_query
  PRIVATE nlohmann_json::nlohmann_json simdjson::simdjson
  TEST_LINKS nlohmann_json::nlohmann_json)

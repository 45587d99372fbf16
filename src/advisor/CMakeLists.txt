gamay_library(advisor
  PUBLIC gamay_query
  PRIVATE absl::strings nlohmann_json::nlohmann_json)

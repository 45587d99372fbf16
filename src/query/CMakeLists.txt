gamay_library(query
  PUBLIC gamay_cluster
  PRIVATE gamay_net absl::strings nlohmann_json::nlohmann_json)

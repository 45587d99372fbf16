gamay_library(controller
  PUBLIC gamay_cluster gamay_net
  PRIVATE gamay_advisor gamay_query gamay_segment gamay_tasks absl::cleanup absl::strings
          nlohmann_json::nlohmann_json)

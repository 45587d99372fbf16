gamay_library(access
  PUBLIC gamay_net
  PRIVATE gamay_storage absl::strings yaml-cpp::yaml-cpp)

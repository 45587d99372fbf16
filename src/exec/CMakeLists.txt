gamay_library(exec PUBLIC gamay_common gamay_expr gamay_planner gamay_segment Threads::Threads
  PRIVATE hwy::hwy_contrib)

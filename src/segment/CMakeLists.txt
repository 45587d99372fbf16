gamay_library(segment PUBLIC gamay_common gamay_index gamay_storage gamay_table
  PRIVATE absl::flat_hash_map hwy::hwy_contrib)

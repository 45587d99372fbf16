#include "segment/table_spec.h"

#include <algorithm>

#include "index/index_type.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

std::vector<IndexSpec> indexesOn(const Field& field, const IndexConfig& config) {
  std::vector<IndexSpec> indexes;
  for (const IndexType* type : indexTypes()) {
    const IndexRequest* request = config.find(type->spelling().name, field.name);
    if (request != nullptr && type->objectionTo(field.type).empty()) {
      indexes.push_back({type, request->settings});
    }
  }
  return indexes;
}

}  // namespace

SegmentSpec segmentSpecFor(const Schema& schema, const TableConfig& config) {
  const IndexConfig& indexes = config.indexes;
  SegmentSpec spec;
  for (const Field& field : schema.fields) {
    const ColumnId id = columnIdFor(field.name);
    const auto is_field = [&](const ColumnReference& named) {
      return columnIdFor(named.name) == id;
    };
    spec.columns.push_back({
        .id = id,
        .name = field.name,
        .type = field.type,
        .prefers_raw = std::ranges::any_of(indexes.raw_columns, is_field),
        .indexes = indexesOn(field, indexes),
    });
  }
  if (indexes.sorted_column) spec.sorted_column = schema.find(indexes.sorted_column->name);
  for (const ColumnReference& hidden : indexes.truncated_times) {
    if (checkTruncatedTime(hidden, schema).ok()) spec.truncated_times.push_back(hidden.name);
  }
  spec.time_column = schema.find(config.time_column);
  spec.star_trees = resolveStarTrees(indexes, schema);
  return spec;
}

SegmentSpec segmentSpecInTier(const Schema& schema, TableConfig config, const std::string& tier) {
  const auto own = config.tier_indexes.find(tier);
  if (own != config.tier_indexes.end()) config.indexes = own->second;
  return segmentSpecFor(schema, config);
}

}  // namespace gamay

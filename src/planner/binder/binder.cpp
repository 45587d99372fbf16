#include "planner/binder/binder.h"

#include <algorithm>

#include "planner/binder/query_binder.h"
#include "planner/binder/stored_tables.h"

namespace gamay {
namespace {

constexpr uint64_t kSingleStageDefaultLimit = 10;
// The optimiser recurses over a tree, and may put shared relations in the place of their readers.
constexpr size_t kHeightMax = 1000;

size_t heightOf(const logical::Relation& relation, const std::vector<size_t>& shared_heights) {
  if (const auto* rows = relation.as<logical::SharedRows>()) return shared_heights[rows->index] + 1;
  size_t below = 0;
  for (const logical::Relation& input : relation.inputs) {
    below = std::max(below, heightOf(input, shared_heights));
  }
  return below + 1;
}

size_t heightOf(const logical::Query& query) {
  std::vector<size_t> heights;
  heights.reserve(query.shared.size());
  for (const logical::Relation& shared : query.shared) heights.push_back(heightOf(shared, heights));
  return heightOf(query.root, heights);
}

}  // namespace

logical::Query bindQuery(const sql::Query& query, const QueryOptions& options,
                         const Catalog& catalog, ExprBuilder& builder) {
  BindContext context(builder, catalog);
  context.database = options.database;
  const bool is_single_stage = options.dialect == Dialect::kSingleStage;
  BoundRows rows =
      bindRows(context, {}, query, is_single_stage ? kSingleStageDefaultLimit : sql::kLimitAll);
  logical::Query bound{.root = std::move(rows.relation), .shared = std::move(context.shared)};
  for (const NamedColumn& column : rows.columns) {
    bound.outputs.push_back(column.variable);
    bound.names.emplace_back(column.name);
  }
  if (heightOf(bound) > kHeightMax) {
    builder.reject("the query has more than {} steps one after another", kHeightMax);
  }
  dropUnreadColumns(bound);
  return bound;
}

}  // namespace gamay

#include "exec/sort/top_scan.h"

#include <algorithm>
#include <numeric>

#include "exec/operators/row_operators.h"
#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"

namespace gamay {
namespace {

// Past about this, fetching rows one by one costs more than carrying them through the sort.
constexpr uint64_t kLimitMax = 1 << 16;

const ProjectNode* projectionUnder(const PlanNode& sort) {
  return std::get_if<ProjectNode>(&sort.inputs[0].operation);
}

const PlanNode& sourceOf(const PlanNode& sort) {
  return projectionUnder(sort) != nullptr ? sort.inputs[0].inputs[0] : sort.inputs[0];
}

Expr columnAt(size_t position, Type type) {
  return {.kind = ExprKind::kColumn, .type = type, .index = static_cast<uint32_t>(position)};
}

// Columns are read in the order of the rows' addresses, and then put back in that of the input.
class Fetch final : public Operator {
 public:
  Fetch(Scan& scan, std::span<const Type> types, const QueryContext& context, Operator& next)
      : scan_(scan),
        next_(next),
        memory_(*context.memory, MemoryUse::kQuery),
        read_(types),
        by_address_(types),
        output_(types) {}

  Flow push(const BatchView& input) override {
    const size_t count = input.rows.size;
    std::vector<std::pair<int64_t, uint32_t>> addresses(count);
    for (uint32_t i = 0; i < count; ++i)
      addresses[i] = {input.columns.back()->at<int64_t>(input.rows[i]), i};
    std::ranges::sort(addresses);

    by_address_.clear();
    places_.resize(count);
    for (uint32_t i = 0; i < count; ++i) {
      const auto [segment, row] = RowAddress::unpack(addresses[i].first);
      places_[addresses[i].second] = i;
      rows_.push(row);
      if (i + 1 == count || RowAddress::unpack(addresses[i + 1].first).segment != segment)
        readRows(segment);
    }
    for (size_t i = 0; i < output_.columns.size(); ++i)
      output_.columns[i].gather(by_address_.columns[i], Selection::of(places_));
    output_.row_count = count;
    return next_.push(output_.view());
  }

  Flow drain() override { return next_.drain(); }

 private:
  void readRows(uint32_t segment) {
    scan_.fetch(segment, rows_, read_);
    by_address_.append(read_.view());
    failIfError(memory_.resize(by_address_.memoryBytes()));
    rows_.clear();
  }

  Scan& scan_;
  Operator& next_;
  MemoryReservation memory_;
  Buffer<RowId> rows_;
  Buffer<uint32_t> places_;  // Of each input row, in `by_address_`.
  Batch read_;
  Batch by_address_;
  Batch output_;
};

}  // namespace

const ScanNode* TopScan::scanUnder(const PlanNode& sort) {
  const auto& node = std::get<SortNode>(sort.operation);
  if (node.keys.empty() || node.limit.value_or(UINT64_MAX) > kLimitMax) return nullptr;
  // A key is computed twice, and must come out the same.
  const ProjectNode* projection = projectionUnder(sort);
  if (projection != nullptr && std::ranges::any_of(projection->columns, logical::isVolatile))
    return nullptr;
  return std::get_if<ScanNode>(&sourceOf(sort).operation);
}

TopScan::TopScan(const PlanNode& sort, Scan& scan, const QueryContext& context)
    : scan_(scan),
      context_(context),
      output_types_(sourceOf(sort).output_types),
      order_(std::get<SortNode>(sort.operation)) {
  const ProjectNode* projection = projectionUnder(sort);
  Ranking ranking;
  for (SortKey& key : order_.keys) {
    const Expr& value = keys_.columns.emplace_back(
        projection != nullptr ? projection->columns[key.column]
                              : columnAt(key.column, output_types_[key.column]));
    forEachColumn(value, [&](const Expr& column) {
      if (std::ranges::count(ranking.outputs, column.index) == 0)
        ranking.outputs.push_back(column.index);
    });
    key.column = keys_.columns.size() - 1;
  }
  if (const Expr& first = keys_.columns[0]; first.kind == ExprKind::kColumn) {
    ranking.lead = order_.keys[0];
    ranking.lead->column = scanUnder(sort)->outputs[first.index];
  }
  // Ties go to the earlier address, in whatever order the threads meet them.
  order_.keys.push_back({.column = static_cast<uint32_t>(keys_.columns.size())});
  keys_.columns.push_back(columnAt(output_types_.size(), TypeId::kLong));
  for (const Expr& key : keys_.columns) key_types_.push_back(key.type);

  sort_ = makeSort(order_, key_types_, context);
  ranking.worst_prefix = &sort_->worstPrefix();
  scan.rankBy(std::move(ranking));
}

std::unique_ptr<Operator> TopScan::makeKeys(Operator& next) const {
  return makeProject(keys_, context_, next);
}

std::unique_ptr<Operator> TopScan::makeFetch(Operator& next) const {
  return std::make_unique<Fetch>(scan_, output_types_, context_, next);
}

}  // namespace gamay

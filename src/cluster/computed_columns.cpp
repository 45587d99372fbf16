#include "cluster/computed_columns.h"

#include <algorithm>
#include <map>

#include "cluster/derived_column.h"
#include "common/bits.h"
#include "common/log.h"
#include "exec/scan/absent_column.h"
#include "planner/virtual_columns.h"
#include "segment/remote_rows.h"
#include "segment/truncated_time_column.h"
#include "table/association_config.h"

namespace gamay {
namespace {

bool isAllNull(const Column& column, RowId row_count) {
  if (!column.mayHaveNulls()) return false;
  for (size_t word = 0; word < wordsForBits(row_count); ++word) {
    uint64_t nulls = 0;
    column.readNullBits(word, {&nulls, 1});
    const size_t rows = std::min<size_t>(64, row_count - (word * 64));
    if (std::cmp_less(std::countr_one(nulls), rows)) return false;
  }
  return true;
}

const ScanNode* findScan(const PlanNode& node) {
  if (const auto* scan = std::get_if<ScanNode>(&node.operation)) return scan;
  return node.inputs.empty() ? nullptr : findScan(node.inputs.front());
}

TransformPlan planOrNone(const TableDefinition& table) {
  Result<TransformPlan> plan = planTransforms(table.schema, table.config);
  if (plan.ok()) {
    std::erase_if(plan->transforms, [](const Transform& each) { return !each.can_run_later; });
    return {.transforms = std::move(plan->transforms)};
  }
  logError("{} has no derived columns: {}", table.name, plan.status().message());
  return {};
}

}  // namespace

// It is given its columns before it is shared.
class ComputedColumns::ExtendedSegment final : public Segment {
 public:
  ExtendedSegment(PinnedSegment stored, std::shared_ptr<const ComputedColumns> owner)
      : stored_(std::move(stored)), owner_(std::move(owner)) {}

  RowId rowCount() const override { return stored_.row_count; }
  const Column* findColumn(ColumnId id) const override {
    const auto found = added_.find(id);
    return found != added_.end() ? found->second.get() : stored_.segment->findColumn(id);
  }

  bool addsAny() const { return !added_.empty(); }

  void supply(const ScanColumn& column) {
    const Schema& schema = owner_->table_->schema;
    if (const std::optional<size_t> position = schema.find(column.name)) {
      deriveIfLacking(*position);
    } else if (const std::optional<TruncatedTime> time = TruncatedTime::named(column.name)) {
      if (const auto source = schema.find(time->source)) truncateIfLacking(*source, *time);
    }
  }

  const Column* require(size_t position) {
    const ScanColumn& spec = owner_->specs_[position];
    deriveIfLacking(position);
    if (findColumn(spec.id) == nullptr) added_[spec.id] = std::make_unique<AbsentColumn>(spec);
    return findColumn(spec.id);
  }

 private:
  // A column joins the schema before its transform can join the config, so a segment of the time
  // between has it, but with nothing in it.
  void deriveIfLacking(size_t position) {
    const ColumnId id = owner_->specs_[position].id;
    DeriverPool* derivers = owner_->derivers_[position].get();
    if (derivers == nullptr || added_.contains(id)) return;
    const Column* stored = stored_.segment->findColumn(id);
    if (stored != nullptr && !isAllNull(*stored, rowCount())) return;
    std::vector<const Column*> inputs;
    for (const size_t input : derivers->transform().inputs) inputs.push_back(require(input));
    added_[id] = makeDerivedColumn(*derivers, std::move(inputs), rowCount());
  }

  void truncateIfLacking(size_t source, const TruncatedTime& time) {
    const ScanColumn& spec = owner_->specs_[source];
    const ColumnId id = columnIdFor(time.name());
    if (!TruncatedTime::takes(spec.type) || added_.contains(id)) return;
    const Column* times = require(source);
    if (findColumn(id) != nullptr && !added_.contains(spec.id)) return;
    added_[id] = makeTruncatedTimeColumn(*times, time.unit);
  }

  const PinnedSegment stored_;
  const std::shared_ptr<const ComputedColumns> owner_;
  std::map<ColumnId, std::unique_ptr<Column>> added_;
};

ComputedColumns::ComputedColumns(std::shared_ptr<const TableDefinition> table, const Clock& clock)
    : table_(std::move(table)), plan_(planOrNone(*table_)) {
  for (const Field& field : table_->schema.fields) {
    const Transform* transform = plan_.findTransformOf(specs_.size());
    derivers_.push_back(
        transform != nullptr ? std::make_unique<DeriverPool>(*transform, field, clock) : nullptr);
    specs_.push_back({.id = columnIdFor(field.name),
                      .name = field.name,
                      .type = field.type,
                      .default_value = field.default_value});
  }
}

ComputedColumns::~ComputedColumns() = default;

Status ComputedColumns::addTo(std::span<PinnedSegment> segments, const PlanNode& plan) const {
  const ScanNode* scan = findScan(plan);
  if (scan == nullptr) return {};
  const auto wanted = std::make_shared<std::vector<ScanColumn>>();
  for (const ScanColumn& column : scan->columns) {
    // It may be derived, and then is not null.
    if (!table_->schema.find(column.name) && !TruncatedTime::named(column.name) &&
        !findVirtualColumn(column.id) && !column.name.starts_with(kAssociatedPrefix)) {
      return makeError(ErrorCode::kUnavailable, "the new column {} is not loaded", column.name);
    }
    const auto is_output = [&](const Transform& each) {
      return specs_[each.output].id == column.id;
    };
    if (TruncatedTime::named(column.name) || std::ranges::any_of(plan_.transforms, is_output)) {
      wanted->push_back(column);
    }
  }
  if (wanted->empty()) return {};
  const auto widen = [self = shared_from_this(), wanted](FetchRequest& request) {
    self->addInputs(*wanted, request);
  };
  const auto extend = [self = shared_from_this(), wanted](PinnedSegment& pinned) {
    auto extended = std::make_shared<ExtendedSegment>(pinned, self);
    for (const ScanColumn& column : *wanted) extended->supply(column);
    if (extended->addsAny()) pinned.segment = std::move(extended);
  };
  for (PinnedSegment& pinned : segments) wrapRows(pinned, widen, extend);
  return {};
}

void ComputedColumns::addInputs(std::span<const ScanColumn> columns, FetchRequest& request) const {
  for (const ScanColumn& column : columns) {
    if (const std::optional<TruncatedTime> time = TruncatedTime::named(column.name))
      request.columns.push_back(columnIdFor(time->source));
  }
  for (const Transform& transform : plan_.transforms) {
    for (const size_t input : transform.inputs)
      request.fallbacks[specs_[transform.output].id].push_back(specs_[input].id);
  }
}

std::shared_ptr<const Segment> ComputedColumns::complete(const PinnedSegment& segment) const {
  auto extended = std::make_shared<ExtendedSegment>(segment, shared_from_this());
  for (size_t position = 0; position < specs_.size(); ++position) extended->require(position);
  return extended;
}

}  // namespace gamay

#include "tasks/views/part_writer.h"

#include <cmath>

#include "planner/plan_walk.h"

namespace gamay {
namespace {

constexpr uint64_t kSegmentRowsMax = 2'000'000;

// nullptr for a view that has no aggregate.
std::shared_ptr<const AggregateShape> shapeOfGroups(const ViewJob& job, const Schema& schema) {
  std::optional<AggregateNode> merging;
  forEachOf<AggregateNode>(job.rows.plan, [&](const AggregateNode& node, const PlanNode& /*at*/) {
    if (!merging) merging = {.step = AggregateStep::kFinal, .calls = node.calls};
  });
  if (!merging) return nullptr;
  for (uint32_t i = 0; i < job.key_count; ++i)
    merging->keys.push_back({.type = schema.fields.at(i).type, .index = i});
  auto shape = std::make_shared<const AggregateShape>(*merging);
  if (shape->state_types != schema.types())
    fail(ErrorCode::kUnavailable, "this minion has other states than the view's");
  return shape;
}

// As a segment needs it: a null holds the default, and no number is NaN or -0.0.
void copyForStoring(const Vector& from, const Field& field, Vector& to) {
  to.clear();
  if (from.nulls() == nullptr) to.append(from, Selection::first(from.size()));
  for (auto row = static_cast<uint32_t>(to.size()); row < from.size(); ++row) {
    if (!from.isNull(row)) {
      to.append(from, {&row, 1});
      continue;
    }
    (field.type.is_array ? to.mutableElements() : to).pushValue(field.default_value);
    if (field.type.is_array) to.pushArray();
    to.markLastNull();
  }
  if (field.type.physical() != Physical::kReal) return;
  Vector& values = field.type.is_array ? to.mutableElements() : to;
  for (double& value : std::span(values.mutableValues<double>(), values.size())) {
    if (std::isnan(value))
      fail(ErrorCode::kInvalidArgument, "{} would hold NaN, which a segment cannot", field.name);
    if (value == 0) value = 0;
  }
}

}  // namespace

PartWriter::PartWriter(TaskAttempt& attempt, const ViewJob& job)
    : attempt_(attempt),
      target_{*attempt.table().definition, "part"},
      cutter_(attempt, target_, "of", kSegmentRowsMax, outputs_),
      memory_(attempt.memory(), MemoryUse::kIngestion),
      stored_(target_.table.schema.types()) {
  if (auto shape = shapeOfGroups(job, target_.table.schema))
    groups_.emplace(std::move(shape), attempt.memory());
}

void PartWriter::add(const BatchView& rows) {
  if (!groups_) return write(rows);
  groups_->merge(rows);
  failIfError(memory_.resize(groups_->memoryBytes()));
  if (memory_.bytes() > shareOfMemory(attempt_)) writeGroups();
}

void PartWriter::writeGroups() {
  Batch states(target_.table.schema.types());
  for (bool has_more = groups_->size() > 0; has_more;) {
    has_more = groups_->writeStates(states);
    // Without keys there is a group even of no rows, which a query would take for some.
    if (groups_->hasKeys() || states.columns.front().at<int64_t>(0) > 0) write(states.view());
  }
  groups_->clear();
}

void PartWriter::write(const BatchView& rows) {
  for (size_t i = 0; i < rows.columns.size(); ++i)
    copyForStoring(*rows.columns[i], target_.table.schema.fields[i], stored_.columns[i]);
  stored_.row_count = rows.rows.size;
  cutter_.append(stored_.view());
}

std::vector<NewSegment> PartWriter::finish(PartMark mark) && {
  if (groups_) writeGroups();
  cutter_.finish();
  mark.part = randomId();
  mark.segment_count = static_cast<uint32_t>(outputs_.size());
  for (NewSegment& output : outputs_) mark.putOn(output.file);
  return std::move(outputs_);
}

}  // namespace gamay

#include "tasks/side_file_task.h"

#include <absl/strings/str_split.h>

#include "lake/side/side_container.h"
#include "tasks/associated_values.h"
#include "tasks/row_copy.h"

namespace gamay {
namespace {

constexpr const char* kSidesKey = "sideFiles";
// Of one subtask, which reads the table's metadata once.
constexpr size_t kSidesMax = 100;
constexpr uint64_t kRowsMax = 20'000'000;

// The names say what they are made of. So one whose data file has changed since is not built.
class SideBuilder {
 public:
  SideBuilder(TaskAttempt& attempt, const TableState& lake, const SideSpec& side)
      : attempt_(attempt), lake_(lake), side_(side), request_(attempt.requestFor({side.column})) {
    request_.lists_every_piece = true;
    const TableDefinition& table = *lake.definition;
    for (Association& association :
         resolveAssociations(attempt.state(), table, associationsOf(table.config))) {
      if (columnIdFor(association.stored_name) != side.column) continue;
      request_.columns.clear();
      for (const auto& [own, other] : association.keys)
        request_.columns.push_back(columnIdFor(own->name));
      association_ = std::move(association);
    }
  }

  SegmentFile build(const SegmentState& segment, const std::string& name) {
    SideFileWriter writer(side_.kind);
    forEachPiece(attempt_.openLake(lake_, segment), request_, [&](const PinnedSegment& piece) {
      attempt_.checkLease();
      writer.addPiece(association_ ? associatedValuesOf(piece) : valuesOf(piece), piece.row_count);
    });
    return attempt_.store(*attempt_.table().definition, [&](WritableFile& output) {
      return catchFailure([&] { return std::move(writer).finish({.name = name}, output); });
    });
  }

 private:
  std::optional<Vector> valuesOf(const PinnedSegment& piece) const {
    const Column* column = piece.segment->findColumn(side_.column);
    if (column == nullptr) return std::nullopt;
    return gather(column->type(), piece.row_count, [&](std::span<const RowId> rows, Vector& out) {
      column->read(rows, /*with_nulls=*/true, out);
    });
  }

  std::optional<Vector> associatedValuesOf(const PinnedSegment& piece) {
    if (!values_) values_.emplace(attempt_, association_.value());
    return gather(association_.value().column->type, piece.row_count,
                  [&](std::span<const RowId> rows, Vector& out) {
                    values_->read(*piece.segment, rows, out);
                  });
  }

  static Vector gather(Type type, RowId row_count, const auto& read) {
    Vector all(type);
    Vector some(type);
    forEachBatch(row_count, [&](std::span<const RowId> rows) {
      read(rows, some);
      all.append(some, Selection::first(rows.size()));
    });
    return all;
  }

  TaskAttempt& attempt_;
  const TableState& lake_;
  const SideSpec& side_;
  FetchRequest request_;
  std::optional<Association> association_;
  std::optional<AssociatedValues> values_;
};

void buildSides(TaskAttempt& attempt, const TableState& lake, std::set<std::string> names,
                SubtaskOutcome& outcome) {
  for (const SideSpec& side : sidesOf(attempt.state(), *lake.definition)) {
    SideBuilder builder(attempt, lake, side);
    for (const auto& [path, segment] : lake.segments) {
      const std::string name = side.segmentNameFor(*segment->record.file.value().lake->file);
      if (names.erase(name) > 0)
        outcome.added.push_back(
            {attempt.table().definition->id, name, builder.build(*segment, name)});
    }
  }
}

class SideFileTask final : public TaskType {
 public:
  std::string_view name() const override { return "SideFileTask"; }
  void check(const ConfigNode& /*settings*/, const TableConfig& /*config*/,
             const Schema& /*schema*/) const override {}
  // It needs the lake table at hand: see planSideFiles().
  TaskPlan plan(const TaskPlanning& /*planning*/) const override { return {}; }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const SubtaskPlan& plan = attempt.lease().subtask.plan;
    SubtaskOutcome outcome;
    for (const TaskInput& input : plan.inputs) outcome.removed.push_back(input.segment);
    for (const auto& [name, table] : attempt.state().tables) {
      if (table->definition->lake && plan.inputs.empty() &&
          findSideStorage(attempt.state(), *table->definition) == &attempt.table())
        buildSides(attempt, *table,
                   absl::StrSplit(plan.details.at(kSidesKey), ' ', absl::SkipEmpty()), outcome);
    }
    outcome.summary = fmt::format("built {} side files, and removed {}", outcome.added.size(),
                                  outcome.removed.size());
    return outcome;
  }
};

}  // namespace

TaskPlan planSideFiles(const TableState& lake, std::span<const SideSpec> sides,
                       const TableState& storage,
                       std::span<const SegmentState* const> free_segments) {
  TaskPlan plan;
  std::set<std::string> wanted;
  size_t count = kSidesMax;
  uint64_t row_count = 0;
  for (const auto& [path, segment] : lake.segments) {
    const LakeFile& file = *segment->record.file.value().lake->file;
    for (const SideSpec& side : sides) {
      const auto [name, is_new] = wanted.insert(side.segmentNameFor(file));
      if (!is_new || storage.findSegment(*name) != nullptr) continue;
      if (count == kSidesMax || row_count >= kRowsMax) {
        plan.subtasks.emplace_back();
        count = row_count = 0;
      }
      plan.subtasks.back().details[kSidesKey] += *name + ' ';
      ++count;
      row_count += file.row_count;
    }
  }
  for (const SegmentState* segment : free_segments) {
    if (wanted.contains(segment->record.name)) continue;
    if (plan.subtasks.empty() || plan.subtasks.back().inputs.size() % SubtaskPlan::kInputsMax == 0)
      plan.subtasks.emplace_back();
    plan.subtasks.back().inputs.push_back(inputOf(*segment));
  }
  return plan;
}

const TaskType& sideFileTask() {
  static const SideFileTask kType;
  return kType;
}

}  // namespace gamay

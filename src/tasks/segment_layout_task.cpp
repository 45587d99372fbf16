// SegmentLayoutTask: gives segments the order, indexes and associated columns that their table asks
// for. Unlike a reload, it may move rows within a segment.
#include <algorithm>
#include <deque>

#include "common/bytes.h"
#include "common/checksum.h"
#include "expr/aggregate.h"
#include "index/index_type.h"
#include "segment/segment_rewriter.h"
#include "segment/table_spec.h"
#include "tasks/associated_values.h"
#include "tasks/row_copy.h"

namespace gamay {
namespace {

constexpr const char* kName = "SegmentLayoutTask";
// Of one subtask, which reads each dimension once.
constexpr size_t kInputsMax = 50;
constexpr uint64_t kRowsMax = 2'000'000;

std::vector<Association> associationsIn(const ClusterState& state, const TableDefinition& table) {
  return resolveAssociations(state, table, associationsOf(table.config));
}

// The associated columns come last.
SegmentSpec specOf(const TableDefinition& table, std::span<const Association> associations,
                   const std::string& tier) {
  SegmentSpec spec = segmentSpecInTier(table.schema, table.config, tier);
  for (const Association& association : associations) {
    if (association.config.is_sorted) spec.sorted_column = spec.columns.size();
    const std::string& name = association.stored_name;
    ColumnSpec& column =
        spec.columns.emplace_back(columnIdFor(name), name, association.column->type);
    for (const IndexType* type : indexTypes()) {
      if (std::ranges::count(association.config.indexes, type->spelling().name) > 0 &&
          type->objectionTo(column.type).empty()) {
        column.indexes.push_back({type, ""});
      }
    }
  }
  // Servers know their rows by position.
  if (table.config.upsert != nullptr || table.config.is_dimension_table) spec.sorted_column.reset();
  return spec;
}

uint64_t fingerprintOf(const SegmentSpec& spec) {
  ByteWriter out;
  for (const ColumnSpec& column : spec.columns) {
    out.put(column.id);
    for (const IndexSpec& index : column.indexes) {
      out.put(index.type->sectionKind());
      out.putText(index.settings);
    }
  }
  out.put(uint64_t{spec.sorted_column.value_or(SIZE_MAX)});
  for (const StarTreeSpec& tree : spec.star_trees) {
    for (const StarTreeSpec::Dimension& dimension : tree.dimensions) out.put(dimension.column);
    for (const StarTreeSpec::Aggregate& aggregate : tree.aggregates) {
      out.put(aggregate.column);
      out.putText(resolveAggregate(aggregate.call).state_key);
    }
  }
  return checksumOf(out.bytes());
}

// Any other rewrite of the file may lose some of the layout, so it voids the mark.
std::string markOf(uint64_t fingerprint, const SegmentFile& file) {
  return idText(fingerprint + file.checksum);
}

class JoinedSegments final : public Segment {
 public:
  JoinedSegments(std::shared_ptr<const Segment> first, std::unique_ptr<const Segment> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  RowId rowCount() const override { return first_->rowCount(); }
  const Column* findColumn(ColumnId id) const override {
    const Column* column = first_->findColumn(id);
    return column != nullptr ? column : second_->findColumn(id);
  }

 private:
  const std::shared_ptr<const Segment> first_;
  const std::unique_ptr<const Segment> second_;
};

bool isInOrder(const SealedSegment& stored, const SegmentSpec& spec) {
  if (!spec.sorted_column || stored.rowCount() == 0) return true;
  const std::vector<ColumnInfo>& columns = stored.info().columns;
  const auto column =
      std::ranges::find(columns, spec.columns[*spec.sorted_column].id, &ColumnInfo::id);
  return column != columns.end() && column->sorted;
}

class Arranger {
 public:
  explicit Arranger(TaskAttempt& attempt)
      : attempt_(attempt),
        table_(*attempt.table().definition),
        associations_(associationsIn(attempt.state(), table_)) {
    for (const Association& association : associations_) values_.emplace_back(attempt, association);
  }

  SegmentFile arrange(const TaskInput& input) {
    SegmentFile file = fileOf(attempt_, input);
    const SegmentSpec spec = specOf(table_, associations_, file.index_tier);
    const std::shared_ptr<const SealedSegment> stored = attempt_.open(input);
    MemoryReservation memory(attempt_.memory(), MemoryUse::kIngestion);
    const std::shared_ptr<const Segment> rows =
        withAssociated(withAllColumns(attempt_, stored), spec, memory);
    const SegmentRewriter rewriter(*stored, *rows, spec);
    if (!isInOrder(*stored, spec)) {
      noteRebuilt(file, storeSorted(*stored, *rows, spec));
    } else if (!rewriter.isUpToDate()) {
      noteRebuilt(file, attempt_.store(table_, [&](WritableFile& output) {
        return catchFailure([&] { return rewriter.write(output); });
      }));
    }
    file.marks[kName] = markOf(fingerprintOf(spec), file);
    return file;
  }

 private:
  std::shared_ptr<const Segment> withAssociated(std::shared_ptr<const Segment> rows,
                                                const SegmentSpec& spec,
                                                MemoryReservation& memory) {
    if (values_.empty()) return rows;
    const SegmentSpec added{
        .columns = {spec.columns.end() - std::ssize(values_), spec.columns.end()}};
    RowStage stage(added);
    Batch batch(added.types());
    forEachBatch(rows->rowCount(), [&](std::span<const RowId> some) {
      attempt_.checkLease();
      for (size_t i = 0; i < values_.size(); ++i) values_[i].read(*rows, some, batch.columns[i]);
      batch.row_count = some.size();
      stage.append(batch.view());
      failIfError(memory.resize(stage.memoryBytes()));
    });
    return std::make_shared<const JoinedSegments>(std::move(rows), stage.take());
  }

  SegmentFile storeSorted(const SealedSegment& stored, const Segment& rows,
                          const SegmentSpec& spec) {
    const auto keep_rejected = [&](std::span<const RowId> /*new_row_of*/,
                                   SegmentFileWriter& writer) {
      const std::string_view rejected = stored.section(SectionKind::kRejectedRows);
      if (!rejected.empty()) writer.addSection(SectionKind::kRejectedRows, std::string(rejected));
    };
    return attempt_.store(table_, [&](WritableFile& output) -> Result<SegmentInfo> {
      GAMAY_ASSIGN_OR_RETURN(
          WrittenSegment written,
          writeSegment(rows, stored.rowCount(), spec, stored.info().name, output, keep_rejected));
      return std::move(written.info);
    });
  }

  TaskAttempt& attempt_;
  const TableDefinition& table_;
  const std::vector<Association> associations_;
  std::deque<AssociatedValues> values_;
};

class SegmentLayoutTask final : public TaskType {
 public:
  std::string_view name() const override { return kName; }

  void check(const ConfigNode& /*settings*/, const TableConfig& /*config*/,
             const Schema& /*schema*/) const override {}

  TaskPlan plan(const TaskPlanning& planning) const override {
    const TableDefinition& table = *planning.table.definition;
    const std::vector<Association> associations = associationsIn(planning.state, table);
    std::map<std::string, uint64_t> fingerprints;  // By tier.
    TaskPlan plan;
    uint64_t row_count = kRowsMax;
    for (const SegmentState* segment : planning.free_segments) {
      const SegmentFile& file = *segment->record.file;
      const auto [fingerprint, is_new] = fingerprints.try_emplace(file.index_tier);
      if (is_new) fingerprint->second = fingerprintOf(specOf(table, associations, file.index_tier));
      const auto mark = file.marks.find(kName);
      if (mark != file.marks.end() && mark->second == markOf(fingerprint->second, file)) continue;
      if (row_count >= kRowsMax || plan.subtasks.back().inputs.size() == kInputsMax) {
        plan.subtasks.emplace_back();
        row_count = 0;
      }
      plan.subtasks.back().inputs.push_back(inputOf(*segment));
      row_count += file.row_count;
    }
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    Arranger arranger(attempt);
    SubtaskOutcome outcome;
    for (const TaskInput& input : attempt.lease().subtask.plan.inputs)
      outcome.rewritten.push_back({input.segment, arranger.arrange(input)});
    outcome.summary = fmt::format("{} segments have their layout", outcome.rewritten.size());
    return outcome;
  }
};

}  // namespace

const TaskType& segmentLayoutTask() {
  static const SegmentLayoutTask kType;
  return kType;
}

}  // namespace gamay

// MaterializedViewTask: builds, merges and drops the parts of a view (cluster/view_parts.h).
//
// A part's mark says what was in fact read, so no change to the tables meanwhile can make it wrong.
#include <algorithm>

#include "cluster/live_rows_survey.h"
#include "segment/remote_rows.h"
#include "table/upsert_config.h"
#include "tasks/views/local_run.h"
#include "tasks/views/part_plan.h"
#include "tasks/views/part_writer.h"

namespace gamay {
namespace {

const TableState& requireSource(const TaskAttempt& attempt, TableId id) {
  const TableState* table = attempt.state().findTable(id);
  if (table == nullptr) fail(ErrorCode::kConflict, "a table of the view has been deleted");
  return *table;
}

PinnedSegment pin(TaskAttempt& attempt, const FactSegment& fact) {
  return openWithAllColumns(attempt, *fact.table, *fact.segment);
}

// Returns their checksum.
uint64_t keepLiveRows(const TaskAttempt& attempt, const FactSegment& fact, PinnedSegment& pinned) {
  const SegmentRecord& record = fact.segment->record;
  const std::vector<LiveSegmentRows> all =
      valueOrFail(askForLiveRows(attempt.member(), *fact.table, record, /*lists_rows=*/true));
  const auto own = std::ranges::find(all, record.name, &LiveSegmentRows::segment);
  if (own == all.end() || own->file_checksum != record.file->checksum) {
    fail(ErrorCode::kUnavailable, "no server has loaded segment {} yet", record.name);
  }
  const auto live = std::make_shared<LiveRows>(own->rows.size() / sizeof(uint64_t));
  std::copy_n(own->rows.data(), live->size() * sizeof(uint64_t),
              reinterpret_cast<char*>(live->data()));
  pinned.live_rows = live;
  return own->rows_checksum;
}

// Those that have gone since the plan are passed over.
std::vector<PinnedSegment> openFacts(TaskAttempt& attempt, const ViewJob& job, PartMark& mark) {
  std::map<uint64_t, FactSegment> present;
  for (const TableId table : job.fact_tables) {
    for (const FactSegment& fact : factSegmentsOf(requireSource(attempt, table)))
      present.emplace(fact.identity, fact);
  }
  std::vector<PinnedSegment> segments;
  for (const uint64_t identity : factsToCover(attempt.lease().subtask.plan)) {
    const auto found = present.find(identity);
    if (found == present.end()) continue;
    const FactSegment& fact = found->second;
    PinnedSegment& pinned = segments.emplace_back(pin(attempt, fact));
    mark.covered.push_back({identity, replacesRows(fact.table->definition->config)
                                          ? keepLiveRows(attempt, fact, pinned)
                                          : 0});
  }
  return segments;
}

void openDimensions(TaskAttempt& attempt, const ViewJob& job, SourceSegments& sources,
                    PartMark& mark) {
  std::vector<const TableState*> tables;
  for (const TableId id : job.dimensions) {
    std::vector<PinnedSegment>& segments = sources.emplace_back();
    for (const FactSegment& each :
         factSegmentsOf(*tables.emplace_back(&requireSource(attempt, id)))) {
      segments.push_back(pin(attempt, each));
    }
  }
  mark.dimensions_version = versionOfAll(tables);
}

ViewFacts findFacts(const TaskAttempt& attempt, const ViewJob& job, const SourceSegments& sources) {
  ViewFacts facts;
  for (size_t i = 0; i < job.columns.size(); ++i) {
    const ColumnId id = job.columns[i].id;
    bool has_nulls = false;
    for (const PinnedSegment& pinned : sources.at(job.columns[i].source)) {
      forEachPiece(pinned, attempt.requestFor({id}), [&](const PinnedSegment& piece) {
        const Column* column = piece.segment->findColumn(id);
        has_nulls = has_nulls || column == nullptr || column->mayHaveNulls();
      });
    }
    facts.bits[ViewFacts::hasNoNulls(i)] = !has_nulls;
  }
  if (!job.join_check) return facts;
  runLocally(attempt, *job.join_check, sources, [&](const Batch& totals) {
    for (size_t source = 1; source < sources.size() && totals.row_count > 0; ++source) {
      const Vector& most_matches = totals.columns[2 * (source - 1)];
      const Vector& lost_rows = totals.columns[(2 * source) - 1];
      facts.bits[ViewFacts::matchesAtMostOnce(source)] =
          most_matches.isNull(0) || most_matches.at<int64_t>(0) <= 1;
      facts.bits[ViewFacts::alwaysMatches(source)] = lost_rows.at<int64_t>(0) == 0;
    }
  });
  return facts;
}

SubtaskOutcome buildPart(TaskAttempt& attempt, const ViewJob& job) {
  PartMark mark;
  SourceSegments sources = {openFacts(attempt, job, mark)};
  if (mark.covered.empty()) return {.summary = "its segments have gone"};
  openDimensions(attempt, job, sources, mark);
  mark.facts = findFacts(attempt, job, sources);
  PartWriter writer(attempt, job);
  runLocally(attempt, job.rows, sources, [&](const Batch& rows) { writer.add(rows.view()); });
  return {.added = std::move(writer).finish(mark),
          .summary = fmt::format("covered {} segments", mark.covered.size())};
}

// The parts are whole, and agree in their facts and their dimensions.
std::vector<NewSegment> mergeParts(TaskAttempt& attempt, const ViewJob& job) {
  PartWriter writer(attempt, job);
  RowReader reader(attempt.table().definition->schema);
  PartMark merged;
  std::set<uint64_t> seen;
  for (const TaskInput& input : attempt.lease().subtask.plan.inputs) {
    const std::optional<PartMark> mark = PartMark::of(fileOf(attempt, input));
    if (!mark)
      fail(ErrorCode::kUnavailable, "this minion cannot read the mark of {}", input.segment);
    merged.facts = mark->facts;
    merged.dimensions_version = mark->dimensions_version;
    if (seen.insert(mark->part).second)
      std::ranges::copy(mark->covered, std::back_inserter(merged.covered));
    const std::shared_ptr<const SealedSegment> segment = attempt.open(input);
    forEachBatch(segment->rowCount(), [&](std::span<const RowId> rows) {
      attempt.checkLease();
      writer.add(reader.read(*segment, rows));
    });
  }
  return std::move(writer).finish(std::move(merged));
}

class MaterializedViewTask final : public TaskType {
 public:
  std::string_view name() const override { return kViewTaskType; }

  void check(const ConfigNode& /*settings*/, const TableConfig& /*config*/,
             const Schema& /*schema*/) const override {}

  // What it needs is known only with the view's query at hand: see planParts().
  TaskPlan plan(const TaskPlanning& /*planning*/) const override { return {}; }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const SubtaskPlan& plan = attempt.lease().subtask.plan;
    const ViewJob job = ViewJob::fromSettings(attempt.settings());
    if (plan.inputs.empty()) return buildPart(attempt, job);
    SubtaskOutcome outcome{.summary = fmt::format("{} {} segments",
                                                  mergesParts(plan) ? "merged" : "dropped",
                                                  plan.inputs.size())};
    for (const TaskInput& input : plan.inputs) outcome.removed.push_back(input.segment);
    if (mergesParts(plan)) outcome.added = mergeParts(attempt, job);
    return outcome;
  }
};

}  // namespace

const TaskType& materializedViewTask() {
  static const MaterializedViewTask kType;
  return kType;
}

}  // namespace gamay

// PurgeTask: removes the rows for which a SQL predicate is true. One for which it is null stays.
#include <absl/strings/strip.h>

#include "common/checksum.h"
#include "common/value_text.h"
#include "expr/evaluator.h"
#include "expr/expr_columns.h"
#include "planner/row_expression.h"
#include "tasks/row_copy.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

// As a mark: rows have been removed, so the segment's source file must not be loaded again.
constexpr const char* kName = "PurgeTask";
// Which predicate the segment was last searched with, and when.
constexpr const char* kSearchedMark = "PurgeTask.searched";

RowExpression bindPredicate(const ConfigNode& node, const Schema& schema) {
  std::vector<RowField> fields;
  fields.reserve(schema.fields.size());
  for (const Field& field : schema.fields) fields.push_back({field.name, field.type});
  const std::string sql = node.text();
  const Result<RowExpression> bound = catchFailure([&] {
    RowExpression predicate = bindRowExpression(sql, fields);
    makeEvaluator(predicate.expr, predicate.parameters);  // It checks the constants.
    return predicate;
  });
  if (!bound.ok()) node.reject(bound.status().message());
  if (bound->expr.type != TypeId::kBoolean) {
    node.reject(fmt::format("it gives {}, not true or false; write it as after WHERE",
                            bound->expr.type.name()));
  }
  return *bound;
}

// How long a search holds. For ever, unless the predicate depends on the time.
std::optional<std::chrono::milliseconds> readRepeatPeriod(const ConfigNode& settings,
                                                          const RowExpression& predicate) {
  const ConfigNode node = settings["lastPurgeTimeThresholdPeriod"];
  const std::chrono::milliseconds period = readPeriod(node, std::chrono::days(1));
  if (predicate.reads_clock) return period;
  node.ignore("a predicate without now() or ago() need not search a segment twice");
  return std::nullopt;
}

// The schema and transforms count too, since they may give a column its values later.
std::string markStartOf(const ConfigNode& predicate, const TableDefinition& table) {
  std::string meaning = predicate.text() + table.schema.json;
  for (const TransformConfig& transform : table.config.transforms) meaning += transform.function;
  return idText(checksumOf(meaning)) + " ";
}

// When the file was last searched with this predicate, if it was.
std::optional<int64_t> searchTimeOf(const SegmentFile& file, std::string_view mark_start) {
  const auto mark = file.marks.find(kSearchedMark);
  if (mark == file.marks.end()) return std::nullopt;
  std::string_view time = mark->second;
  return absl::ConsumePrefix(&time, mark_start) ? parseInteger(time) : std::nullopt;
}

std::vector<RowId> rowsToKeep(const TaskAttempt& attempt, const Segment& segment,
                              const RowExpression& predicate) {
  const Schema& schema = attempt.table().definition->schema;
  std::set<uint32_t> columns;
  forEachColumn(predicate.expr, [&](const Expr& column) { columns.insert(column.index); });
  const std::unique_ptr<Evaluator> evaluator = makeEvaluator(predicate.expr, predicate.parameters);
  Batch batch(schema.types());
  std::vector<RowId> kept;
  forEachBatch(segment.rowCount(), [&](std::span<const RowId> rows) {
    attempt.checkLease();
    for (const uint32_t column : columns) {
      segment.findColumn(columnIdFor(schema.fields[column].name))
          ->read(rows, /*with_nulls=*/true, batch.columns[column]);
    }
    batch.row_count = rows.size();
    const Vector& matches = evaluator->evaluate(batch.view());
    for (size_t i = 0; i < rows.size(); ++i) {
      if (matches.isNull(i) || matches.at<int64_t>(i) == 0) kept.push_back(rows[i]);
    }
  });
  return kept;
}

class PurgeTask final : public TaskType {
 public:
  std::string_view name() const override { return kName; }

  void check(const ConfigNode& settings, const TableConfig& config,
             const Schema& schema) const override {
    // Removing a key's latest row would bring an older one back.
    refuseKeyedTable(settings, config);
    if (const ConfigNode predicate = settings["predicate"]) {
      readRepeatPeriod(settings, bindPredicate(predicate, schema));
    } else {
      settings.ignoreEvenIfEmpty("it has no predicate: the SQL condition of the rows to remove");
    }
  }

  TaskPlan plan(const TaskPlanning& planning) const override {
    const TableState& table = planning.table;
    const ConfigNode predicate = planning.settings["predicate"];
    const auto period =
        readRepeatPeriod(planning.settings, bindPredicate(predicate, table.definition->schema));
    const std::string mark_start = markStartOf(predicate, *table.definition);
    const int64_t holds_from_ms =
        period ? (planning.now - *period).time_since_epoch().count() : INT64_MIN;

    // Those that have waited longest go first, so that a short period starves none.
    std::multimap<std::optional<int64_t>, const SegmentState*> due;
    for (const SegmentState* segment : planning.free_segments) {
      const std::optional<int64_t> searched_ms = searchTimeOf(*segment->record.file, mark_start);
      if (!searched_ms || *searched_ms <= holds_from_ms) due.emplace(searched_ms, segment);
    }
    TaskPlan plan;
    for (const auto& [time, segment] : due)
      plan.subtasks.push_back({.inputs = {inputOf(*segment)}});

    const auto visible_count = static_cast<size_t>(std::ranges::count_if(
        table.segments, [&](const auto& each) { return table.isVisible(each.second->record); }));
    if (visible_count > planning.free_segments.size()) {
      plan.warnings.push_back(fmt::format(
          "{} segments are not sealed yet, or another task has them; a later run searches those",
          visible_count - planning.free_segments.size()));
    }
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const TableDefinition& table = *attempt.table().definition;
    const TaskInput& input = attempt.lease().subtask.plan.inputs.front();
    const ConfigNode predicate = attempt.settings()["predicate"];
    const std::shared_ptr<const Segment> rows = withAllColumns(attempt, attempt.open(input));
    MemoryReservation memory(attempt.memory(), MemoryUse::kIngestion);
    failIfError(memory.resize(rows->rowCount() * sizeof(RowId)));
    const std::vector<RowId> kept =
        rowsToKeep(attempt, *rows, bindPredicate(predicate, table.schema));

    const size_t removed_count = rows->rowCount() - kept.size();
    SegmentFile file =
        removed_count == 0 ? fileOf(attempt, input) : rewriteKeeping(attempt, input, *rows, kept);
    if (removed_count > 0) file.marks[kName] = "";
    file.marks[kSearchedMark] =
        fmt::format("{}{}", markStartOf(predicate, table), attempt.clock().nowMillis());
    return {.rewritten = {{input.segment, std::move(file)}},
            .summary = fmt::format("removed {} of {} rows", removed_count, rows->rowCount())};
  }
};

}  // namespace

const TaskType& purgeTask() {
  static const PurgeTask kType;
  return kType;
}

}  // namespace gamay

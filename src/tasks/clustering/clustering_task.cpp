// ClusteringTask: rewrites some segments of a table as others, each of which holds rows that lie
// near each other by the table's clustering.
#include <algorithm>

#include "common/value_text.h"
#include "tasks/clustering/cluster_plan.h"
#include "tasks/clustering/row_dealer.h"
#include "tasks/segment_cutter.h"

namespace gamay {
namespace {

void writeOutput(TaskAttempt& attempt, const MergeTarget& target, ClusterInputs inputs,
                 const DealtRows& dealt, uint8_t output, std::vector<NewSegment>& added) {
  std::optional<SegmentCutter> cutter;
  RowReader reader(target.table.schema);
  std::vector<RowId> rows;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const std::vector<uint8_t>& outputs = dealt.outputs[input];
    for (auto at = std::find(outputs.begin(), outputs.end(), output); at != outputs.end();) {
      rows.push_back(static_cast<RowId>(at - outputs.begin()));
      at = std::find(at + 1, outputs.end(), output);
      if (at != outputs.end() && rows.size() < kBatchRows) continue;
      if (!cutter) cutter.emplace(attempt, target, "c", UINT32_MAX, added);
      cutter->append(reader.read(*inputs[input], rows));
      rows.clear();
    }
  }
  if (cutter) cutter->finish();
}

class ClusteringTask final : public TaskType {
 public:
  std::string_view name() const override { return "ClusteringTask"; }
  void check(const ConfigNode& /*settings*/, const TableConfig& /*config*/,
             const Schema& /*schema*/) const override {}

  TaskPlan plan(const TaskPlanning& planning) const override {
    const auto& clustering = planning.table.definition->config.clustering;
    return clustering ? planClustering(*clustering, planning.free_segments) : TaskPlan();
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    const SubtaskPlan& plan = attempt.lease().subtask.plan;
    const TableDefinition& table = *attempt.table().definition;
    const ClusteringConfig* clustering = table.config.clustering.get();
    std::optional<ClusterMark> mark = ClusterMark::parse(plan.details.at(ClusterMark::kKey));
    if (clustering == nullptr || !mark || mark->config != fingerprintOf(*clustering))
      return {.summary = "the table's clustering has changed"};

    SubtaskOutcome outcome;
    std::vector<std::shared_ptr<const Segment>> inputs;
    size_t row_count = 0;
    for (const TaskInput& input : plan.inputs) {
      row_count += inputs.emplace_back(withAllColumns(attempt, attempt.open(input)))->rowCount();
      outcome.removed.push_back(input.segment);
    }
    MemoryReservation memory(attempt.memory(), MemoryUse::kIngestion);
    failIfError(memory.resize(row_count));
    const bool divides_by_time = mark->run == 0;
    const DealtRows dealt =
        divides_by_time ? dealByTime(attempt, *clustering, inputs)
                        : dealAlongCurve(attempt, *clustering, inputs,
                                         parseInteger(plan.details.at(kDepthKey)).value_or(0));

    MergeTarget target{table, "clustered",
                       attempt.table().findSegment(plan.inputs.front().segment)->record.is_moved};
    if (dealt.is_coarse) mark->passes_left = std::max<uint64_t>(mark->passes_left, 1);
    if (!divides_by_time || !dealt.is_coarse) target.marks[ClusterMark::kKey] = mark->text();
    for (size_t output = 0; output < dealt.output_count; ++output)
      writeOutput(attempt, target, inputs, dealt, static_cast<uint8_t>(output), outcome.added);
    outcome.summary = fmt::format("made {} segments of {}", outcome.added.size(), inputs.size());
    return outcome;
  }
};

}  // namespace

const TaskType& clusteringTask() {
  static const ClusteringTask kType;
  return kType;
}

}  // namespace gamay

#include "server/fragment_service.h"

#include "cluster/resource_use.h"
#include "exec/fragment.h"

namespace gamay {

void countScan(const ScanStats& stats, size_t sealed_count, ScanCounters& counters) {
  using Outcome = ScanStats::Outcome;
  counters.total_docs = stats.rows_total;
  counters.docs_scanned = stats.rows_matched;
  counters.entries_scanned_in_filter = stats.values_read_in_filter;
  counters.entries_scanned_post_filter = stats.values_read_after_filter;
  counters.remote_bytes_read = stats.remote_bytes_read;
  for (size_t i = 0; i < stats.segments.size(); ++i) {
    const Outcome outcome = stats.segments[i];
    const uint64_t matched = outcome == Outcome::kMatched ? 1 : 0;
    if (outcome == Outcome::kNotReached) {
      ++counters.segments_pruned_by_limit;
    } else if (outcome == Outcome::kPruned) {
      ++counters.segments_pruned_by_value;
    } else {
      ++counters.segments_processed;
      counters.segments_matched += matched;
      if (i < sealed_count) continue;
      ++counters.consuming_segments_processed;
      counters.consuming_segments_matched += matched;
    }
  }
}

FragmentCanceller runPinnedFragment(FragmentRequest request, PinnedRows rows,
                                    std::shared_ptr<const LookupSource> lookups,
                                    FragmentReceiver receiver, QueryResources& resources) {
  const Result<std::shared_ptr<QueryContext>> admitted =
      admitContextFor(request, std::move(lookups), resources);
  if (!admitted.ok()) {
    receiver.on_finished(admitted.status(), {});
    return {};
  }
  const std::shared_ptr<QueryContext>& context = *admitted;

  auto on_finished = [finish = std::move(receiver.on_finished), counters = rows.counters,
                      sealed_count = rows.sealed_count,
                      context](Status status, FragmentStats stats) mutable {
    for (const auto& [id, scan] : stats.scans) countScan(scan, sealed_count, counters);
    counters.profile = std::move(stats.profile);
    addResourceUse(*context, counters);
    finish(std::move(status), counters);
  };
  const PlanNode* leaf = &request.plan->fragments[request.fragment].root;
  while (!leaf->inputs.empty()) leaf = &leaf->inputs.front();
  FragmentJob job{.plan = request.plan,
                  .fragment = request.fragment,
                  .context = context,
                  .outputs = {std::move(receiver.output)},
                  .on_finished = std::move(on_finished)};
  job.segments[std::get<ScanNode>(leaf->operation).id] = std::move(rows.segments);
  // A canceller may be kept long after the query has ended.
  return
      [stop = startFragment(std::move(job), resources.scheduler()), weak = std::weak_ptr(context)] {
        if (const std::shared_ptr<QueryContext> running = weak.lock()) running->cancelled = true;
        stop();
      };
}

}  // namespace gamay

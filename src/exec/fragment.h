// Runs one fragment of a plan on this node.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/status.h"
#include "exec/exchange_queue.h"
#include "exec/query_context.h"
#include "exec/scheduler.h"
#include "planner/plan.h"
#include "segment/segment.h"

namespace gamay {

class KeptRows;

struct FragmentStats {
  std::map<uint32_t, ScanStats> scans;  // By ScanNode::id.
  FragmentProfile profile;
};

struct FragmentJob {
  std::shared_ptr<const Plan> plan;
  uint32_t fragment = 0;
  std::shared_ptr<QueryContext> context;
  std::map<uint32_t, std::vector<PinnedSegment>> segments;  // By ScanNode::id.
  // By the fragment received from: one queue or, if the rows are in order, one for each sender.
  std::map<uint32_t, std::vector<std::shared_ptr<ExchangeQueue>>> inputs;
  // One for each receiving run, in an order that all senders share. None if the rows are kept.
  std::vector<std::shared_ptr<Exchange>> outputs;
  // Called once, on any thread, after the last batch was sent and the fragment's memory freed.
  std::function<void(Status, FragmentStats)> on_finished;
  // By fragment: those that it reads, and its own if its rows are kept.
  std::map<uint32_t, std::shared_ptr<KeptRows>> kept;
};

// Works on the calling thread for up to a few milliseconds, so a small query ends without a
// hand-off. What is left then, or once it is blocked, goes on in `scheduler`.
//
// A blocked fragment does not watch the deadline or `cancelled`. The function returned ends it with
// kCancelled even then, and may be called at any time.
std::function<void()> startFragment(FragmentJob job, Scheduler& scheduler);

}  // namespace gamay

// Each node yields the pipelines that carry its rows. An operator lengthens them, a union has those
// of all its inputs, and a breaker ends them and starts a new one.
#include "exec/pipeline_plan.h"

#include "exec/aggregation/final_aggregation.h"
#include "exec/aggregation/partial_aggregation.h"
#include "exec/join/join.h"
#include "exec/kept_rows.h"
#include "exec/operators/exchange_ends.h"
#include "exec/operators/gapfill.h"
#include "exec/operators/repeating_operators.h"
#include "exec/operators/row_operators.h"
#include "exec/scan/remote_scan.h"
#include "exec/scan/scan.h"
#include "exec/sort/ordered_receive.h"
#include "exec/sort/sort.h"
#include "exec/sort/top_scan.h"
#include "exec/window/window.h"

namespace gamay {
namespace {

uint32_t nodeCount(const PlanNode& node) {
  uint32_t count = 1;
  for (const PlanNode& input : node.inputs) count += nodeCount(input);
  return count;
}

// The scan whose outputs are the node's first columns, if any is. Unnesting only adds columns.
const ScanNode* scanUnder(const PlanNode& node) {
  if (std::holds_alternative<UnnestNode>(node.operation)) return scanUnder(node.inputs[0]);
  return std::get_if<ScanNode>(&node.operation);
}

// What `parent` reads, or else what the projection that it reads does.
const PlanNode& unprojectedInputOf(const PlanNode& parent) {
  const PlanNode& input = parent.inputs[0];
  return std::holds_alternative<ProjectNode>(input.operation) ? input.inputs[0] : input;
}

// The first key of `sort`, if it is an output of unprojectedInputOf(sort).
std::optional<SortKey> storedLeadOf(const PlanNode& sort) {
  SortKey lead = std::get<SortNode>(sort.operation).keys.front();
  const auto* project = std::get_if<ProjectNode>(&sort.inputs[0].operation);
  if (project == nullptr) return lead;
  if (project->columns[lead.column].kind != ExprKind::kColumn) return std::nullopt;
  lead.column = project->columns[lead.column].index;
  return lead;
}

// If it takes nothing but rows.
const AggregateNode* asPartialAggregation(const PlanNode& node) {
  const auto* aggregate = std::get_if<AggregateNode>(&node.operation);
  const bool is_partial = aggregate != nullptr && aggregate->step == AggregateStep::kPartial;
  return is_partial && aggregate->merging_call_count == 0 ? aggregate : nullptr;
}

template <typename T>
std::vector<T> just(T item) {
  std::vector<T> list;
  list.push_back(std::move(item));
  return list;
}

}  // namespace

PipelinePlan::PipelinePlan(const FragmentJob& job) : job_(job), context_(*job.context) {
  const Fragment& fragment = job.plan->fragments[job.fragment];
  if (context_.profiling == Profiling::kPlan) {
    openLeaves(fragment.root);
    return;
  }
  std::vector<Exchange*> outputs;
  outputs.reserve(job.outputs.size());
  for (const std::shared_ptr<Exchange>& output : job.outputs) outputs.push_back(output.get());
  if (fragment.delivery == Delivery::kKeep) outputs.push_back(job.kept.at(job.fragment).get());
  for (Open& open : rowsOf({fragment.root})) {
    open.spec.make_sink = [&fragment, outputs](const Waker& waker) {
      return makeSend(fragment, outputs, waker);
    };
    close(std::move(open));
  }
}

PipelinePlan::~PipelinePlan() = default;

// No row will come, and nothing is to be computed from their absence. Scans still choose filters.
void PipelinePlan::openLeaves(const PlanNode& node) {
  const bool is_partial_over_scan = asPartialAggregation(node) != nullptr &&
                                    std::holds_alternative<ScanNode>(node.inputs[0].operation);
  if (is_partial_over_scan) {
    close(std::move(rowsOfInput({node}, 0).front()));
  } else if (node.inputs.empty()) {
    close(std::move(rowsOf({node}).front()));
  } else {
    for (const PlanNode& input : node.inputs) openLeaves(input);
  }
}

void PipelinePlan::finishPipeline(size_t pipeline) {
  for (const std::function<void()>& ending : endings_[pipeline]) ending();
}

FragmentStats PipelinePlan::stats() const {
  FragmentStats stats;
  for (const auto& [id, scan] : scans_) {
    ScanStats& own = stats.scans[id] = scan->stats();
    if (const auto& remote = remote_scans_.at(id)) own = remote->completeStats(std::move(own));
    for (FilterProfile& filter : own.profile.filters) filter.scan = id;
    stats.profile.add(own.profile);
  }
  return stats;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const Place& place) {
  return std::visit([&](const auto& operation) { return rowsOf(operation, place); },
                    place.node.operation);
}

PipelinePlan::Opens PipelinePlan::rowsOfInput(const Place& place, size_t input) {
  uint32_t number = place.number + 1;
  for (size_t i = 0; i < input; ++i) number += nodeCount(place.node.inputs[i]);
  return rowsOf({place.node.inputs[input], number, &place});
}

std::span<const PinnedSegment> PipelinePlan::segmentsOf(const ScanNode& scan) const {
  const auto pinned = job_.segments.find(scan.id);
  if (pinned == job_.segments.end()) return {};
  return pinned->second;
}

RemoteScan* PipelinePlan::remoteScanOf(const ScanNode& scan) {
  const auto [entry, is_new] = remote_scans_.try_emplace(scan.id);
  if (is_new && RemoteScan::isNeededFor(segmentsOf(scan)))
    entry->second = std::make_unique<RemoteScan>(scan, segmentsOf(scan), context_);
  return entry->second.get();
}

RemoteScan* PipelinePlan::fetchingScanOf(const ScanNode* scan) {
  RemoteScan* remote = scan != nullptr ? remoteScanOf(*scan) : nullptr;
  return remote != nullptr && remote->hasRest() ? remote : nullptr;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const ScanNode& scan, const Place& place) {
  RemoteScan* remote = remoteScanOf(scan);
  std::unique_ptr<Scan>& made = scans_[scan.id];
  const AggregateNode* aggregate =
      place.parent != nullptr ? asPartialAggregation(place.parent->node) : nullptr;
  made = std::make_unique<Scan>(scan, aggregate,
                                remote != nullptr ? remote->atHand() : segmentsOf(scan), context_);
  Opens opens = just(Open{.spec = {.supply = made.get(), .source_node = place.number}});
  if (remote != nullptr && remote->hasRest())
    opens.push_back(
        {{.supply = remote, .source_node = place.number}, {[remote] { remote->finish(); }}});
  return opens;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const ReceiveNode& receive, const Place& place) {
  const auto& queues = job_.inputs.at(receive.fragment);
  Open open = from(receive.order.empty()
                       ? makeReceive(*queues.front())
                       : makeOrderedReceive(receive, queues, place.node.output_types, context_),
                   place.number);
  // A result that one worker has put in order passes straight through.
  open.spec.is_serial = job_.fragment == 0 && place.parent == nullptr;
  // A sender that is held up by rows which nobody will read here would starve the other receivers.
  open.endings.emplace_back([&queues] {
    for (const std::shared_ptr<ExchangeQueue>& queue : queues) queue->close();
  });
  return just(std::move(open));
}

PipelinePlan::Opens PipelinePlan::rowsOf(const KeptRowsNode& kept, const Place& place) {
  return just(from(job_.kept.at(kept.fragment)->makeReader(), place.number));
}

PipelinePlan::Opens PipelinePlan::rowsOf(const SingleRowNode& /*row*/, const Place& place) {
  return just(from(makeSingleRow(), place.number));
}

PipelinePlan::Opens PipelinePlan::rowsOf(const FilterNode& filter, const Place& place) {
  return through(place, [&](Operator& next) { return makeFilter(filter, context_, next); });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const ProjectNode& project, const Place& place) {
  return through(place, [&](Operator& next) { return makeProject(project, context_, next); });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const ExpandNode& expand, const Place& place) {
  if (std::holds_alternative<SingleRowNode>(place.node.inputs[0].operation)) {
    return through(place, [&, &types = place.node.output_types](Operator& next) {
      return makeValues(expand, types, context_, next);
    });
  }
  return through(place, [&](Operator& next) { return makeExpand(expand, context_, next); });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const UnnestNode& unnest, const Place& place) {
  const std::vector<Type>& types = place.node.inputs[0].output_types;
  std::vector<bool> is_unused(types.size());
  for (uint32_t column = 0; column < types.size(); ++column) {
    is_unused[column] = types[column].is_array && !isColumnUsed(place, column);
  }
  return through(place, [&, is_unused](Operator& next) {
    return makeUnnest(unnest, is_unused, context_, next);
  });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const LimitNode& limit, const Place& place) {
  const auto rows_seen = std::make_shared<std::atomic<uint64_t>>(0);
  const PlanNode& source = unprojectedInputOf(place.node);
  if (RemoteScan* remote = fetchingScanOf(std::get_if<ScanNode>(&source.operation));
      remote != nullptr && limit.count)
    remote->stopAt(limit.offset + std::min(*limit.count, UINT64_MAX - limit.offset), *rows_seen);
  return through(
      place, [&limit, rows_seen](Operator& next) { return makeLimit(limit, *rows_seen, next); });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const UnionNode& /*all*/, const Place& place) {
  Opens all;
  uint32_t number = place.number + 1;
  for (const PlanNode& input : place.node.inputs) {
    for (Open& open : rowsOf({input, number, &place})) {
      open.spec.stages.push_back({.node = place.number});
      all.push_back(std::move(open));
    }
    number += nodeCount(input);
  }
  return all;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const AggregateNode& aggregate, const Place& place) {
  const PlanNode& node = place.node;
  const size_t input_width = node.inputs[0].output_types.size();
  if (aggregate.step == AggregateStep::kFinal) {
    return throughBreaker(place, makeFinalAggregation(aggregate, node.output_types, context_));
  }
  Opens opens = rowsOfInput(place, 0);
  std::vector<std::optional<IntegerRange>> bounds;
  if (const ScanNode* scan = scanUnder(node.inputs[0]);
      scan != nullptr && context_.accelerate && fetchingScanOf(scan) == nullptr) {
    bounds = scans_.at(scan->id)->outputBounds();
  }
  const auto make = [&, input_width, bounds = std::move(bounds)](Operator& next) {
    return makePartialAggregation(aggregate, input_width, bounds, context_, next);
  };
  for (Open& open : opens) open.spec.stages.push_back({place.number, make});
  return opens;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const SortNode& sort, const Place& place) {
  const ScanNode* scan = context_.accelerate ? TopScan::scanUnder(place.node) : nullptr;
  RemoteScan* remote = fetchingScanOf(scan);
  if (scan != nullptr && remote == nullptr) return firstRowsOf(*scan, place);
  std::unique_ptr<Sorting> sorting = makeSort(sort, place.node.output_types, context_);
  if (const std::optional<SortKey> lead =
          remote != nullptr ? storedLeadOf(place.node) : std::nullopt)
    remote->rankBy(*lead, sorting->worstPrefix());
  return throughBreaker(place, std::move(sorting));
}

PipelinePlan::Opens PipelinePlan::firstRowsOf(const ScanNode& scan, const Place& sort) {
  const Place input{sort.node.inputs[0], sort.number + 1, &sort};
  const auto* project = std::get_if<ProjectNode>(&input.node.operation);
  Opens opens = project != nullptr ? rowsOfInput(input, 0) : rowsOf(input);
  TopScan& top =
      *top_scans_.emplace_back(std::make_unique<TopScan>(sort.node, *scans_.at(scan.id), context_));
  opens[0].spec.stages.push_back({project != nullptr ? input.number : PipelineSpec::kNoNode,
                                  [&top](Operator& next) { return top.makeKeys(next); }});
  std::unique_ptr<Breaker> sorting = top.takeSort();
  feed(std::move(opens), *sorting, sort.number);

  Open open = from(std::move(sorting), PipelineSpec::kNoNode);
  open.spec.stages.push_back({sort.number, [&top](Operator& next) { return top.makeFetch(next); }});
  if (project != nullptr) {
    open.spec.stages.push_back({PipelineSpec::kNoNode, [this, project](Operator& next) {
                                  return makeProject(*project, context_, next);
                                }});
  }
  return just(std::move(open));
}

PipelinePlan::Opens PipelinePlan::rowsOf(const GapfillNode& gapfill, const Place& place) {
  return throughOne(place, [&, &types = place.node.inputs[0].output_types](Operator& next) {
    return makeGapfill(gapfill, types, context_, next);
  });
}

PipelinePlan::Opens PipelinePlan::rowsOf(const JoinNode& /*join*/, const Place& place) {
  auto owned = std::make_unique<Join>(place.node, context_);
  Join& join = *owned;
  Open rest = from(std::move(owned), place.number);
  feed(rowsOfInput(place, 1), join, place.number);
  close({.spec = {.supply = &join.tableBuilding(), .source_node = place.number}});
  Opens opens = through(place, [&join](Operator& next) { return join.makeProbe(next); });
  opens.back().endings.emplace_back([&join] { join.finishProbing(); });
  opens.push_back(std::move(rest));
  return opens;
}

PipelinePlan::Opens PipelinePlan::rowsOf(const WindowNode& window, const Place& place) {
  return throughBreaker(place, makeWindow(window, place.node.inputs[0].output_types, context_));
}

PipelinePlan::Opens PipelinePlan::through(const Place& place, const MakeOperator& make) {
  Opens opens = rowsOfInput(place, 0);
  for (Open& open : opens) open.spec.stages.push_back({place.number, make});
  return opens;
}

// For an operator that must see every row itself.
PipelinePlan::Opens PipelinePlan::throughOne(const Place& place, const MakeOperator& make) {
  Opens opens = rowsOfInput(place, 0);
  if (opens.size() > 1) {
    std::unique_ptr<Breaker> buffer =
        makeRowBuffer(place.node.inputs[0].output_types, job_.context);
    feed(std::move(opens), *buffer, place.number);
    opens = just(from(std::move(buffer), PipelineSpec::kNoNode));
  }
  opens[0].spec.is_serial = true;
  opens[0].spec.stages.push_back({place.number, make});
  return opens;
}

PipelinePlan::Opens PipelinePlan::throughBreaker(const Place& place,
                                                 std::unique_ptr<Breaker> breaker) {
  feed(rowsOfInput(place, 0), *breaker, place.number);
  return just(from(std::move(breaker), place.number));
}

PipelinePlan::Open PipelinePlan::from(std::unique_ptr<RowSupply> supply, uint32_t node) {
  std::unique_ptr<RowSupply>& owned = supplies_.emplace_back(std::move(supply));
  Open open{.spec = {.supply = owned.get(), .source_node = node}};
  open.endings.emplace_back([&owned] { owned.reset(); });
  return open;
}

void PipelinePlan::feed(Opens opens, Breaker& breaker, uint32_t node) {
  opens.back().endings.emplace_back([&breaker] { breaker.finishInput(); });
  for (Open& open : opens) {
    open.spec.make_sink = [&breaker](const Waker& /*waker*/) { return breaker.makeSink(); };
    open.spec.sink_node = node;
    close(std::move(open));
  }
}

void PipelinePlan::close(Open open) {
  pipelines_.push_back(std::move(open.spec));
  endings_.push_back(std::move(open.endings));
}

}  // namespace gamay

#include "query/scan_routing.h"

#include <algorithm>

#include "common/check.h"
#include "exec/scan/filter_term.h"

namespace gamay {
namespace {

// For a PlanNode, const or not. A fragment that scans is a chain of operators over the scan.
auto& scanUnder(auto& root) {
  auto* node = &root;
  while (!node->inputs.empty()) node = &node->inputs.front();
  auto* scan = std::get_if<ScanNode>(&node->operation);
  GAMAY_CHECK(scan != nullptr);
  return *scan;
}

size_t countOf(const TableRoute& table, Origin origin) {
  if (origin == Origin::kMoved) return table.movedCount();
  return table.sealedCount() - (origin == Origin::kPushed ? table.movedCount() : 0);
}

}  // namespace

TableScan::TableScan(const TableRoute& table, std::shared_ptr<const Plan> plan, size_t fragment,
                     std::span<const Value> parameters, bool prunes, Origin origin)
    : table_(&table), plan_(std::move(plan)) {
  const size_t candidate_count = countOf(table, origin);
  const bool takes_all = candidate_count == table.sealedCount();
  if (!prunes && takes_all) return;
  const ScanNode& scan = scanOf(plan_->fragments[fragment]);
  // All of a table's blocks know the same columns.
  const bool uses_filter = prunes && table.blocks().front()->pruner.canUseFilterOf(scan);
  const auto skips_some = [](const auto& block) { return block->pruner.skipsSome(); };
  if (takes_all && !uses_filter && std::ranges::none_of(table.blocks(), skips_some)) return;

  const FilterTerm filter = uses_filter ? takeFilterApart(scan, parameters) : FilterTerm();
  kept_work_ = table.work();
  std::fill_n(kept_work_.begin(), kept_work_.size() - table.tails().size(), 0);
  SegmentPruner::Mask mask;
  for (const auto& block : table.blocks()) {
    if (prunes) {
      block->pruner.markSegments(scan, filter, mask);
    } else {
      mask.assign(block->segments.size(), 1);
    }
    for (auto mark = mask.begin(); (mark = std::find(mark, mask.end(), 1)) != mask.end(); ++mark) {
      const RoutedSegment& segment = block->segments[mark - mask.begin()];
      if (!takes_all && segment.is_moved != (origin == Origin::kMoved)) continue;
      kept_.push_back(segment);
      kept_work_[segment.lot] += segment.work();
    }
  }
  pruned_ = true;
  pruned_count_ = candidate_count - kept_.size();
}

template <typename Visit>
void TableScan::forEachSealed(Visit visit) const {
  if (pruned_) {
    std::ranges::for_each(kept_, visit);
  } else {
    for (const auto& block : table_->blocks()) std::ranges::for_each(block->segments, visit);
  }
}

std::vector<Demand> TableScan::demands() const {
  std::vector<Demand> demands;
  demands.reserve(work().size());
  for (LotId lot = 0; lot < work().size(); ++lot) {
    if (work()[lot] > 0) demands.push_back(demandOf(lot));
  }
  return demands;
}

std::vector<std::shared_ptr<const ScanRoute>> TableScan::routesOf(
    std::span<const Share> shares) const {
  const size_t lot_count = work().size() - std::ranges::count(work(), uint64_t{0});
  const bool reads_all = !pruned_ || kept_.size() == table_->sealedCount();
  if (shares.size() == 1 && shares.front().lots.size() == lot_count && reads_all) {
    return {table_->wholeScan()};
  }
  std::vector<std::shared_ptr<const ScanRoute>> routes;
  std::vector<ScanRoute*> route_of_lot(work().size());
  for (const Share& share : shares) {
    auto route = std::make_shared<ScanRoute>(ScanRoute{.table = table_->definition().id});
    for (const LotId lot : share.lots) {
      route_of_lot[lot] = route.get();
      if (const TailRoute* tail = table_->tailOf(lot)) route->tails.push_back(tail->tail);
    }
    routes.push_back(std::move(route));
  }
  forEachSealed([&](const RoutedSegment& segment) {
    if (ScanRoute* route = route_of_lot[segment.lot]) {
      route->sealed_segments.push_back(segment.state->record.name);
    }
  });
  return routes;
}

std::vector<const SegmentState*> TableScan::segmentsOf(std::span<const LotId> lots) const {
  std::vector<bool> is_wanted(work().size());
  for (const LotId lot : lots) is_wanted[lot] = true;
  std::vector<const SegmentState*> segments;
  forEachSealed([&](const RoutedSegment& segment) {
    if (is_wanted[segment.lot]) segments.push_back(segment.state);
  });
  for (const LotId lot : lots) {
    if (const TailRoute* tail = table_->tailOf(lot)) {
      segments.insert(segments.end(), tail->segments.begin(), tail->segments.end());
    }
  }
  return segments;
}

const ScanNode& scanOf(const Fragment& fragment) { return scanUnder(fragment.root); }

FragmentRoute routeFragment(const NamedRoute& named, PlannedQuery& query, size_t fragment,
                            std::optional<TableType> hidden_half) {
  using Side = TimeBoundary::Side;
  FragmentRoute route;
  const auto add = [&](const TableRoute& table, std::shared_ptr<const Plan> plan, Origin origin) {
    route.scans.emplace_back(table, std::move(plan), fragment, query.parameters,
                             query.options.accelerate, origin);
  };
  if (named.offline == nullptr || !named.offline->boundary) {
    if (hidden_half) return route;
    if (named.offline != nullptr) add(*named.offline->route, query.plan, Origin::kAny);
    add(*named.route, query.plan, Origin::kAny);
    return route;
  }

  route.boundary = &*named.offline->boundary;
  const TableRoute& offline = *named.offline->route;
  const auto plan_of = [&](Side side) {
    auto plan = std::make_shared<Plan>(*query.plan);
    route.boundary->restrict(scanUnder(plan->fragments[fragment].root), side, query.parameters);
    return plan;
  };
  if (hidden_half != TableType::kRealtime) {
    add(offline, plan_of(hidden_half ? Side::kAfter : Side::kUpTo), Origin::kPushed);
  }
  if (hidden_half != TableType::kOffline) {
    // The stream's rows are on one side wherever they are kept, so moving them changes no answer.
    const std::shared_ptr<const Plan> plan = plan_of(hidden_half ? Side::kUpTo : Side::kAfter);
    if (offline.movedCount() > 0) add(offline, plan, Origin::kMoved);
    add(*named.route, plan, Origin::kAny);
  }
  return route;
}

}  // namespace gamay

#include "query/scan_routing.h"

#include <algorithm>

#include "cluster/cluster_extremes.h"
#include "common/check.h"
#include "exec/scan/filter_condition.h"
#include "exec/scan/filter_term.h"
#include "lake/lake_read.h"
#include "planner/plan_walk.h"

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

using Side = TimeBoundary::Side;

// Some of the rows that a table's name stands for.
struct Part {
  const TableRoute* table = nullptr;
  Origin origin = Origin::kAny;
  std::optional<Side> side;  // Of the time boundary.
  const SegmentChoice* choice = nullptr;
};

const TimeBoundary* boundaryOf(const NamedRoute& named) {
  if (named.slice != nullptr) return named.slice->boundary ? &*named.slice->boundary : nullptr;
  return named.offline != nullptr && named.offline->boundary ? &*named.offline->boundary : nullptr;
}

bool isOneWholeTable(const NamedRoute& named) { return !named.offline && !named.slice; }

std::vector<Part> halvesOf(const NamedRoute& named, std::optional<TableType> hidden_half) {
  std::vector<Part> parts;
  if (const TableSlice* slice = named.slice.get()) {
    parts.push_back({named.route.get(), slice->origin});
    if (slice->boundary) parts.back().side = slice->side;
    return parts;
  }
  if (boundaryOf(named) == nullptr) {
    if (hidden_half) return parts;
    if (named.offline != nullptr) parts.push_back({named.offline->route.get()});
    parts.push_back({named.route.get()});
    return parts;
  }
  const TableRoute* offline = named.offline->route.get();
  if (hidden_half != TableType::kRealtime) {
    parts.push_back({offline, Origin::kPushed, hidden_half ? Side::kAfter : Side::kUpTo});
  }
  if (hidden_half != TableType::kOffline) {
    // The stream's rows are on one side wherever they are kept, so moving them changes no answer.
    const Side side = hidden_half ? Side::kUpTo : Side::kAfter;
    if (offline->movedCount() > 0) parts.push_back({offline, Origin::kMoved, side});
    parts.push_back({named.route.get(), Origin::kAny, side});
  }
  return parts;
}

std::vector<Part> partsOf(const NamedRoute& named, std::optional<TableType> hidden_half) {
  std::vector<Part> parts = halvesOf(named, hidden_half);
  for (Part& part : parts) part.choice = named.choice.get();
  return parts;
}

// Gives each part of each table a scan of its own.
class ScanSplitter {
 public:
  ScanSplitter(const RoutingSnapshot& routing, PlannedQuery& query)
      : routing_(routing), parameters_(query.parameters) {
    bool reads_hybrid = false;
    forEachOf<ScanNode>(*query.plan, [&](const ScanNode& scan, const PlanNode& /*node*/) {
      const NamedRoute& named = routing.routeOf(scan.table);
      parts_[scan.id] = {.table = named.route.get(), .choice = named.choice.get()};
      reads_hybrid |= !isOneWholeTable(named);
    });
    if (!reads_hybrid) return;
    auto plan = std::make_shared<Plan>(*query.plan);
    for (Fragment& fragment : plan->fragments) split(fragment.root);
    query.plan = std::move(plan);
  }

  const Part& partOf(const ScanNode& scan) const { return parts_.at(scan.id); }

 private:
  void split(PlanNode& node) {
    for (PlanNode& input : node.inputs) split(input);
    const auto* whole = std::get_if<ScanNode>(&node.operation);
    if (whole == nullptr) return;
    const NamedRoute& named = routing_.routeOf(whole->table);
    if (isOneWholeTable(named)) return;
    std::vector<PlanNode> halves;
    for (const Part& part : partsOf(named, std::nullopt)) {
      ScanNode scan = *whole;
      scan.id = parts_.rbegin()->first + 1;
      if (part.side) boundaryOf(named)->restrict(scan, *part.side, parameters_);
      parts_[scan.id] = part;
      halves.push_back({.operation = std::move(scan), .output_types = node.output_types});
    }
    if (halves.size() == 1) {
      node.operation = std::move(halves[0].operation);
      return;
    }
    node.operation = UnionNode();
    node.inputs = std::move(halves);
  }

  const RoutingSnapshot& routing_;
  std::vector<Value>& parameters_;
  std::map<uint32_t, Part> parts_;  // By ScanNode::id.
};

std::vector<FragmentRoute> routeForWorkers(const RoutingSnapshot& routing, PlannedQuery& query) {
  const ScanSplitter splitter(routing, query);
  std::vector<FragmentRoute> routes;
  for (const Fragment& fragment : query.plan->fragments) {
    FragmentRoute& route = routes.emplace_back();
    forEachOf<ScanNode>(fragment.root, [&](const ScanNode& scan, const PlanNode& /*node*/) {
      const Part& part = splitter.partOf(scan);
      if (part.side) route.boundary = boundaryOf(routing.routeOf(scan.table));
      route.scans.emplace_back(*part.table, query.plan, scan, query.parameters,
                               query.options.accelerate, part.origin, part.choice);
    });
  }
  return routes;
}

void leaveAllToSoleServer(std::span<TableScan> scans, PlannedQuery& query) {
  if (query.sole_server_plan == nullptr || scans.size() != 1 || scans[0].plan() != query.plan ||
      !scans[0].hasSoleServer()) {
    return;
  }
  query.plan = query.sole_server_plan;
  scans[0].replacePlan(query.plan, 1);
}

}  // namespace

TableScan::TableScan(const TableRoute& table, const std::shared_ptr<const Plan>& plan,
                     size_t fragment, std::span<const Value> parameters, bool prunes, Origin origin,
                     const SegmentChoice* choice)
    : TableScan(table, plan, scanOf(plan->fragments[fragment]), parameters, prunes, origin,
                choice) {}

TableScan::TableScan(const TableRoute& table, std::shared_ptr<const Plan> plan,
                     const ScanNode& node, std::span<const Value> parameters, bool prunes,
                     Origin origin, const SegmentChoice* choice)
    : table_(&table), plan_(std::move(plan)), node_(&node), choice_(choice) {
  size_t candidate_count = countOf(table, origin);
  const bool has_one_origin = candidate_count == table.sealedCount();
  const bool takes_all = has_one_origin && choice == nullptr;
  if (!prunes && takes_all) return;
  // All of a table's blocks know the same columns.
  const bool uses_filter = prunes && table.blocks().front()->pruner.canUseFilterOf(node);
  const auto skips_some = [](const auto& block) { return block->pruner.skipsSome(); };
  if (takes_all && !uses_filter && std::ranges::none_of(table.blocks(), skips_some)) return;

  const FilterTerm filter = uses_filter ? takeFilterApart(node, parameters) : FilterTerm();
  RowCondition condition;
  if (uses_filter && SegmentPruner::goesByBounds(table.definition())) {
    condition = conditionOf(filter, node, parameters);
    if (const auto& clustering = table.definition().config.clustering)
      addHashTest(*clustering, condition);
  }
  kept_work_ = table.work();
  std::fill_n(kept_work_.begin(), kept_work_.size() - table.tails().size(), 0);
  SegmentPruner::Mask mask;
  for (const auto& block : table.blocks()) {
    if (prunes) {
      block->pruner.markSegments(node, filter, mask);
      block->pruner.narrowByBounds(condition, mask);
    } else {
      mask.assign(block->segments.size(), 1);
    }
    for (auto mark = mask.begin(); (mark = std::find(mark, mask.end(), 1)) != mask.end(); ++mark) {
      const RoutedSegment& segment = block->segments[mark - mask.begin()];
      if (!has_one_origin && segment.is_moved != (origin == Origin::kMoved)) continue;
      if (choice != nullptr && choice->segments.contains(segment.state) != choice->keeps) {
        --candidate_count;
        continue;
      }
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

bool TableScan::hasSoleServer() const {
  std::optional<uint32_t> server;
  for (LotId lot = 0; lot < work().size(); ++lot) {
    if (work()[lot] == 0) continue;
    const std::span<const Replica> replicas = table_->replicasOf(lot);
    if (replicas.size() != 1 || (server && *server != replicas[0].server)) return false;
    server = replicas[0].server;
  }
  return server.has_value();
}

void TableScan::replacePlan(std::shared_ptr<const Plan> plan, size_t fragment) {
  plan_ = std::move(plan);
  node_ = &scanOf(plan_->fragments[fragment]);
}

std::vector<std::shared_ptr<const ScanRoute>> TableScan::routesOf(
    std::span<const Share> shares) const {
  const size_t lot_count = work().size() - std::ranges::count(work(), uint64_t{0});
  const bool reads_all = !pruned_ || (kept_.size() == table_->sealedCount() && choice_ == nullptr);
  if (shares.size() == 1 && shares.front().lots.size() == lot_count && reads_all &&
      !table_->definition().lake) {
    return {table_->wholeScan()};
  }
  std::vector<std::shared_ptr<ScanRoute>> made;
  std::vector<ScanRoute*> route_of_lot(work().size());
  for (const Share& share : shares) {
    auto route = std::make_shared<ScanRoute>(ScanRoute{.table = table_->definition().id});
    for (const LotId lot : share.lots) {
      route_of_lot[lot] = route.get();
      if (const TailRoute* tail = table_->tailOf(lot)) addTail(*tail, *route);
    }
    made.push_back(std::move(route));
  }
  forEachSealed([&](const RoutedSegment& segment) {
    if (ScanRoute* route = route_of_lot[segment.lot]) {
      route->sealed_segments.push_back(segment.state->record.name);
    }
  });
  for (const auto& route : made) describeLakeFiles(*route);
  return {made.begin(), made.end()};
}

void TableScan::describeLakeFiles(ScanRoute& route) const {
  const LakeTable* lake = table_->definition().lake.get();
  if (lake == nullptr) return;
  LakeRead read{lake->source_id, lake->schema};
  for (const std::string& name : route.sealed_segments)
    read.segments.push_back(table_->state().findSegment(name)->record.file.value().lake);
  if (node_ != nullptr) {
    for (const ScanColumn& column : node_->columns) read.columns.push_back(column.id);
  } else {
    for (const LakeColumn& column : lake->schema->columns()) read.columns.push_back(column.id);
  }
  route.lake = std::make_shared<const LakeRead>(std::move(read));
}

void TableScan::addTail(const TailRoute& tail, ScanRoute& route) const {
  route.tails.push_back(tail.tail);
  if (choice_ == nullptr) return;
  for (const SegmentState* segment : tail.segments) {
    const auto covered = choice_->segments.find(segment);
    if (covered == choice_->segments.end()) continue;
    route.covered.push_back(
        {segment->record.name, segment->record.file.value().checksum, covered->second});
  }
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

std::vector<RoutedSegment> TableScan::sealedSegments() const {
  std::vector<RoutedSegment> segments;
  forEachSealed([&](const RoutedSegment& segment) { segments.push_back(segment); });
  return segments;
}

const ScanNode& scanOf(const Fragment& fragment) { return scanUnder(fragment.root); }

FragmentRoute routeFragment(const NamedRoute& named, PlannedQuery& query, size_t fragment,
                            std::optional<TableType> hidden_half) {
  FragmentRoute route{.boundary = boundaryOf(named)};
  for (const Part& part : partsOf(named, hidden_half)) {
    std::shared_ptr<const Plan> plan = query.plan;
    if (part.side) {
      const auto narrowed = std::make_shared<Plan>(*plan);
      route.boundary->restrict(scanUnder(narrowed->fragments[fragment].root), *part.side,
                               query.parameters);
      plan = narrowed;
    }
    route.scans.emplace_back(*part.table, plan, fragment, query.parameters,
                             query.options.accelerate, part.origin, part.choice);
  }
  return route;
}

std::vector<FragmentRoute> routePlan(const RoutingSnapshot& routing, PlannedQuery& query,
                                     std::optional<TableType> hidden_half) {
  if (!scatters(*query.plan)) return routeForWorkers(routing, query);
  std::vector<FragmentRoute> routes(query.plan->fragments.size());
  for (size_t i = 0; i < routes.size(); ++i) {
    const Fragment& fragment = query.plan->fragments[i];
    if (fragment.placement == Placement::kCoordinator) continue;
    routes[i] = routeFragment(routing.routeOf(scanOf(fragment).table), query, i, hidden_half);
  }
  if (routes.size() == 2) leaveAllToSoleServer(routes[1].scans, query);
  return routes;
}

}  // namespace gamay

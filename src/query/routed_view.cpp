#include "query/routed_view.h"

#include <algorithm>
#include <unordered_set>

#include "cluster/associations.h"
#include "cluster/live_rows_survey.h"
#include "query/routing.h"
#include "table/upsert_config.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

// Not for good, since the replica that was asked may have lagged.
constexpr std::chrono::seconds kDoubtedFor(10);
// Queries that need different facts may use different parts.
constexpr size_t kCoveragesMax = 256;

// Those that a query asks for by name, and so can leave out.
void addNamedSegments(const TableRoute& route, std::unordered_set<const SegmentState*>& segments) {
  for (const auto& block : route.blocks()) {
    for (const RoutedSegment& segment : block->segments) segments.insert(segment.state);
  }
  if (!replacesRows(route.definition().config)) return;
  for (const TailRoute& tail : route.tails())
    segments.insert(tail.segments.begin(), tail.segments.end());
}

}  // namespace

struct RoutedView::Doubts {
  std::mutex mutex;
  std::map<uint64_t, SteadyClock::time_point> until;  // By part.
};

Result<RoutedView::Tables> RoutedView::Tables::of(const ViewShape& shape,
                                                  const RoutingSnapshot& routing) {
  Tables tables;
  for (const ViewShape::Source& source : shape.sources) {
    const std::string& name = source.table->name;
    if (name.find(':') != std::string::npos) {
      return Status(ErrorCode::kSqlValidation,
                    "the view cannot be materialized, since it reads a logical table");
    }
    const NamedRoute& named = routing.routeOf(name);
    GAMAY_RETURN_IF_ERROR(named.status);
    if (&source == shape.sources.data()) {
      tables.fact_catalog = routing.findPlainTable(name);
      tables.fact = named;
    } else if (named.route->definition().config.stream) {
      return makeError(ErrorCode::kSqlValidation,
                       "the view cannot be materialized, since {} reads a stream, and only its "
                       "fact table {} may",
                       name, shape.sources[0].table->name);
    } else {
      tables.dimensions.push_back(named.route);
    }
  }
  const std::string storage = storageNameOf(shape);
  if (auto table = routing.findPlainTable(storage); table && routing.routeOf(storage).status.ok()) {
    tables.storage_catalog = std::move(table);
    tables.storage = routing.routeOf(storage).route;
  }
  return tables;
}

bool RoutedView::Tables::operator==(const Tables& other) const {
  // A hybrid table's catalog entry is made anew for each state, from these.
  return fact.halves() == other.fact.halves() && dimensions == other.dimensions &&
         storage == other.storage;
}

RoutedView::RoutedView(std::shared_ptr<const ViewShape> shape, Tables tables,
                       const RoutedView* previous)
    : shape_(std::move(shape)),
      tables_(std::move(tables)),
      doubts_(previous != nullptr ? previous->doubts_ : std::make_shared<Doubts>()) {}

const RoutedView::Survey& RoutedView::survey() const {
  std::call_once(is_surveyed_, [this] {
    for (const TableRoute* half : tables_.fact.halves()) {
      std::ranges::copy(factSegmentsOf(half->state()), std::back_inserter(survey_.facts));
    }
    std::vector<const TableState*> dimensions;
    dimensions.reserve(tables_.dimensions.size());
    for (const auto& route : tables_.dimensions) dimensions.push_back(&route->state());
    survey_.dimensions_version = versionOfAll(dimensions);
    if (tables_.storage)
      survey_.parts = partsOf(tables_.storage->state(), survey_.facts, survey_.dimensions_version);
    survey_.is_readable = findReadable(survey_.parts);
  });
  return survey_;
}

bool RoutedView::canCover(const FactSegment& fact) const {
  const NamedRoute& named = tables_.fact;
  if (!named.offline || !named.offline->boundary) return true;
  const SegmentRecord& record = fact.segment->record;
  const bool is_pushed = fact.table != &named.route->state() && !record.is_moved;
  return named.offline->boundary->hasWhole(
      *record.file, is_pushed ? TimeBoundary::Side::kUpTo : TimeBoundary::Side::kAfter);
}

std::vector<bool> RoutedView::findReadable(const std::vector<ViewPart>& parts) const {
  std::vector<bool> is_readable(parts.size());
  const auto is_settled = [](const auto& route) { return isServedAsRecorded(route->state()); };
  if (parts.empty() || tables_.storage->definition().is_disabled ||
      !std::ranges::all_of(tables_.dimensions, is_settled)) {
    return is_readable;
  }
  std::unordered_set<const SegmentState*> named;
  for (const TableRoute* half : tables_.fact.halves()) addNamedSegments(*half, named);
  const auto can_leave_out = [&](const FactSegment& fact) {
    return named.contains(fact.segment) && canCover(fact);
  };
  for (size_t i = 0; i < parts.size(); ++i) {
    is_readable[i] = parts[i].isCurrent() && std::ranges::all_of(parts[i].facts, can_leave_out) &&
                     std::ranges::all_of(parts[i].segments, &SegmentState::isFileServed);
  }
  return is_readable;
}

ViewCoverage RoutedView::coverage(const ViewFacts& needed) const {
  const Survey& known = survey();
  std::vector<bool> is_usable = known.is_readable;
  ViewFacts lacking;
  {
    const std::scoped_lock lock(doubts_->mutex);
    std::erase_if(doubts_->until,
                  [](const auto& doubt) { return doubt.second < SteadyClock::now(); });
    for (size_t i = 0; i < is_usable.size(); ++i) {
      const PartMark& mark = known.parts[i].mark;
      if (is_usable[i]) lacking.bits |= needed.bits & ~mark.facts.bits;
      is_usable[i] =
          is_usable[i] && mark.facts.include(needed) && !doubts_->until.contains(mark.part);
    }
  }
  const std::scoped_lock lock(mutex_);
  auto found = coverages_.find(is_usable);
  if (found == coverages_.end()) {
    if (coverages_.size() == kCoveragesMax) return {};
    found = coverages_.emplace(is_usable, divide(is_usable)).first;
  }
  ViewCoverage coverage = found->second;
  coverage.lacking = lacking;
  return coverage;
}

ViewCoverage RoutedView::divide(const std::vector<bool>& is_usable) const {
  SegmentChoice stored{.keeps = true};
  SegmentChoice covered;
  for (size_t i = 0; i < is_usable.size(); ++i) {
    const ViewPart& part = survey_.parts[i];
    if (!is_usable[i]) continue;
    for (const SegmentState* segment : part.segments) stored.segments.emplace(segment, 0);
    for (size_t k = 0; k < part.facts.size(); ++k)
      covered.segments.emplace(part.facts[k].segment, part.mark.covered[k].live_rows);
    stored.row_count += part.row_count;
    covered.row_count += part.fact_row_count;
  }
  ViewCoverage coverage{.stored_rows = stored.row_count,
                        .covered_rows = covered.row_count,
                        .covered_segments = covered.segments.size(),
                        .sealed_segments = survey_.facts.size()};
  if (stored.segments.empty()) return coverage;
  coverage.stored =
      addTable("parts", *tables_.storage_catalog, {.route = tables_.storage}, std::move(stored));
  if (coverage.covered_segments < coverage.sealed_segments ||
      tables_.fact.route->definition().config.stream) {
    coverage.rest = addTable("rest", *tables_.fact_catalog, tables_.fact, std::move(covered));
  }
  return coverage;
}

std::shared_ptr<const CatalogTable> RoutedView::addTable(std::string_view label,
                                                         const CatalogTable& whole,
                                                         NamedRoute named,
                                                         SegmentChoice choice) const {
  const auto table = std::make_shared<CatalogTable>(whole);
  table->name = fmt::format("{}{}-of-{}:{}", label, coverages_.size(), idText(shape_->signature),
                            tables_.fact_catalog->name);
  named.choice = std::make_shared<const SegmentChoice>(std::move(choice));
  routes_.emplace(table->name, std::move(named));
  return table;
}

std::optional<uint64_t> RoutedView::signatureIn(std::string_view name) {
  const std::string_view label = name.substr(0, name.find(':'));
  const std::optional<TableId> id = parseTableId(label.substr(label.rfind('-') + 1));
  return id ? std::optional(static_cast<uint64_t>(*id)) : std::nullopt;
}

const NamedRoute* RoutedView::findRoute(std::string_view name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = routes_.find(name);
  return found != routes_.end() ? &found->second : nullptr;
}

std::vector<const ViewPart*> RoutedView::findOutdatedParts(const ClusterMember& member) const {
  const TableState& table = tables_.fact.route->state();
  std::vector<const ViewPart*> outdated;
  if (!replacesRows(table.definition->config) || parts().empty()) return outdated;
  const std::map<std::string, uint64_t> checksums = surveyLiveRows(member, table);
  for (const ViewPart& part : parts()) {
    bool differs = false;
    for (size_t i = 0; i < part.facts.size(); ++i) {
      const auto now = checksums.find(part.facts[i].segment->record.name);
      differs |= now != checksums.end() && now->second != part.mark.covered[i].live_rows;
    }
    if (differs) outdated.push_back(&part);
  }
  return outdated;
}

void RoutedView::doubt(std::span<const ViewPart* const> parts) const {
  const std::scoped_lock lock(doubts_->mutex);
  for (const ViewPart* part : parts)
    doubts_->until[part->mark.part] = SteadyClock::now() + kDoubtedFor;
}

}  // namespace gamay

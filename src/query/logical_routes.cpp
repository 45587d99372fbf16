#include "query/logical_routes.h"

#include <absl/strings/match.h>

namespace gamay {
namespace {

const Field* timeFieldOf(const TableDefinition& table) {
  const std::optional<size_t> position = table.schema.find(table.config.time_column);
  return position ? &table.schema.fields[*position] : nullptr;
}

bool isSameTime(const Field& a, const Field& b) {
  return absl::EqualsIgnoreCase(a.name, b.name) && a.format.text() == b.format.text();
}

// Cut at one instant, a table in days and one in seconds would both answer for the rest of that
// day.
Status checkTimesMatch(const LogicalTableConfig& config, const RoutingSnapshot& routing) {
  for (const std::string& table : config.tables) {
    GAMAY_RETURN_IF_ERROR(routing.routeOf(table).status);
  }
  const Field* wanted = timeFieldOf(routing.routeOf(config.realtime_reference).route->definition());
  for (const std::string& table : config.tables) {
    const Field* field = timeFieldOf(routing.routeOf(table).route->definition());
    if (field != nullptr && wanted != nullptr && isSameTime(*field, *wanted)) continue;
    return makeError(ErrorCode::kUnsupported,
                     "the logical table {} has no time boundary, since {} and {} differ in "
                     "segmentsConfig.timeColumnName or in that column's format",
                     config.name, table, config.realtime_reference);
  }
  return {};
}

// Empty while none of the tables that set it has rows.
Result<std::optional<int64_t>> boundaryMillis(const LogicalTableConfig& config,
                                              const RoutingSnapshot& routing) {
  GAMAY_RETURN_IF_ERROR(checkTimesMatch(config, routing));
  std::optional<int64_t> least;
  for (const std::string& table : config.boundary_tables) {
    const TableRoute& route = *routing.routeOf(table).route;
    GAMAY_ASSIGN_OR_RETURN(const std::optional<int64_t> own,
                           TimeBoundary::millisOf(route.definition(), route.times()));
    if (own && (!least || *own < *least)) least = own;
  }
  return least;
}

}  // namespace

std::vector<LogicalPart> partsOf(const LogicalTableConfig& config, const RoutingSnapshot& routing) {
  using Side = TimeBoundary::Side;
  std::vector<LogicalPart> parts;
  if (config.boundary_tables.empty()) {
    for (const std::string& table : config.tables) parts.push_back({.table = table});
    return parts;
  }
  const Result<std::optional<int64_t>> millis = boundaryMillis(config, routing);
  if (!millis.ok()) return {{config.realtime_reference, config.name, {.status = millis.status()}}};

  for (const std::string& table : config.tables) {
    const std::shared_ptr<const TableRoute>& route = routing.routeOf(table).route;
    const auto add = [&](std::string label, Origin origin, Side side) {
      const auto slice = std::make_shared<TableSlice>(TableSlice{.origin = origin, .side = side});
      if (*millis) slice->boundary.emplace(*timeFieldOf(route->definition()), **millis);
      parts.push_back({table, std::move(label), {.route = route, .slice = slice}});
    };
    const TableConfig& own = route->definition().config;
    if (own.type == TableType::kRealtime) {
      add(config.name, Origin::kAny, Side::kAfter);
      continue;
    }
    // A stream's rows are on one side wherever they are kept, so moving them changes no answer.
    const bool has_stream_rows =
        route->movedCount() > 0 && config.has(nameWithType(own.name, TableType::kRealtime));
    if (has_stream_rows) add(config.name + ":moved", Origin::kMoved, Side::kAfter);
    if (*millis) add(config.name, has_stream_rows ? Origin::kPushed : Origin::kAny, Side::kUpTo);
  }
  return parts;
}

}  // namespace gamay

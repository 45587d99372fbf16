#include "planner/binder/single_table.h"

#include <algorithm>

#include "sql/parser.h"

namespace gamay {
namespace {

void refuseIf(bool found, sql::Position position, std::string_view feature) {
  if (found) sql::failAt(position, ErrorCode::kUnsupported, "{} are not supported", feature);
}

}  // namespace

const sql::Select& plainSelectOf(const sql::Query& query) {
  const auto* select = std::get_if<sql::Select>(&query.body);
  refuseIf(select == nullptr || !query.with.empty(), query.position,
           "WITH, VALUES and set operations");
  refuseIf(!select->grouping_sets.empty(), query.position, "grouping sets");
  refuseIf(select->qualify || !select->windows.empty(), query.position, "window functions");
  return *select;
}

std::optional<TableName> tableNameOf(const sql::Select& select) {
  if (!select.from) return std::nullopt;
  const sql::TableRef& from = *select.from;
  const auto* named = std::get_if<sql::NamedTable>(&from.source);
  refuseIf(named == nullptr && subqueryOf(select) == nullptr, from.position, "joins and UNNEST");
  refuseIf(!from.column_aliases.empty(), from.position, "aliases of a table's columns");
  return TableName{from.position, named != nullptr ? named->name : "", from.alias};
}

const sql::Query* subqueryOf(const sql::Select& select) {
  const auto* derived =
      select.from ? std::get_if<sql::DerivedTable>(&select.from->source) : nullptr;
  return derived != nullptr ? derived->query.get() : nullptr;
}

void checkSubqueries(const sql::Query& query) {
  std::string chain;
  for (const sql::Query* link = &query; link != nullptr; link = subqueryOf(plainSelectOf(*link))) {
    const auto& items = plainSelectOf(*link).items;
    chain += std::ranges::any_of(items, sql::isGapfill, &sql::SelectItem::expression) ? 'g' : 's';
  }
  refuseIf(chain.size() > 1 && chain != "gs" && chain != "sg" && chain != "sgs", query.position,
           "subqueries, but for one inside and one around a GAPFILL,");
}

}  // namespace gamay

#include "planner/binder/dialect_choice.h"

#include <algorithm>

#include "common/database_name.h"
#include "planner/binder/syntax_search.h"
#include "sql/parser.h"

namespace gamay {
namespace {

const sql::Query* subqueryOf(const sql::Select& select) {
  const auto* derived =
      select.from ? std::get_if<sql::DerivedTable>(&select.from->source) : nullptr;
  return derived == nullptr ? nullptr : derived->query.get();
}

bool hasPlainClauses(const sql::Query& query, const sql::Select& select) {
  const auto needs_more = [](const std::optional<sql::Node>& node) {
    return node && holdsSubqueryOrWindow(*node);
  };
  return query.with.empty() && select.grouping_sets.empty() && !select.qualify &&
         !needs_more(select.where) && !needs_more(select.having) &&
         std::ranges::none_of(select.items, holdsSubqueryOrWindow, &sql::SelectItem::expression) &&
         std::ranges::none_of(select.group_by, holdsSubqueryOrWindow) &&
         std::ranges::none_of(query.order_by, holdsSubqueryOrWindow, &sql::OrderItem::expression);
}

// The dialect has subqueries only inside and around a GAPFILL.
bool isSingleStage(const sql::Query& query, const Catalog& catalog, std::string_view database,
                   bool is_in_gapfill) {
  const auto* select = std::get_if<sql::Select>(&query.body);
  if (select == nullptr || !hasPlainClauses(query, *select)) return false;
  if (!select->from) return true;
  if (const sql::Query* subquery = subqueryOf(*select)) {
    return (is_in_gapfill || fillsGaps(*select)) &&
           isSingleStage(*subquery, catalog, database, true);
  }
  const auto* table = std::get_if<sql::NamedTable>(&select->from->source);
  return table != nullptr && !catalog.findView(nameInDatabase(table->name, database));
}

}  // namespace

Dialect dialectFor(const sql::Query& query, Dialect wanted, const Catalog& catalog,
                   std::string_view database) {
  const bool is_too_narrow =
      wanted == Dialect::kSingleStage && !isSingleStage(query, catalog, database, false);
  return is_too_narrow ? Dialect::kMultiStage : wanted;
}

bool fillsGaps(const sql::Select& select) {
  if (std::ranges::any_of(select.items, sql::isGapfill, &sql::SelectItem::expression)) return true;
  const sql::Query* subquery = subqueryOf(select);
  const auto* inner = subquery == nullptr ? nullptr : std::get_if<sql::Select>(&subquery->body);
  return inner != nullptr && fillsGaps(*inner);
}

}  // namespace gamay

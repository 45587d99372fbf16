// The clauses of a SELECT.
#include "planner/binder/binder.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <deque>

#include "common/value_text.h"
#include "planner/binder/column_names.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/gapfill_call.h"
#include "planner/binder/single_table.h"
#include "sql/parser.h"

namespace gamay {
namespace {

constexpr uint64_t kSingleStageDefaultLimit = 10;

class SelectBinder {
 public:
  SelectBinder(const sql::Query& query, const QueryOptions& options, const Catalog& catalog,
               ExprBuilder& builder, bool is_subquery)
      : query_(query),
        select_(plainSelectOf(query)),
        options_(options),
        builder_(builder),
        is_subquery_(is_subquery),
        subquery_(bindSubquery(catalog)),
        scope_(tableNameOf(select_), subquery_.get(), catalog),
        items_(expandStars()),
        expressions_(builder_, scope_, items_) {}

  BoundSelect bind() && {
    bound_.table = scope_.table();
    bound_.subquery = subquery_;
    if (subquery_) bound_.parameters = std::move(subquery_->parameters);
    if (select_.where) {
      Expr filter = expressions_.bindOverRows(*select_.where, "WHERE", Aliases::kNever);
      bound_.filter = builder_.condition(std::move(filter), "WHERE");
    }
    bindGrouping();
    for (const sql::SelectItem* item : items_) {
      bound_.outputs.push_back(bindOutput(item->expression, Aliases::kNever));
      bound_.names.push_back(resultColumnName(*item, bound_.names.size(), scope_, options_));
    }
    if (select_.having) {
      bound_.having =
          builder_.condition(bindOutput(*select_.having, Aliases::kAfterColumns), "HAVING");
    }
    for (const sql::OrderItem& item : query_.order_by) bindSortKey(item);
    if (gapfill_ != nullptr) bindGapfillCall();
    bindLimit();
    collectParameters();
    return std::move(bound_);
  }

 private:
  std::shared_ptr<BoundSelect> bindSubquery(const Catalog& catalog) const {
    const sql::Query* subquery = subqueryOf(select_);
    if (subquery == nullptr) return nullptr;
    return std::make_shared<BoundSelect>(
        SelectBinder(*subquery, options_, catalog, builder_, /*is_subquery=*/true).bind());
  }

  void checkRoom(size_t items, const sql::Node& next, std::string_view list) {
    builder_.moveTo(next.position);
    if (items >= kListItemsMax) {
      builder_.reject("{} can have at most {} items", list, kListItemsMax);
    }
  }

  std::vector<const sql::SelectItem*> expandStars() {
    std::vector<const sql::SelectItem*> items;
    for (const sql::SelectItem& item : select_.items) {
      const sql::Node& node = item.expression;
      checkRoom(items.size(), node, "the select list");
      if (sql::isGapfill(node)) {
        if (gapfill_ != nullptr) builder_.reject("a query can have only one GAPFILL");
        gapfill_ = &node;
        gapfill_column_ = static_cast<uint32_t>(items.size());
        items.push_back(&made_items_.emplace_back(timeItemOf(item)));
        continue;
      }
      if (node.kind != sql::NodeKind::kStar) {
        items.push_back(&item);
        continue;
      }
      std::vector<std::string> names = scope_.expand(node);
      if (options_.dialect != Dialect::kStandard) std::ranges::sort(names);
      for (std::string& name : names) {
        made_items_.push_back({.expression = {.kind = sql::NodeKind::kName,
                                              .position = node.position,
                                              .text = std::move(name)}});
        items.push_back(&made_items_.back());
      }
    }
    return items;
  }

  // The select item that a whole number in GROUP BY or ORDER BY stands for, or nullptr.
  const sql::SelectItem* findOrdinal(const sql::Node& node) const {
    if (node.kind != sql::NodeKind::kNumber) return nullptr;
    const std::optional<int64_t> ordinal = parseInteger(node.text);
    if (!ordinal) return nullptr;
    if (*ordinal < 1 || *ordinal > std::ssize(items_)) {
      builder_.reject("there is no select item {}: they are numbered from 1 to {}", *ordinal,
                      items_.size());
    }
    return items_[*ordinal - 1];
  }

  bool hasAggregates() const {
    return std::ranges::any_of(select_.items, containsAggregate, &sql::SelectItem::expression) ||
           std::ranges::any_of(query_.order_by, containsAggregate, &sql::OrderItem::expression);
  }

  void bindGrouping() {
    Grouping grouping;
    if (!select_.group_by.empty() || select_.having || hasAggregates()) {
      for (const sql::Node& node : select_.group_by) {
        checkRoom(grouping.keys.size(), node, "GROUP BY");
        addKey(bindGroupKey(node), grouping);
      }
      bound_.drops_repeated_outputs = select_.distinct;
    } else if (select_.distinct) {
      for (const sql::SelectItem* item : items_) {
        addKey(expressions_.bindOverRows(item->expression, "DISTINCT", Aliases::kNever), grouping);
      }
    } else {
      return;
    }
    bound_.grouping = std::move(grouping);
  }

  // Where a bare name is both a column and an alias, SQL takes the column and Pinot the alias.
  Expr bindGroupKey(const sql::Node& node) {
    const sql::SelectItem* item = findOrdinal(node);
    if (item == nullptr && options_.dialect != Dialect::kStandard) {
      item = expressions_.findAlias(node);
      if (item != nullptr && containsAggregate(item->expression)) item = nullptr;
    }
    return item != nullptr
               ? expressions_.bindOverRows(item->expression, "GROUP BY", Aliases::kNever)
               : expressions_.bindOverRows(node, "GROUP BY", Aliases::kAfterColumns);
  }

  // A repeated multi-value key would pair each element with every other.
  void addKey(Expr key, Grouping& grouping) const {
    if (findSame(key, grouping.keys) == grouping.keys.size()) {
      grouping.keys.push_back(std::move(key));
    }
  }

  size_t findSame(const Expr& expr, const std::vector<Expr>& list) const {
    return std::ranges::find_if(list,
                                [&](const Expr& other) { return builder_.same(expr, other); }) -
           list.begin();
  }

  Expr bindOutput(const sql::Node& node, Aliases aliases) {
    if (!bound_.grouping) return expressions_.bindOverRows(node, "this clause", aliases);
    const bool groups_for_distinct = select_.distinct && !bound_.drops_repeated_outputs;
    return expressions_.bindOverGroups(node, *bound_.grouping, aliases,
                                       groups_for_distinct ? "in the select list of a DISTINCT"
                                                           : "in GROUP BY or inside an aggregate");
  }

  size_t findSortColumn(const sql::Node& node) {
    if (gapfill_ != nullptr && sql::isGapfill(node)) return gapfill_column_;
    const sql::SelectItem* item = findOrdinal(node);
    if (item == nullptr) item = expressions_.findAlias(node);
    if (item != nullptr) return std::ranges::find(items_, item) - items_.begin();

    Expr key = bindOutput(node, Aliases::kAfterColumns);
    const size_t column = findSame(key, bound_.outputs);
    if (column < bound_.outputs.size()) return column;
    if (bound_.drops_repeated_outputs) {
      builder_.reject("with DISTINCT, ORDER BY can use only what is in the select list");
    }
    bound_.outputs.push_back(std::move(key));
    return column;
  }

  // Unless told otherwise, null sorts as the largest value.
  void bindSortKey(const sql::OrderItem& item) {
    checkRoom(bound_.order.size(), item.expression, "ORDER BY");
    const size_t column = findSortColumn(item.expression);
    if (bound_.outputs[column].type.is_array) {
      builder_.reject("cannot sort by a multi-value column");
    }
    bound_.order.push_back({.column = static_cast<uint32_t>(column),
                            .descending = item.descending,
                            .nulls_first = item.nulls_first.value_or(item.descending)});
  }

  // By its name in the result, or else as the column that it selects.
  size_t findItem(const sql::Node& name) const {
    if (name.kind != sql::NodeKind::kName) return items_.size();
    const auto is_name = [&](std::string_view text) {
      return absl::EqualsIgnoreCase(text, name.text);
    };
    const auto named = std::ranges::find_if(bound_.names, is_name);
    if (named != bound_.names.end()) return named - bound_.names.begin();
    const auto selects = [&](const sql::SelectItem* item) {
      return item->expression.kind == sql::NodeKind::kName && is_name(item->expression.text);
    };
    return std::ranges::find_if(items_, selects) - items_.begin();
  }

  void bindGapfillCall() {
    std::vector<Type> types(items_.size());
    for (size_t i = 0; i < types.size(); ++i) types[i] = bound_.outputs[i].type;
    bound_.gapfill = bindGapfill(builder_, *gapfill_, gapfill_column_, types,
                                 [&](const sql::Node& name) { return findItem(name); });
  }

  // A default limit on a subquery would drop rows unseen.
  void bindLimit() {
    bound_.offset = query_.offset;
    bound_.limit = query_.limit;
    if (!bound_.limit && !is_subquery_ && options_.dialect == Dialect::kSingleStage) {
      bound_.limit = kSingleStageDefaultLimit;
    }
    if (bound_.limit == sql::kLimitAll) bound_.limit.reset();
  }

  void collectParameters() {
    const auto collect = [&](Expr& expr) { builder_.finish(expr, bound_.parameters); };
    if (bound_.filter) collect(*bound_.filter);
    if (bound_.grouping) {
      std::ranges::for_each(bound_.grouping->keys, collect);
      for (AggregateCall& call : bound_.grouping->calls) {
        std::ranges::for_each(call.arguments, collect);
        if (call.filter) collect(*call.filter);
      }
    }
    if (bound_.having) collect(*bound_.having);
    std::ranges::for_each(bound_.outputs, collect);
  }

  const sql::Query& query_;
  const sql::Select& select_;
  const QueryOptions& options_;
  ExprBuilder& builder_;
  const bool is_subquery_;
  const std::shared_ptr<BoundSelect> subquery_;
  TableScope scope_;
  const sql::Node* gapfill_ = nullptr;  // In `items_`, its time stands in its place.
  uint32_t gapfill_column_ = 0;
  std::deque<sql::SelectItem> made_items_;
  std::vector<const sql::SelectItem*> items_;
  ExpressionBinder expressions_;
  BoundSelect bound_;
};

}  // namespace

BoundSelect bindSelect(const sql::Query& query, const QueryOptions& options,
                       const Catalog& catalog) {
  ExprBuilder builder(options.dialect, options.null_handling);
  checkSubqueries(query);
  return SelectBinder(query, options, catalog, builder, /*is_subquery=*/false).bind();
}

}  // namespace gamay

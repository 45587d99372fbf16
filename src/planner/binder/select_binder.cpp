#include "planner/binder/select_binder.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "planner/binder/column_names.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/gapfill_call.h"
#include "planner/binder/grouping.h"
#include "planner/binder/select_list.h"
#include "planner/binder/syntax_search.h"
#include "planner/binder/windows.h"
#include "planner/logical/conditions.h"
#include "sql/parser.h"

namespace gamay {
namespace {

// Binds every clause, and only then stacks their operations: any of them may add an aggregate.
class SelectBinder {
 public:
  SelectBinder(BindContext& context, const Environment& environment, const sql::Select& select,
               BoundTables source, const Ordering& ordering)
      : context_(context),
        builder_(context.builder),
        select_(select),
        ordering_(ordering),
        rows_{.relation = std::move(source.relation)},
        scope_(std::move(source.scope)),
        list_(builder_, select, scope_),
        expressions_(context, environment, scope_, list_.items()),
        windows_(context, select.windows) {}

  BoundRows bind() && {
    logical::Relation& relation = rows_.relation;
    if (select_.where) expressions_.filter(relation, *select_.where, "WHERE");
    bindGrouping();
    bindItems();
    Steps item_steps = expressions_.takeSteps(StepLevel::kGroups);
    Arguments having = bindConjuncts(select_.having, {"HAVING", Aliases::kAfterColumns, groups()});
    Steps having_steps = expressions_.takeSteps(StepLevel::kGroups);
    Arguments qualify = bindConjuncts(select_.qualify, lateClause("QUALIFY"));
    std::vector<size_t> sort_columns;
    for (const sql::OrderItem& item : ordering_.keys) {
      checkRoom(builder_, sort_columns.size(), item.expression, "ORDER BY");
      sort_columns.push_back(bindSortColumn(item.expression));
    }

    stackSteps(expressions_.takeSteps(StepLevel::kRows), relation);
    if (grouping_) {
      std::move(*grouping_).stackOn(relation);
      builder_.endGroups();
    }
    stackSteps(std::move(having_steps), relation);
    logical::addFilter(relation, std::move(having));
    stackSteps(std::move(item_steps), relation);
    stackSteps(expressions_.takeSteps(StepLevel::kGroups), relation);
    std::move(windows_).stackOn(relation);
    stackSteps(expressions_.takeSteps(StepLevel::kWindows), relation);
    logical::addFilter(relation, std::move(qualify));
    computeOutputs();
    if (drops_repeated_outputs_) dropRepeatedRows(builder_, rows_);
    sort(sort_columns);
    rows_.columns.resize(list_.items().size());
    if (list_.gapfill() != nullptr) fillGaps();
    if (limit() || ordering_.offset > 0) relation.stack(logical::Limit{ordering_.offset, limit()});
    return std::move(rows_);
  }

 private:
  Grouping* groups() { return grouping_ ? &*grouping_ : nullptr; }
  Clause lateClause(std::string_view name, Aliases aliases = Aliases::kAfterColumns) {
    return {name, aliases, groups(), &windows_};
  }
  std::optional<uint64_t> limit() const {
    return ordering_.limit == sql::kLimitAll ? std::nullopt : std::optional(ordering_.limit);
  }

  // In the clauses that come after the groups.
  bool hasNode(absl::FunctionRef<bool(const sql::Node&)> matches) const {
    const auto holds = [&](const auto& part) { return holdsNode(part, matches); };
    return std::ranges::any_of(select_.items, holds, &sql::SelectItem::expression) ||
           std::ranges::any_of(ordering_.keys, holds, &sql::OrderItem::expression) ||
           std::ranges::any_of(select_.windows, holds, &sql::NamedWindow::window) ||
           (select_.qualify && holds(*select_.qualify));
  }

  void beginGroups(std::string_view rule) {
    scope_.readSpans();
    builder_.beginGroups();
    grouping_.emplace(builder_, rule);
  }

  void bindGrouping() {
    drops_repeated_outputs_ = select_.distinct;
    if (!select_.group_by.empty() || !select_.grouping_sets.empty() || select_.having ||
        hasNode([&](const sql::Node& node) { return expressions_.isOwnAggregate(node); })) {
      beginGroups("in GROUP BY or inside an aggregate");
      std::vector<size_t> keys;
      keys.reserve(select_.group_by.size());
      for (const sql::Node& node : select_.group_by) keys.push_back(bindGroupKey(node));
      for (const std::vector<uint32_t>& positions : select_.grouping_sets) {
        std::vector<size_t> set(positions.size());
        std::ranges::transform(positions, set.begin(), [&](uint32_t i) { return keys[i]; });
        grouping_->addSet(set);
      }
    } else if (select_.distinct && !select_.qualify &&
               !hasNode([](const sql::Node& node) { return node.query || node.over; })) {
      drops_repeated_outputs_ = false;
      beginGroups("in the select list of a DISTINCT");
      for (const sql::SelectItem* item : list_.items()) {
        grouping_->addKey(expressions_.bind(item->expression, {"DISTINCT"}), item->expression);
      }
    }
  }

  // Where a bare name is both a column and an alias, SQL takes the column and Pinot the alias.
  size_t bindGroupKey(const sql::Node& node) {
    checkRoom(builder_, grouping_->keys().size(), node, "GROUP BY");
    std::optional<size_t> item = list_.findOrdinal(node);
    if (!item && node.kind == sql::NodeKind::kName &&
        (builder_.dialect() != Dialect::kStandard || scope_.find(node) == nullptr)) {
      item = list_.findName(node);
      if (item && holdsNode(list_.items()[*item]->expression, isAggregateCall)) item.reset();
    }
    const sql::Node& key = item ? list_.items()[*item]->expression : node;
    const Clause clause{"GROUP BY", item ? Aliases::kNever : Aliases::kAfterColumns};
    return grouping_->addKey(expressions_.bind(key, clause), key);
  }

  void bindItems() {
    // The multi-stage dialect numbers the names that a * over several tables repeats: id, id0.
    const bool numbers = builder_.dialect() == Dialect::kMultiStage && scope_.tables().size() > 1;
    std::set<std::string> taken;
    for (const sql::SelectItem* item : list_.items()) {
      const size_t position = outputs_.size();
      outputs_.push_back(
          expressions_.bind(item->expression, lateClause("this clause", Aliases::kNever)));
      const std::string plain = resultColumnName(*item, position, expressions_, builder_);
      std::string name = plain;
      for (int n = 0; numbers && !taken.insert(absl::AsciiStrToLower(name)).second &&
                      list_.isFromStar(position);
           ++n) {
        name = fmt::format("{}{}", plain, n);
      }
      rows_.columns.push_back({.name = context_.keep(std::move(name))});
    }
  }

  Arguments bindConjuncts(const std::optional<sql::Node>& condition, const Clause& clause) {
    Arguments conjuncts;
    if (condition) {
      logical::appendConjuncts(expressions_.bindCondition(*condition, clause), conjuncts);
    }
    return conjuncts;
  }

  size_t findSortColumn(const sql::Node& node) {
    if (list_.gapfill() != nullptr && sql::isGapfill(node)) return list_.gapfillItem();
    if (const std::optional<size_t> item = list_.findOrdinal(node)) return *item;
    if (const std::optional<size_t> item = list_.findName(node)) return *item;
    for (size_t i = 0; holdsSubquery(node) && i < list_.items().size(); ++i) {
      if (isWrittenAlike(node, list_.items()[i]->expression)) return i;
    }
    Expr key = expressions_.bind(node, lateClause("this clause"));
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (builder_.same(key, outputs_[i])) return i;
    }
    if (drops_repeated_outputs_) {
      builder_.reject("with DISTINCT, ORDER BY can use only what is in the select list");
    }
    outputs_.push_back(std::move(key));
    return outputs_.size() - 1;
  }

  size_t bindSortColumn(const sql::Node& node) {
    const size_t column = findSortColumn(node);
    if (outputs_[column].type.is_array) builder_.reject("cannot sort by a multi-value column");
    return column;
  }

  // An outer query's variable is copied, since a join may have to make the copy null.
  void computeOutputs() {
    Computation computation(builder_);
    rows_.columns.resize(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      NamedColumn& output = rows_.columns[i];
      if (const NamedColumn* column = expressions_.columnReadBy(outputs_[i])) {
        output.with_nulls = column->with_nulls;
        output.origin = column->origin;
      }
      output.variable = expressions_.readsOuterQuery(outputs_[i])
                            ? computation.define(std::move(outputs_[i]))
                            : computation.variableFor(std::move(outputs_[i]));
    }
    std::move(computation).stackOn(rows_.relation);
  }

  void sort(const std::vector<size_t>& columns) {
    if (columns.empty()) return;
    logical::Sort sort;
    for (size_t i = 0; i < columns.size(); ++i) {
      sort.keys.push_back(orderKeyOf(rows_.columns[columns[i]].variable, ordering_.keys[i]));
    }
    rows_.relation.stack(std::move(sort));
  }

  void fillGaps() {
    logical::Gapfill gapfill;
    std::vector<Type> types;
    for (NamedColumn& column : rows_.columns) {
      gapfill.columns.push_back(column.variable);
      types.push_back(column.variable.type);
      column = {column.name, logical::newVariable(builder_, column.variable.type)};
      gapfill.variables.push_back(column.variable);
    }
    gapfill.fill = bindGapfill(
        builder_, *list_.gapfill(), list_.gapfillItem(), types,
        [&](const sql::Node& name) { return list_.findForGapfill(name, rows_.columns); });
    NamedColumn& time = rows_.columns[list_.gapfillItem()];
    time.span = gapfill.variables.emplace_back(logical::newVariable(builder_, time.variable.type));
    rows_.relation.stack(std::move(gapfill));
  }

  BindContext& context_;
  ExprBuilder& builder_;
  const sql::Select& select_;
  const Ordering& ordering_;
  BoundRows rows_;
  Scope scope_;
  const SelectList list_;
  ExpressionBinder expressions_;
  Windows windows_;
  std::optional<Grouping> grouping_;
  Arguments outputs_;  // One for each item, and then any that only ORDER BY needs.
  bool drops_repeated_outputs_ = false;
};

}  // namespace

BoundRows bindSelect(BindContext& context, const Environment& environment,
                     const sql::Select& select, BoundTables source, const Ordering& ordering) {
  return SelectBinder(context, environment, select, std::move(source), ordering).bind();
}

}  // namespace gamay

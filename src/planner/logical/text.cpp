#include "planner/logical/text.h"

#include <fmt/ranges.h>

#include <array>
#include <map>

#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "planner/expr_text.h"
#include "planner/logical/conditions.h"
#include "planner/virtual_columns.h"

namespace gamay::logical {
namespace {

using Texts = std::vector<std::string>;

// Nothing if there are no items.
std::string clause(std::string_view lead, const Texts& items, std::string_view separator = ", ") {
  return items.empty() ? "" : fmt::format("{}{}", lead, fmt::join(items, separator));
}

class Writer {
 public:
  explicit Writer(const ExprBuilder& builder) : builder_(builder) {}

  std::string write(const Relation& relation) {
    Texts inputs;
    for (const Relation& input : relation.inputs) inputs.push_back(write(input));
    const std::string top =
        std::visit([&](const auto& operation) { return write(operation); }, relation.operation);
    if (const Join* join = relation.as<Join>()) {
      constexpr std::array kKinds = {"inner", "left",       "right",      "full", "semi",
                                     "anti",  "right semi", "right anti", "mark", "single"};
      return fmt::format("{}{}({}){}", join->is_dependent ? "dependent " : "",
                         kKinds.at(static_cast<size_t>(join->kind)), fmt::join(inputs, "; "), top);
    }
    if (relation.as<Union>()) return fmt::format("union({}){}", fmt::join(inputs, "; "), top);
    return inputs.empty() ? top : inputs[0] + " | " + top;
  }

 private:
  std::string write(Variable variable) {
    std::string& name = names_[variable.id];
    if (name.empty()) name = fmt::format("${}", ++unnamed_count_);
    return name;
  }

  void name(Variable variable, const std::string& name) {
    names_[variable.id] = name + std::string(uses_[name]++, '\'');
  }

  std::string write(const Expr& expr) {
    if (const std::optional<Equality> same = asEquality(expr); same && same->matches_nulls) {
      const std::string left = write(*same->left);
      return left + " <=> " + write(*same->right);
    }
    Expr numbered = expr;
    Texts columns;
    forEachColumn(numbered, [&](Expr& column) {
      columns.push_back(write(variableOf(column)));
      column.index = static_cast<uint32_t>(columns.size() - 1);
    });
    std::vector<Value> constants;
    numberConstants(numbered, constants);
    return exprText(numbered, columns, constants);
  }

  void numberConstants(Expr& expr, std::vector<Value>& constants) const {
    if (ExprBuilder::isConstant(expr)) {
      constants.push_back(builder_.exactValue(expr));
      expr.index = static_cast<uint32_t>(constants.size() - 1);
    }
    for (Expr& argument : expr.args) numberConstants(argument, constants);
  }

  template <typename Item>
  Texts each(const std::vector<Item>& items) {
    Texts texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back(write(item));
    return texts;
  }

  template <typename Item>
  std::string write(const std::vector<Item>& items) {
    return "(" + clause("", each(items)) + ")";
  }

  std::string conjunction(std::string_view lead, const std::vector<Expr>& conditions) {
    Texts texts = each(conditions);
    for (size_t i = 0; i < texts.size() && texts.size() > 1; ++i) {
      if (conditions[i].kind == ExprKind::kOr) texts[i] = "(" + texts[i] + ")";
    }
    return clause(lead, texts, " AND ");
  }

  std::string define(Variable variable, const std::string& value) {
    return write(variable) + "=" + value;
  }

  std::string write(const Definition& definition) {
    return define(definition.variable, write(definition.value));
  }

  std::string write(const OrderKey& key) {
    return write(key.variable) + (key.descending ? " desc" : "");
  }

  std::string write(const AggregateCall& call) {
    std::string text = std::string(call.function->name) + write(call.arguments);
    if (call.distinct) text += " distinct";
    return call.filter ? text + " if " + write(*call.filter) : text;
  }

  std::string write(const Aggregate::Call& call) { return define(call.variable, write(call.call)); }

  std::string write(const Window::Call& call) {
    constexpr std::array kNames = {"",           "row_number", "rank", "dense_rank", "percent_rank",
                                   "cume_dist",  "ntile",      "lag",  "lead",       "first_value",
                                   "last_value", "nth_value"};
    if (call.call.aggregate) return define(call.variable, write(*call.call.aggregate));
    return define(call.variable,
                  kNames.at(static_cast<size_t>(call.call.function)) + write(call.call.arguments));
  }

  static std::string write(const SingleRow&) { return "row"; }

  std::string write(const Scan& scan) {
    for (const Scan::Column& column : scan.columns) {
      name(column.variable, scan.table->name + "." + columnAt(*scan.table, column.position).name);
    }
    return "scan " + scan.table->name;
  }

  std::string write(const SharedRows& rows) {
    for (const SharedRows::Column& column : rows.columns) {
      std::string source = write(column.source);
      uses_.try_emplace(source, 1);
      name(column.variable, source);
    }
    return fmt::format("#{}", rows.index);
  }

  std::string write(const Filter& filter) { return conjunction("filter ", filter.conditions); }

  std::string write(const Compute& compute) {
    return clause("compute ", each(compute.definitions));
  }

  std::string write(const Expand& expand) {
    const std::string variables = write(expand.variables);
    return "expand " + variables + clause("=", each(expand.lists));
  }

  std::string write(const Unnest& unnest) {
    const std::string variables = write(unnest.variables);
    return "unnest " + variables + "=" + write(unnest.arrays);
  }

  std::string write(const Aggregate& aggregate) {
    const std::string calls = clause(" ", each(aggregate.calls));
    Texts keys;
    for (const Definition& key : aggregate.keys) {
      if (isVariable(key.value)) names_[key.variable.id] = write(key.value);
      keys.push_back(isVariable(key.value) ? write(key.variable) : write(key));
    }
    return "aggregate" + calls + clause(" by ", keys);
  }

  std::string write(const AggregateHalf::Call& call) {
    const std::string variables = write(call.variables);
    if (call.states.empty()) return variables + "=" + write(call.call);
    const std::string text =
        fmt::format("{}={}{}", variables, call.call.function->name, write(call.states));
    return call.call.filter ? text + " if " + write(*call.call.filter) : text;
  }

  std::string write(const AggregateHalf& half) {
    const std::string calls = clause(" ", each(half.calls));
    return (half.is_final ? "final" : "partial") + calls + clause(" by ", each(half.keys));
  }

  std::string write(const Join& join) {
    std::string text = conjunction(" on ", join.conditions);
    if (join.asof) {
      text += " asof " + write(join.asof->left);
      text += ", " + write(join.asof->right);
    }
    if (join.test) text += " test " + write(*join.test);
    if (join.mark) text += " as " + write(*join.mark);
    return text;
  }

  std::string write(const Union& all) {
    const std::string variables = write(all.variables);
    return " as " + variables + clause("=", each(all.sources));
  }

  std::string write(const Window& window) {
    std::string text = clause("window ", each(window.calls));
    text += clause(" by ", each(window.partition));
    return text + clause(" order ", each(window.order));
  }

  std::string write(const Sort& sort) {
    const std::string lead = sort.limit ? fmt::format("top {} by ", *sort.limit) : "sort ";
    return clause(lead, each(sort.keys));
  }

  static std::string write(const Limit& limit) {
    const std::string text = limit.count ? fmt::format("limit {}", *limit.count) : "limit all";
    return limit.offset > 0 ? fmt::format("{} offset {}", text, limit.offset) : text;
  }

  std::string write(const Gapfill& gapfill) { return "gapfill " + write(gapfill.columns); }

  const ExprBuilder& builder_;
  std::map<uint32_t, std::string> names_;
  std::map<std::string, size_t> uses_;
  size_t unnamed_count_ = 0;
};

}  // namespace

std::string textOf(const Relation& relation, const ExprBuilder& builder) {
  return Writer(builder).write(relation);
}

std::string textOf(const Query& query, const ExprBuilder& builder) {
  Writer writer(builder);
  std::string text;
  for (size_t i = 0; i < query.shared.size(); ++i) {
    text += fmt::format("#{} = {}; ", i, writer.write(query.shared[i]));
  }
  return text + writer.write(query.root);
}

}  // namespace gamay::logical

#include "planner/binder/bind_context.h"

#include <algorithm>

#include "common/value_text.h"
#include "planner/logical/variables.h"

namespace gamay {

BindContext::Nesting::Nesting(BindContext& context, size_t levels)
    : context_(context), levels_(levels) {
  if (context.levels_ + levels > kLevelsMax) {
    context.builder.reject("the query nests too deeply once views and WITH are written out");
  }
  context.levels_ += levels;
}

void BindContext::countQuery() {
  if (++query_count_ > kQueriesMax) {
    builder.reject("the query has more than {} subqueries once views and WITH are written out",
                   kQueriesMax);
  }
}

void BindContext::countJoin() {
  if (++join_count_ > kJoinsMax) {
    builder.reject(
        "the query has more than {} joins and windows once views and WITH are written out",
        kJoinsMax);
  }
}

void renameColumns(BindContext& context, std::vector<NamedColumn>& columns,
                   std::span<const std::string> names, std::string_view owner) {
  if (names.size() > columns.size()) {
    context.builder.reject("{} has {} column(s), but is given {} names", quoteForMessage(owner),
                           columns.size(), names.size());
  }
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = context.keep(names[i]);
}

logical::Variable Computation::define(Expr value) {
  const logical::Variable variable = logical::newVariable(builder_, value.type);
  compute_.definitions.push_back({variable, std::move(value)});
  return variable;
}

logical::Variable Computation::variableFor(Expr value) {
  return logical::isVariable(value) ? logical::variableOf(value) : define(std::move(value));
}

void Computation::stackOn(logical::Relation& relation) && {
  if (!compute_.definitions.empty()) relation.stack(std::move(compute_));
}

void dropRepeatedRows(ExprBuilder& builder, BoundRows& rows) {
  logical::Aggregate distinct;
  for (NamedColumn& column : rows.columns) {
    const Expr value = column.variable.read();
    auto key = std::ranges::find(distinct.keys, value, &logical::Definition::value);
    if (key == distinct.keys.end()) {
      key = distinct.keys.insert(key, {logical::newVariable(builder, value.type.element()), value});
    }
    column = {.name = column.name, .variable = key->variable, .origin = column.origin};
  }
  rows.relation.stack(std::move(distinct));
}

}  // namespace gamay

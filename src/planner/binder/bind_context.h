// What the parts of the binder share, and what they hand to one another.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "planner/binder/expr_builder.h"
#include "planner/binder/scope.h"
#include "planner/logical/relation.h"

namespace gamay {

// Bounds each of a query's lists: result columns, group keys, sort keys and aggregates.
inline constexpr size_t kListItemsMax = 4096;

// The result of a query or subquery. Its relation yields all the variables, and maybe others.
struct BoundRows {
  logical::Relation relation;
  std::vector<NamedColumn> columns;
};

// A FROM clause, or a part of one.
struct BoundTables {
  logical::Relation relation;
  Scope scope;
};

struct CommonTable;
struct EnclosingQuery;

// What a query takes from the queries around it.
struct Environment {
  const EnclosingQuery* outer = nullptr;
  const CommonTable* common_tables = nullptr;  // The last of a list.
  logical::JoinStrategy strategy = logical::JoinStrategy::kAny;
};

// One for a statement, and all the views that it reads.
class BindContext {
 public:
  // The parser bounds each text. These bound the whole, once views are written out.
  static constexpr size_t kQueriesMax = 4096;
  static constexpr size_t kJoinsMax = 512;
  static constexpr size_t kLevelsMax = 1024;

  // Counts as so many levels of recursion while it lives.
  class Nesting {
   public:
    Nesting(BindContext& context, size_t levels);
    ~Nesting() { context_.levels_ -= levels_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    BindContext& context_;
    size_t levels_;
  };

  BindContext(ExprBuilder& expr_builder, const Catalog& tables)
      : builder(expr_builder), catalog(tables) {}

  std::string_view keep(std::string name) { return names_.emplace_back(std::move(name)); }
  void countQuery();
  void countJoin();

  ExprBuilder& builder;
  const Catalog& catalog;
  std::string database;  // Of the names that give none. In a view, it is the view's.
  std::vector<logical::Relation> shared;
  std::vector<std::string> open_views;  // Those being bound, from the outermost.

 private:
  std::deque<std::string> names_;
  size_t query_count_ = 0;
  size_t join_count_ = 0;
  size_t levels_ = 0;
};

// Gives the first columns these names. `owner` is for the message.
void renameColumns(BindContext& context, std::vector<NamedColumn>& columns,
                   std::span<const std::string> names, std::string_view owner);

// Collects the definitions of one Compute.
class Computation {
 public:
  explicit Computation(ExprBuilder& builder) : builder_(builder) {}

  logical::Variable define(Expr value);
  // A variable is its own.
  logical::Variable variableFor(Expr value);
  // Unless nothing was defined.
  void stackOn(logical::Relation& relation) &&;

 private:
  ExprBuilder& builder_;
  logical::Compute compute_;
};

// Unless told otherwise, null sorts as the largest value.
inline logical::OrderKey orderKeyOf(logical::Variable variable, const sql::OrderItem& item) {
  return {variable, item.descending, item.nulls_first.value_or(item.descending)};
}

// Keeps one of each set of equal rows. An array gives a row for each element.
void dropRepeatedRows(ExprBuilder& builder, BoundRows& rows);

}  // namespace gamay

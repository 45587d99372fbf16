// Makes the expressions of one query, and holds their constants.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "expr/aggregate_call.h"
#include "expr/expr.h"
#include "expr/scalar_function.h"
#include "planner/parameter_recipe.h"
#include "planner/query_options.h"
#include "sql/position.h"

namespace gamay {

using Arguments = std::vector<Expr>;

template <typename... Exprs>
Arguments listOf(Exprs... exprs) {
  Arguments list;
  list.reserve(sizeof...(exprs));
  (list.push_back(std::move(exprs)), ...);
  return list;
}

// Whatever it makes from constants alone is a constant too, unless computing it fails: that is
// left to fail when a row needs it.
//
// All that is done with a constant goes through it, and so it can record a ParameterRecipe.
class ExprBuilder {
 public:
  // Bounds a query's expressions once aliases and shorthands such as NULLIF are written out.
  static constexpr size_t kNodesMax = 1'000'000;
  // Of those, the operators, functions and casts, each of which holds vectors while it runs.
  static constexpr size_t kOperationsMax = 50'000;

  ExprBuilder(Dialect dialect, bool null_handling, ParameterRecipe* recipe = nullptr)
      : dialect_(dialect), null_handling_(null_handling), recipe_(recipe) {}

  Dialect dialect() const { return dialect_; }
  bool nullHandling() const { return null_handling_; }
  // A view is bound in its own.
  void setDialect(Dialect dialect, bool null_handling) {
    dialect_ = dialect;
    null_handling_ = null_handling;
  }

  // Errors name the position that was set last.
  void moveTo(sql::Position position) { position_ = position; }
  template <typename... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) const {
    sql::failAt(position_, ErrorCode::kSqlValidation, format, std::forward<Args>(args)...);
  }

  // The id of a new variable.
  uint32_t newVariableId() { return variable_count_++; }
  // The single-stage dialect types arithmetic on a table's rows apart from that on their groups,
  // whose variables are those made between these two calls.
  void beginGroups() { first_group_variable_ = variable_count_; }
  void endGroups() { first_group_variable_ = UINT32_MAX; }
  bool isOfGroups(uint32_t variable_id) const { return variable_id >= first_group_variable_; }

  Expr column(uint32_t index, Type type);
  Expr constant(Value value);
  Expr boolean(bool truth) { return constant(Value::of(TypeId::kBoolean, int64_t{truth ? 1 : 0})); }
  Expr text(std::string_view text) { return constant(Value::of(TypeId::kString, text)); }
  // The `value` that `read` gives for `token`, and would give for another in its place.
  Expr literal(Value value, std::string_view token,
               std::function<std::optional<Value>(std::string_view token)> read);
  // The time of the query: read when first asked for, and the same from then on. `type` is LONG or
  // TIMESTAMP.
  Expr now(Type type);
  // A LONG that differs each time that a query is planned.
  Expr randomSeed();
  // What `change` makes of a constant's exact value, if anything. It must depend on nothing else.
  // Unlike a look at exactValue(), this leaves the plan fit for other values.
  template <typename Change>
  std::optional<Expr> convert(const Expr& from, Change change) {
    const uint32_t index = from.index;
    std::optional<Value> value = change(exactValueAt(index));
    if (!value) noteRead(from);
    if (!value) return std::nullopt;
    if (!varies(from)) return constant(*std::move(value));
    return varying(*std::move(value), [=](auto /*literals*/, std::span<const Value> constants) {
      return change(constants[index]);
    });
  }
  // A literal that is a DOUBLE, but keeps all its digits if it meets an exact type.
  Expr roundedConstant(double rounded, Value exact);

  static bool isConstant(const Expr& expr) { return expr.kind == ExprKind::kParameter; }
  bool isNullConstant(const Expr& expr) const;
  // Of a constant, before any rounding.
  Value exactValue(const Expr& expr) const;
  // As the plan has it. Making a constant invalidates it.
  const Value& valueOf(const Expr& constant) const;
  // Whether any constant came from the clock.
  bool hasReadClock() const { return now_.has_value(); }
  // What a kParameter's index means until finish(). Making a constant invalidates it.
  std::span<const Value> constants() const;

  Expr make(ExprKind kind, Type type, Arguments args);
  Expr negation(Expr condition) {
    return make(ExprKind::kNot, TypeId::kBoolean, listOf(std::move(condition)));
  }
  Expr call(const ScalarFunction& function, Type type, Arguments args);
  // To the overload of `name` whose first argument has the type `overload`, which must exist.
  Expr call(std::string_view name, Type overload, Type type, Arguments args);

  Expr cast(Expr expr, Type type);
  // As a function's argument of the wider `type`: cast only if the physical values must change.
  Expr widen(Expr expr, Type type);
  // Rejects what is not a BOOLEAN. `user` is for the message: "WHERE".
  Expr condition(Expr expr, std::string_view user);
  // Rejects a call whose constant arguments its function cannot use.
  void checkConstants(const Expr& call) const;

  Expr copy(const Expr& expr);
  // Counts a copy that is made elsewhere.
  void countNodes(const Expr& expr);
  bool same(const Expr& a, const Expr& b) const;
  bool same(const AggregateCall& a, const AggregateCall& b) const;

  // Readies `expr` for the plan: copies the constants that it uses to the end of `parameters`, and
  // renumbers them.
  void finish(Expr& expr, std::vector<Value>& parameters);
  // Once the plan is whole.
  void finishRecipe();

 private:
  const Value& exactValueAt(uint32_t index) const;
  bool varies(const Expr& expr) const { return recipe_ != nullptr && recipe_->varies(expr); }
  // Only with a recipe.
  Expr varying(Value value, ParameterRecipe::Compute compute);
  void noteRead(const Expr& constant) const;
  void countNode();
  Expr fold(Expr expr);

  Dialect dialect_;
  bool null_handling_;
  ParameterRecipe* recipe_;  // May be null.
  std::optional<Expr> now_;
  sql::Position position_;
  std::vector<Value> constants_;
  std::map<uint32_t, Value> exact_constants_;
  uint32_t variable_count_ = 0;
  uint32_t first_group_variable_ = UINT32_MAX;
  size_t node_count_ = 0;
  size_t operation_count_ = 0;
};

}  // namespace gamay

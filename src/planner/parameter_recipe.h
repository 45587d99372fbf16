// How to compute a plan's parameters for a query that differs in its literals, or in its time.
//
// It is recorded as a query is planned. A constant *varies* if it is a literal of a WHERE, the
// time, or is computed from such constants; the recipe has a step for each. The planner goes by a
// constant's type and by whether it is null, and says here when it looks at its value too. So if
// the steps give constants that agree in all that, planning again would make the same choices.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/value.h"
#include "expr/expr.h"

namespace gamay {

// Once it is finished, safe to use from any thread. Constants are numbered as ExprBuilder does.
class ParameterRecipe {
 public:
  using Literals = std::span<const std::string_view>;  // As sql::QueryShape lists them.
  // Given the constants before its own. Nothing if the plan does not suit them.
  using Compute = std::function<std::optional<Value>(Literals, std::span<const Value> constants)>;

  // `literals` must last until finish().
  explicit ParameterRecipe(Literals literals)
      : literals_(literals), literal_uses_(literals.size()) {}

  // Recording.

  // Nothing but binding it will look at this token.
  void allowToVary(std::string_view token);
  // Its place among the literals, if it may vary. The caller must then add a step that reads it.
  std::optional<size_t> takeLiteral(std::string_view token);
  void addStep(uint32_t constant, Compute compute);
  // The plan suits only constants with which an evaluator can be made for `call`.
  void addCheck(const Expr& call);
  void addParameter(uint32_t constant) { parameters_.push_back(constant); }
  // Whether some constant in `expr` does.
  bool varies(const Expr& expr) const;
  void noteRead(uint32_t constant);
  // The plan depends on something that no recipe can tell.
  void spoil() { is_spoilt_ = true; }
  // `term_count` is that of the query's expressions.
  void finish(std::span<const Value> constants, size_t term_count);

  // Following.

  bool isSpoilt() const { return is_spoilt_; }
  size_t termCount() const { return term_count_; }
  // Nothing if the plan may not suit these literals, or if planning them would fail.
  std::optional<std::vector<Value>> follow(Literals literals) const;

 private:
  enum class LiteralUse : uint8_t { kFixed, kMayVary, kVaries };

  struct Step {
    uint32_t constant = 0;
    Compute compute;
    bool is_read = false;
  };
  struct FixedLiteral {
    size_t place = 0;
    std::string token;
  };

  std::optional<size_t> findLiteral(std::string_view token) const;
  std::optional<size_t> findStep(uint32_t constant) const;
  bool runSteps(Literals literals, std::vector<Value>& constants) const;

  Literals literals_;
  std::vector<LiteralUse> literal_uses_;
  std::vector<FixedLiteral> fixed_literals_;
  std::vector<Step> steps_;  // By their constants.
  std::vector<Expr> checks_;
  std::vector<Value> constants_;
  std::vector<uint32_t> parameters_;  // The constant that each is.
  size_t term_count_ = 0;
  bool is_spoilt_ = false;
};

}  // namespace gamay

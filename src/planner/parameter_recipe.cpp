#include "planner/parameter_recipe.h"

#include <algorithm>

#include "common/status.h"
#include "expr/evaluator.h"

namespace gamay {
namespace {

// The planner bounds the texts of a query together, so a longer one is left to it.
constexpr size_t kTextBytesMax = size_t{4} << 10U;

bool isAlike(const Value& a, const Value& b) {
  if (a.type() != b.type() || a.isNull() != b.isNull()) return false;
  return a.isNull() || a.type().physical() != Physical::kText ||
         a.as<std::string_view>().size() <= kTextBytesMax;
}

}  // namespace

void ParameterRecipe::allowToVary(std::string_view token) {
  if (const auto place = findLiteral(token)) literal_uses_[*place] = LiteralUse::kMayVary;
}

std::optional<size_t> ParameterRecipe::takeLiteral(std::string_view token) {
  const std::optional<size_t> place = findLiteral(token);
  if (!place || literal_uses_[*place] == LiteralUse::kFixed) return std::nullopt;
  literal_uses_[*place] = LiteralUse::kVaries;
  return place;
}

void ParameterRecipe::addStep(uint32_t constant, Compute compute) {
  steps_.push_back({constant, std::move(compute)});
}

void ParameterRecipe::addCheck(const Expr& call) {
  if (varies(call)) checks_.push_back(call);
}

bool ParameterRecipe::varies(const Expr& expr) const {
  if (expr.kind == ExprKind::kParameter) return findStep(expr.index).has_value();
  return std::ranges::any_of(expr.args, [&](const Expr& argument) { return varies(argument); });
}

void ParameterRecipe::noteRead(uint32_t constant) {
  if (const auto step = findStep(constant)) steps_[*step].is_read = true;
}

void ParameterRecipe::finish(std::span<const Value> constants, size_t term_count) {
  for (size_t place = 0; place < literals_.size(); ++place) {
    if (literal_uses_[place] == LiteralUse::kVaries) continue;
    fixed_literals_.push_back({place, std::string(literals_[place])});
  }
  literals_ = {};
  constants_.assign(constants.begin(), constants.end());
  term_count_ = term_count;
}

std::optional<std::vector<Value>> ParameterRecipe::follow(Literals literals) const {
  for (const auto& [place, token] : fixed_literals_) {
    if (literals[place] != token) return std::nullopt;
  }
  std::vector<Value> constants = constants_;
  const Result<bool> suits = catchFailure([&] { return runSteps(literals, constants); });
  if (!suits.ok() || !*suits) return std::nullopt;
  std::vector<Value> parameters;
  parameters.reserve(parameters_.size());
  for (const uint32_t constant : parameters_) parameters.push_back(constants[constant]);
  return parameters;
}

bool ParameterRecipe::runSteps(Literals literals, std::vector<Value>& constants) const {
  for (const Step& step : steps_) {
    std::optional<Value> value = step.compute(literals, constants);
    Value& recorded = constants[step.constant];
    if (!value || !(step.is_read ? *value == recorded : isAlike(*value, recorded))) return false;
    recorded = *std::move(value);
  }
  for (const Expr& call : checks_) makeEvaluator(call, constants);
  return true;
}

// By its address, so a token of another text, such as a view's, is not found.
std::optional<size_t> ParameterRecipe::findLiteral(std::string_view token) const {
  const auto found = std::ranges::lower_bound(literals_, token.data(), {}, &std::string_view::data);
  if (found == literals_.end() || found->data() != token.data()) return std::nullopt;
  return found - literals_.begin();
}

std::optional<size_t> ParameterRecipe::findStep(uint32_t constant) const {
  const auto found = std::ranges::lower_bound(steps_, constant, {}, &Step::constant);
  if (found == steps_.end() || found->constant != constant) return std::nullopt;
  return found - steps_.begin();
}

}  // namespace gamay

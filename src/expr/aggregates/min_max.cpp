#include <string>

#include "common/ordered_code.h"
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/fold.h"

namespace gamay {
namespace {

enum class End : uint8_t { kLeast, kGreatest };

template <typename T, End kEnd>
class Extreme final : public Accumulator {
 public:
  void grow(size_t group_count) override { states_.resize(group_count); }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    const Vector& values = arguments[0]->flat(scratch_);
    foldValues<T>(states_.data(), groups, values, rows, [&](State& state, T value) {
      if constexpr (std::is_floating_point_v<T>) {
        // One comparison settles all but NaNs and new extremes.
        if ((kEnd == End::kLeast ? value >= state.best : value <= state.best) && state.seen)
            [[likely]] {
          return;
        }
      }
      const bool beats = kEnd == End::kLeast ? sortsBefore<T>(value, state.best)
                                             : sortsBefore<T>(state.best, value);
      if (state.seen && !beats) return;
      if constexpr (kIsText) text_bytes_ += value.size() - state.best.size();
      state.best = value;
      state.seen = true;
    });
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    add(states, groups, rows);
  }

  Columns viewAsStates(Columns arguments, size_t /*rows*/) override { return arguments; }

  void writeStates(Selection groups, std::span<Vector> states) override {
    writeResults(groups, states[0]);
  }

  void writeResults(Selection groups, Vector& results) override {
    for (size_t i = 0; i < groups.size; ++i) {
      const State& state = states_[groups[i]];
      results.push(T(state.best));
      if (!state.seen) results.markLastNull();
    }
  }

  size_t memoryBytes() const override { return states_.capacity() * sizeof(State) + text_bytes_; }

 private:
  static constexpr bool kIsText = std::is_same_v<T, std::string_view>;

  struct State {
    std::conditional_t<kIsText, std::string, T> best{};
    bool seen = false;
  };

  std::vector<State> states_;
  size_t text_bytes_ = 0;
  Vector scratch_;
};

template <End kEnd>
AggregateForm extremeOf(Type type, const Value& in_place_of_null) {
  return {.argument_types = {type},
          .state_types = {type},
          .result_types = {type},
          .make_accumulator =
              [=](Type) {
                return withPhysicalType(type.physical(),
                                        []<typename T>() -> std::unique_ptr<Accumulator> {
                                          return std::make_unique<Extreme<T, kEnd>>();
                                        });
              },
          .in_place_of_null = std::move(in_place_of_null),
          .state_key = (kEnd == End::kLeast ? "least " : "greatest ") + type.name()};
}

template <End kEnd>
AggregateForm resolveExtreme(const AggregateCall& call) {
  const Type type = call.arguments[0].type.element();
  if (!countsAsNumber(type)) return extremeOf<kEnd>(type, {});
  AggregateForm form =
      extremeOf<kEnd>(type, doubleValue(kEnd == End::kLeast ? kInfinity : -kInfinity));
  form.single_stage_type = TypeId::kDouble;
  return form;
}

template <End kEnd>
AggregateForm resolveLong(const AggregateCall& call) {
  numberArgument(call, 0);
  const int64_t none = kEnd == End::kLeast ? INT64_MAX : INT64_MIN;
  return extremeOf<kEnd>(TypeId::kLong, Value::of(TypeId::kLong, none));
}

template <End kEnd>
AggregateForm resolveString(const AggregateCall& call) {
  if (!isText(call.arguments[0].type.element())) rejectArgument(call, 0);
  return extremeOf<kEnd>(TypeId::kString, {});
}

// False sorts before true, so AND is the least and OR the greatest.
template <End kEnd>
AggregateForm resolveBoolean(const AggregateCall& call) {
  if (call.arguments[0].type.element() != TypeId::kBoolean) rejectArgument(call, 0);
  return extremeOf<kEnd>(TypeId::kBoolean,
                         Value::of(TypeId::kBoolean, int64_t{kEnd == End::kLeast ? 1 : 0}));
}

AggregateForm resolveAnyValue(const AggregateCall& call) {
  return extremeOf<End::kLeast>(call.arguments[0].type.element(), {});
}

}  // namespace

void registerMinAndMax(std::vector<AggregateFunction>& functions) {
  const auto define = [&](std::string_view name, std::string_view usage, std::string_view summary,
                          FunctionExample example, auto* resolve) {
    functions.push_back({.name = name,
                         .usage = usage,
                         .summary = summary,
                         .example = example,
                         .with_distinct = name,
                         .resolve = resolve});
  };
  using enum End;
  define("min", "min(x)", "The least value.", {"min(x)", "2"}, &resolveExtreme<kLeast>);
  define("max", "max(x)", "The greatest value.", {"max(x)", "8"}, &resolveExtreme<kGreatest>);
  define("minlong", "minLong(x)", "The least value, as a LONG in every dialect.",
         {"minLong(x)", "2"}, &resolveLong<kLeast>);
  define("maxlong", "maxLong(x)", "The greatest value, as a LONG in every dialect.",
         {"maxLong(x)", "8"}, &resolveLong<kGreatest>);
  define("minstring", "minString(text)", "The least text.", {"minString(s)", "a"},
         &resolveString<kLeast>);
  define("maxstring", "maxString(text)", "The greatest text.", {"maxString(s)", "c"},
         &resolveString<kGreatest>);
  define("booland", "boolAnd(condition)", "Whether all values are true.",
         {"boolAnd(x > 2)", "false"}, &resolveBoolean<kLeast>);
  define("boolor", "boolOr(condition)", "Whether any value is true.", {"boolOr(x > 2)", "true"},
         &resolveBoolean<kGreatest>);
  define("anyvalue", "anyValue(x)", "One of the values.", {"anyValue(s) FILTER (WHERE t = 2)", "b"},
         &resolveAnyValue);
}

}  // namespace gamay

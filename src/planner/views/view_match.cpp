#include "planner/views/view_match.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"
#include "planner/views/implication.h"
#include "planner/views/time_grain.h"
#include "planner/virtual_columns.h"

namespace gamay::logical {
namespace {

// Whether repeating a row changes nothing.
bool ignoresRepeats(const AggregateCall& call, std::string_view state_key) {
  const std::string_view name = call.function->name;
  return state_key.starts_with("least ") || state_key.starts_with("greatest ") ||
         state_key.starts_with("set ") || name == "minmaxrange" || name == "distinctcounthll" ||
         name == "distinctcounthllplus";
}

// Methods that give a bool, or an optional, fail where the view does not do.
class Matcher {
 public:
  Matcher(const ViewShape& view, const BlockDemand& demand, ExprBuilder& builder,
          std::string* reason)
      : view_(view),
        demand_(demand),
        block_(demand.block),
        builder_(builder),
        reason_(reason),
        is_paired_(block_.sources.size()),
        is_met_(block_.conditions.size()) {}

  std::optional<ViewMatch> run(size_t fact) && {
    if (view_.isAggregated() && !demand_.is_aggregated) {
      refuse("it is aggregated, and the query reads rows");
      return std::nullopt;
    }
    if (!pairSources(fact) || !checkConditions() || !addOtherSources()) return std::nullopt;
    for (size_t source = 0; source < view_.sources.size(); ++source) {
      if (((must_be_present_ >> source) & 1) != 0) {
        match_.conditions.push_back(read(view_.sources[source].presence_key));
      }
    }
    for (size_t i = 0; i < block_.conditions.size(); ++i) {
      if (!is_met_[i] && !translateInto(match_.conditions, block_.conditions[i]))
        return std::nullopt;
    }
    const auto add_key = [&](const Expr& key) { return translateInto(match_.keys, key); };
    const auto add_call = [&](const AggregateCall& call) { return addCall(call); };
    if (!std::ranges::all_of(demand_.keys, add_key) ||
        !std::ranges::all_of(demand_.calls, add_call)) {
      return std::nullopt;
    }
    return std::move(match_);
  }

 private:
  template <typename... Args>
  bool refuse(fmt::format_string<Args...> format, Args&&... args) {
    if (reason_ != nullptr) *reason_ = fmt::format(format, std::forward<Args>(args)...);
    return false;
  }

  // Pairing the view's tables with the query's.

  bool pairSources(size_t fact) {
    if (!pairColumns(0, *block_.sources[fact].scan)) return false;
    is_paired_[fact] = true;
    for (size_t own = 1; own < view_.sources.size(); ++own) {
      bool is_found = false;
      for (size_t other = 0; other < block_.sources.size() && !is_found; ++other) {
        is_found = tryToPair(own, other);
      }
      if (is_found) continue;
      match_.needed.bits.set(ViewFacts::matchesAtMostOnce(own));
      if (!view_.sources[own].is_optional) match_.needed.bits.set(ViewFacts::alwaysMatches(own));
    }
    return true;
  }

  bool tryToPair(size_t own, size_t other) {
    const ViewShape::Source& source = view_.sources[own];
    const JoinBlock::Source& candidate = block_.sources[other];
    if (is_paired_[other] || candidate.scan->table->name != source.table->name) return false;
    const size_t column_count = columns_.size();
    const ViewFacts needed = match_.needed;
    const std::vector<Expr>& conditions = candidate.is_optional ? candidate.on : block_.conditions;
    const auto is_in_query = [&](const Expr& a) {
      return std::ranges::any_of(conditions, [&](const Expr& b) { return areSame(a, b, false); });
    };
    const auto is_in_view = [&](const Expr& b) {
      return std::ranges::any_of(source.on, [&](const Expr& a) { return areSame(a, b, false); });
    };
    if (!pairColumns(own, *candidate.scan) || !std::ranges::all_of(source.on, is_in_query) ||
        !std::ranges::all_of(candidate.on, is_in_view)) {
      columns_.resize(column_count);
      match_.needed = needed;
      return false;
    }
    is_paired_[other] = true;
    if (candidate.is_optional) {
      if (!source.is_optional) match_.needed.bits.set(ViewFacts::alwaysMatches(own));
      return true;
    }
    if (source.is_optional) must_be_present_ |= uint64_t{1} << own;
    for (size_t i = 0; i < conditions.size(); ++i)
      is_met_[i] = is_met_[i] || is_in_view(conditions[i]);
    return true;
  }

  bool pairColumns(size_t source, const Scan& scan) {
    for (const Scan::Column& read : scan.columns) {
      const CatalogColumn& wanted = columnAt(*scan.table, read.position);
      std::optional<uint32_t> found;
      for (uint32_t i = 0; i < view_.columns.size(); ++i) {
        if (view_.columns[i].source != source || view_.describe(i).id != wanted.id) continue;
        if (!found || view_.columns[i].reads_nulls == read.reads_nulls) found = i;
      }
      if (!found) return refuse("it lacks {}", wanted.name);
      // Dialects differ in what they make of a null.
      if (view_.columns[*found].reads_nulls != read.reads_nulls)
        match_.needed.bits.set(ViewFacts::hasNoNulls(*found));
      columns_.push_back({read.variable.id, *found});
    }
    return true;
  }

  std::optional<uint32_t> columnOf(uint32_t variable) const {
    const auto* found = std::ranges::find(columns_, variable, &PairedColumn::variable);
    return found != columns_.end() ? std::optional(found->column) : std::nullopt;
  }

  // With `given_joins`, it may take the view's inner joins to hold.
  bool areSame(const Expr& own, const Expr& other, bool given_joins = true) const {
    if (own.kind != other.kind || own.type != other.type || own.function != other.function ||
        own.args.size() != other.args.size()) {
      return false;
    }
    if (ExprBuilder::isConstant(own)) return view_.constants[own.index] == builder_.valueOf(other);
    if (isVariable(own)) {
      const std::optional<uint32_t> column = columnOf(other.index);
      return column && (given_joins ? view_.columns[*column].first_equal ==
                                          view_.columns[own.index].first_equal
                                    : *column == own.index);
    }
    if (own.kind == ExprKind::kAnyElement) {
      return areSame(own.args[0], other.args[0], given_joins) &&
             areSameOnElement(own.args[1], other.args[1]);
    }
    const auto same = [&](const Expr& a, const Expr& b) { return areSame(a, b, given_joins); };
    return std::ranges::equal(own.args, other.args, same) ||
           (isCallOf(own, "equals") && same(own.args[0], other.args[1]) &&
            same(own.args[1], other.args[0]));
  }

  bool areSameOnElement(const Expr& own, const Expr& other) const {
    if (ExprBuilder::isConstant(own)) return areSame(own, other);
    return own.kind == other.kind && own.type == other.type && own.function == other.function &&
           std::ranges::equal(own.args, other.args,
                              [&](const Expr& a, const Expr& b) { return areSameOnElement(a, b); });
  }

  bool checkConditions() {
    const auto are_same = [&](const Expr& a, const Expr& b) { return areSame(a, b); };
    const auto in_view = [&](const Expr& x) -> const Value& { return view_.constants[x.index]; };
    const auto in_query = [&](const Expr& x) -> const Value& { return builder_.valueOf(x); };
    for (const Expr& own : view_.conditions) {
      const auto same =
          std::ranges::find_if(block_.conditions, [&](const Expr& x) { return areSame(own, x); });
      if (same != block_.conditions.end()) {
        is_met_[same - block_.conditions.begin()] = true;
      } else if (!implies(block_.conditions, own, {are_same, in_view, in_query})) {
        return refuse("its WHERE may drop rows that the query needs");
      }
    }
    return true;
  }

  bool addOtherSources() {
    match_.stored.resize(view_.stored.size());
    for (size_t i = 0; i < block_.sources.size(); ++i) {
      if (is_paired_[i]) continue;
      const JoinBlock::Source& source = block_.sources[i];
      JoinBlock::Source& added = match_.other_sources.emplace_back(source.scan, source.is_optional);
      for (const Expr& condition : source.on) {
        // It would come before filters that now guard it.
        if (canFail(condition, &builder_))
          return refuse("the ON of {} may fail", source.scan->table->name);
        if (!translateInto(added.on, condition)) return false;
      }
    }
    return true;
  }

  // Computing the query's expressions from what is stored.

  Variable variableFor(uint32_t stored) {
    std::optional<Variable>& variable = match_.stored[stored];
    if (!variable) variable = newVariable(builder_, view_.stored[stored].type);
    return *variable;
  }
  Expr read(uint32_t stored) { return variableFor(stored).read(); }

  bool translateInto(std::vector<Expr>& list, const Expr& expr) {
    std::optional<Expr> translated = translate(expr);
    if (!translated) return false;
    list.push_back(*std::move(translated));
    return true;
  }

  std::optional<Expr> translate(const Expr& expr) {
    if (ExprBuilder::isConstant(expr)) return expr;
    for (uint32_t key = 0; key < view_.keys.size(); ++key) {
      if (areSame(view_.keys[key], expr)) return read(key);
    }
    if (isVariable(expr)) {
      const std::optional<uint32_t> column = columnOf(expr.index);
      if (!column) return expr;
      refuse("it does not keep {}{}", view_.describe(*column).name,
             view_.isAggregated() ? " as a key" : "");
      return std::nullopt;
    }
    Expr translated = expr;
    for (Expr& argument : argumentsOverInput(translated)) {
      std::optional<Expr> own = translate(argument);
      if (!own) return fromBuckets(expr);
      argument = *std::move(own);
    }
    return translated;
  }

  std::optional<Expr> fromBuckets(const Expr& expr) {
    const auto in_view = [&](const Expr& x) -> const Value& { return view_.constants[x.index]; };
    const auto in_query = [&](const Expr& x) -> const Value& { return builder_.valueOf(x); };
    for (uint32_t key = 0; key < view_.keys.size(); ++key) {
      const std::optional<TimeGrain> fine = TimeGrain::of(view_.keys[key], in_view);
      if (!fine || fine->scale == 0) continue;
      if (areSame(*fine->subject, expr.args[0])) {
        if (std::optional<Expr> comparison = compareBuckets(expr, *fine, key)) return comparison;
      }
      const std::optional<TimeGrain> coarse = TimeGrain::of(expr, in_query);
      if (!coarse || !fine->refines(*coarse) || !areSame(*fine->subject, *coarse->subject))
        continue;
      Expr translated = expr;
      Expr start = read(key);
      if (fine->scale != 1) {
        start = builder_.call(
            "times", TypeId::kLong, TypeId::kLong,
            listOf(std::move(start), builder_.constant(Value::of(TypeId::kLong, fine->scale))));
      }
      translated.args[coarse->subject - expr.args.data()] =
          expr.kind == ExprKind::kCast ? builder_.cast(std::move(start), TypeId::kTimestamp)
                                       : std::move(start);
      return translated;
    }
    return std::nullopt;
  }

  // For a comparison that cuts no bucket in two.
  std::optional<Expr> compareBuckets(const Expr& call, const TimeGrain& grain, uint32_t key) {
    const auto compare = [&](std::string_view function, const Expr& limit,
                             int64_t past) -> std::optional<Expr> {
      if (!ExprBuilder::isConstant(limit)) return std::nullopt;
      const TimeGrain edges{.unit = grain.unit, .width = grain.width, .scale = grain.scale};
      std::optional<Expr> edge =
          builder_.convert(limit, [=](const Value& time) -> std::optional<Value> {
            const auto value = time.as<int64_t>() < INT64_MAX
                                   ? edges.valueFrom(time.as<int64_t>() + past)
                                   : std::nullopt;
            return value ? std::optional(Value::of(TypeId::kLong, *value)) : std::nullopt;
          });
      if (!edge) return std::nullopt;
      return builder_.call(function, TypeId::kLong, TypeId::kBoolean,
                           listOf(read(key), *std::move(edge)));
    };
    if (isCallOf(call, "greaterthanorequal")) return compare("greaterthanorequal", call.args[1], 0);
    if (isCallOf(call, "greaterthan")) return compare("greaterthanorequal", call.args[1], 1);
    if (isCallOf(call, "lessthan")) return compare("lessthan", call.args[1], 0);
    if (isCallOf(call, "lessthanorequal")) return compare("lessthan", call.args[1], 1);
    if (!isCallOf(call, "between")) return std::nullopt;
    std::optional<Expr> from = compare("greaterthanorequal", call.args[1], 0);
    std::optional<Expr> to = compare("lessthan", call.args[2], 1);
    if (!from || !to) return std::nullopt;
    return allOf(builder_, listOf(*std::move(from), *std::move(to)));
  }

  // Aggregates.

  bool addCall(const AggregateCall& call) {
    if (!view_.isAggregated()) return addCallOnKeys(call);
    const std::string state_key = stateKeyOf(call);
    const auto same = [&](const Expr& a, const Expr& b) { return areSame(a, b); };
    for (const ViewShape::Call& own : view_.calls) {
      if (own.state_key != state_key ||
          !std::ranges::equal(own.call.arguments, call.arguments, same))
        continue;
      if (own.call.filter && call.filter && areSame(*own.call.filter, *call.filter))
        return addMerge(call, own, {});
      if (!own.call.filter && addMerge(call, own, call.filter)) return true;
    }
    if (state_key == "count" && !call.arguments.empty() && !call.arguments[0].type.is_array &&
        !call.filter) {
      Expr is_null = builder_.make(ExprKind::kIsNull, TypeId::kBoolean, listOf(call.arguments[0]));
      if (addMerge(call, view_.calls[0], builder_.negation(std::move(is_null)))) return true;
    }
    return (ignoresRepeats(call, state_key) && addCallOnKeys(call)) ||
           refuse("{} does not follow from its aggregates", call.function->name);
  }

  bool addMerge(AggregateCall call, const ViewShape::Call& own, const std::optional<Expr>& filter) {
    call.filter = filter ? translate(*filter) : std::nullopt;
    if (filter && !call.filter) return false;
    for (Expr& argument : call.arguments) argument = {.type = argument.type};
    ViewMatch::Call& added = match_.calls.emplace_back(std::move(call));
    for (uint32_t i = 0; i < own.state_count; ++i)
      added.states.push_back(variableFor(own.first_state + i));
    return true;
  }

  bool addCallOnKeys(AggregateCall call) {
    for (const Expr& argument : std::exchange(call.arguments, {})) {
      if (!translateInto(call.arguments, argument)) return false;
    }
    if (call.filter) {
      call.filter = translate(*call.filter);
      if (!call.filter) return false;
    }
    match_.calls.push_back({std::move(call)});
    return true;
  }

  struct PairedColumn {
    uint32_t variable = 0;
    uint32_t column = 0;
  };

  const ViewShape& view_;
  const BlockDemand& demand_;
  const JoinBlock& block_;
  ExprBuilder& builder_;
  std::string* const reason_;

  absl::InlinedVector<PairedColumn, 16> columns_;
  absl::InlinedVector<bool, 16> is_paired_;  // For each of the block's sources.
  absl::InlinedVector<bool, 16> is_met_;     // For each of its conditions: by all the view's rows.
  uint64_t must_be_present_ = 0;             // The view's optional sources that the query requires.
  ViewMatch match_;
};

}  // namespace

std::optional<ViewMatch> matchView(const ViewShape& view, const BlockDemand& demand, size_t fact,
                                   ExprBuilder& builder, std::string* reason) {
  return Matcher(view, demand, builder, reason).run(fact);
}

}  // namespace gamay::logical

#include "ingest/step_planner.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/evaluator.h"
#include "expr/expr_columns.h"

namespace gamay {
namespace {

// Adds, for each use of input `column`, the number type that every row casts it to, or else STRING.
void collectCasts(const Expr& expr, uint32_t column, Type cast, std::vector<Type>& casts,
                  bool may_be_skipped = false) {
  if (expr.kind == ExprKind::kColumn && expr.index == column) {
    casts.push_back(may_be_skipped ? Type(TypeId::kString) : cast);
  }
  const bool branches = expr.kind == ExprKind::kCase || expr.kind == ExprKind::kCoalesce ||
                        expr.kind == ExprKind::kAnd || expr.kind == ExprKind::kOr;
  const bool is_to_number =
      expr.kind == ExprKind::kCast && (expr.type == TypeId::kLong || expr.type == TypeId::kDouble ||
                                       expr.type == TypeId::kTimestamp);
  for (const Expr& argument : argumentsOverInput(expr)) {
    collectCasts(argument, column, is_to_number ? expr.type : TypeId::kString, casts,
                 may_be_skipped);
    may_be_skipped |= branches;
  }
}

template <typename Work>
auto underKey(const std::string& key, Work work) {
  auto result = catchFailure(work);
  if (result.ok()) return *std::move(result);
  fail(ErrorCode::kInvalidArgument, "{}: {}", key, result.status().message());
}

std::string folded(std::string_view name) { return absl::AsciiStrToLower(name); }

// Steps that may read one another's results, whatever their order in the config.
class Group {
 public:
  enum class State : uint8_t { kWaiting, kBegun, kPlanned };
  struct Member {
    const TransformConfig* config;
    State state = State::kWaiting;
  };

  Group(std::span<const TransformConfig> configs, bool replaces) : replaces_(replaces) {
    for (const TransformConfig& config : configs) {
      if (members_.emplace(folded(config.column), Member{&config}).second) continue;
      fail(ErrorCode::kInvalidArgument, "{}: {} has two transforms; keep one", config.key,
           quoteForMessage(config.column));
    }
  }

  // Whether a result takes the place of the source's value, which the step may then read.
  bool replaces() const { return replaces_; }
  Member* find(std::string_view name) {
    const auto found = members_.find(folded(name));
    return found == members_.end() ? nullptr : &found->second;
  }

 private:
  bool replaces_;
  std::map<std::string, Member> members_;
};

class Planner {
 public:
  Planner(std::span<const Field> columns, const Steps& steps) : columns_(columns), steps_(steps) {
    const std::set<std::string> replaced = replacedColumns();
    for (const Field& column : columns) {
      const size_t field = addField(column, Typing::kFixed);
      if (replaced.contains(folded(column.name))) continue;
      plan_.read.push_back(field);
      visible_.emplace(folded(column.name), field);
    }
  }

  TransformPlan plan() && {
    for (const auto& configs : steps_.enrichers) {
      Group enricher(configs, /*replaces=*/true);
      for (const TransformConfig& config : configs) addInOrder(enricher, config.column);
    }
    Group transforms(steps_.transforms, /*replaces=*/false);
    // It comes as early as it can, so that a row which it drops can fail in no other step.
    if (steps_.filter) addFilter(*steps_.filter, transforms);
    for (const TransformConfig& config : steps_.transforms) addInOrder(transforms, config.column);
    chooseColumns();
    if (steps_.time_column) chooseTimeStep(*steps_.time_column);
    if (plan_.read.empty()) plan_.read.push_back(0);  // A source counts its rows in a column.

    inferTypes();
    for (const size_t field : plan_.read) chooseSourceType(field);
    inferTypes();
    for (size_t step = 0; step < plan_.transforms.size(); ++step) finish(step);
    for (const Aggregation& aggregation : steps_.aggregations) {
      checkInputType(aggregation, plan_.fields[plan_.columns[aggregation.column]].type);
    }
    return std::move(plan_);
  }

 private:
  enum class Typing : uint8_t { kFixed, kByUses, kByStep };

  // Those whose own field is of no use, since a step gives them a new one.
  std::set<std::string> replacedColumns() const {
    std::set<std::string> names;
    for (const Aggregation& aggregation : steps_.aggregations) {
      if (aggregation.input) names.insert(folded(aggregation.input->column));
    }
    for (const TransformConfig& config : steps_.transforms) names.erase(folded(config.column));
    for (const auto& configs : steps_.enrichers) {
      for (const TransformConfig& config : configs) names.insert(folded(config.column));
    }
    return names;
  }

  size_t addField(Field field, Typing typing) {
    plan_.fields.push_back(std::move(field));
    typings_.push_back(typing);
    return plan_.fields.size() - 1;
  }

  void retype(size_t field, Type type) {
    plan_.fields[field] = sourceField(plan_.fields[field].name, type);
  }

  size_t fieldFor(const RowField& mention) {
    const auto [entry, is_new] = visible_.try_emplace(folded(mention.name), plan_.fields.size());
    const size_t field = entry->second;
    if (is_new) {
      plan_.read.push_back(addField(sourceField(mention.name, mention.type), Typing::kByUses));
    } else if (typings_[field] == Typing::kByUses && plan_.fields[field].type == TypeId::kString) {
      retype(field, mention.type);
    }
    return field;
  }

  size_t addReplacement(const std::string& name) {
    const auto column = std::ranges::find_if(
        columns_, [&](const Field& each) { return folded(each.name) == folded(name); });
    return visible_[folded(name)] =
               column != columns_.end()
                   ? addField(*column, Typing::kFixed)
                   : addField(sourceField(name, TypeId::kString), Typing::kByStep);
  }

  std::vector<size_t> inputsOf(const TransformConfig& config, Group* group = nullptr) {
    std::vector<size_t> inputs;
    for (const RowField& mention : fieldsMentionedBy(config)) {
      const Group::Member* member = group == nullptr ? nullptr : group->find(mention.name);
      if (member != nullptr && !(member->config == &config && group->replaces())) {
        addInOrder(*group, mention.name);
      }
      const size_t input = fieldFor(mention);
      if (std::ranges::count(inputs, input) == 0) inputs.push_back(input);
    }
    return inputs;
  }

  size_t addStep(const TransformConfig& config, std::vector<size_t> inputs, size_t output) {
    plan_.transforms.push_back({config.function, output, std::move(inputs)});
    keys_.push_back(config.key);
    return plan_.transforms.size() - 1;
  }

  void addInOrder(Group& group, std::string_view name) {
    Group::Member& member = *group.find(name);
    const TransformConfig& config = *member.config;
    if (member.state == Group::State::kPlanned) return;
    if (std::exchange(member.state, Group::State::kBegun) == Group::State::kBegun) {
      fail(ErrorCode::kInvalidArgument,
           "{}: {} is computed from itself; give the result a column of its own", config.key,
           quoteForMessage(config.column));
    }
    std::vector<size_t> inputs = inputsOf(config, &group);
    const size_t output = group.replaces() ? addReplacement(config.column)
                                           : fieldFor({config.column, TypeId::kString});
    if (typings_[output] == Typing::kByUses) typings_[output] = Typing::kByStep;
    addStep(config, std::move(inputs), output);
    member.state = Group::State::kPlanned;
  }

  void addFilter(const TransformConfig& filter, Group& transforms) {
    std::vector<size_t> inputs = inputsOf(filter, &transforms);
    const size_t verdict = addField(sourceField(filter.column, TypeId::kBoolean), Typing::kFixed);
    plan_.filter = addStep(filter, std::move(inputs), verdict);
  }

  void chooseColumns() {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const auto found = visible_.find(folded(columns_[i].name));
      const bool is_replaced = found != visible_.end() && found->second >= columns_.size();
      plan_.columns.push_back(is_replaced ? found->second : i);
    }
    for (const Aggregation& aggregation : steps_.aggregations) {
      if (!aggregation.input) continue;
      std::vector<size_t> inputs = inputsOf(*aggregation.input);
      size_t& field = plan_.columns[aggregation.column];
      if (aggregation.sketch) {
        field = inputs.front();
        continue;
      }
      field = addField(columns_[aggregation.column], Typing::kFixed);
      addStep(*aggregation.input, std::move(inputs), field);
    }
  }

  bool isReadUpToFilter(size_t field) const {
    const auto reads = [&](const Transform& step) {
      return std::ranges::count(step.inputs, field) > 0;
    };
    return plan_.filter &&
           std::ranges::any_of(std::span(plan_.transforms).first(*plan_.filter + 1), reads);
  }

  // A filter must see a time that is missing or implausible as it came, so as to drop it.
  void chooseTimeStep(size_t column) {
    size_t& field = plan_.columns[column];
    for (size_t step = 0; step < plan_.transforms.size(); ++step) {
      if (plan_.transforms[step].output == field) plan_.time_step = step;
    }
    if (!isReadUpToFilter(field) && (plan_.time_step || !steps_.follows_flattening)) return;
    const std::string& name = columns_[column].name;
    const size_t input = std::exchange(field, addField(columns_[column], Typing::kFixed));
    plan_.time_step = addStep({name, quoteIdentifier(name), "timeColumnName"}, {input}, field);
  }

  RowExpression bind(size_t step) {
    Transform& transform = plan_.transforms[step];
    transform.signature.clear();
    for (const size_t input : transform.inputs) {
      const Field& field = plan_.fields[input];
      const bool is_untyped = typings_[input] != Typing::kFixed || steps_.precedes_flattening;
      transform.signature.push_back({field.name, field.type, is_untyped});
    }
    return underKey(keys_[step], [&] {
      RowExpression bound = bindRowExpression(transform.function, transform.signature);
      makeEvaluator(bound.expr, bound.parameters);  // It checks the constants.
      return bound;
    });
  }

  void inferTypes() {
    for (size_t step = 0; step < plan_.transforms.size(); ++step) {
      const Transform& transform = plan_.transforms[step];
      if (typings_[transform.output] != Typing::kByStep ||
          plan_.findTransformOf(transform.output) != &transform) {
        continue;
      }
      const Type type = bind(step).expr.type;
      if (type.id != TypeId::kUnknown) retype(transform.output, type);
    }
  }

  // This spares a source's values the detour through text.
  void chooseSourceType(size_t field) {
    if (typings_[field] != Typing::kByUses || plan_.fields[field].type != TypeId::kString) return;
    std::vector<Type> wanted;
    Transform* copier = nullptr;
    for (size_t step = 0; step < plan_.transforms.size(); ++step) {
      Transform& transform = plan_.transforms[step];
      const auto input = std::ranges::find(transform.inputs, field);
      if (input == transform.inputs.end()) continue;
      const RowExpression bound = bind(step);
      if (bound.expr.kind == ExprKind::kColumn && typings_[transform.output] == Typing::kFixed) {
        copier = &transform;
        wanted.push_back(plan_.fields[transform.output].type);
      } else {
        collectCasts(bound.expr, static_cast<uint32_t>(input - transform.inputs.begin()),
                     TypeId::kString, wanted);
      }
    }
    if (wanted.empty() || std::ranges::count(wanted, wanted[0]) != std::ssize(wanted)) return;
    if (wanted.size() > 1 || copier == nullptr) return retype(field, wanted[0]);
    std::string name = plan_.fields[field].name;
    plan_.fields[field] = plan_.fields[copier->output];
    plan_.fields[field].name = std::move(name);
    copier->is_copy = true;
  }

  void finish(size_t step) {
    const RowExpression bound = bind(step);
    Transform& transform = plan_.transforms[step];
    const Field& field = plan_.fields[transform.output];
    const Type type = bound.expr.type;
    if (step == plan_.filter && type != TypeId::kBoolean) {
      fail(ErrorCode::kInvalidArgument, "{}: it gives {}; write a condition, such as x > 0",
           keys_[step], type.name());
    }
    const bool takes_arrays =
        field.type.is_array || (steps_.precedes_flattening && field.type == TypeId::kString);
    if ((type.is_array && !takes_arrays) ||
        (type != TypeId::kUnknown && !canCast(type.element(), field.type.element()))) {
      fail(ErrorCode::kInvalidArgument, "{}: it gives {}, which the {} column {} cannot hold",
           keys_[step], type.name(), field.type.name(), quoteForMessage(field.name));
    }
    const auto is_stored = [&](size_t each) { return each < columns_.size(); };
    transform.can_run_later = !bound.reads_clock && is_stored(transform.output) &&
                              std::ranges::all_of(transform.inputs, is_stored);
  }

  const std::span<const Field> columns_;
  const Steps& steps_;
  TransformPlan plan_;
  std::vector<Typing> typings_;            // By field.
  std::vector<std::string> keys_;          // By step.
  std::map<std::string, size_t> visible_;  // The field that a name stands for in the next step.
};

}  // namespace

TransformPlan planSteps(std::span<const Field> columns, const Steps& steps) {
  return Planner(columns, steps).plan();
}

std::vector<RowField> fieldsMentionedBy(const TransformConfig& step) {
  return underKey(step.key, [&] { return fieldsMentionedIn(step.function); });
}

Field sourceField(std::string name, Type type) {
  Field field{.name = std::move(name), .type = type};
  withPhysicalType(type.physical(),
                   [&]<typename T>() { field.default_value = Value::of(type.element(), T{}); });
  return field;
}

}  // namespace gamay

#include "ingest/transform_plan.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <map>

#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/evaluator.h"
#include "expr/expr_columns.h"
#include "ingest/messages/message_parser.h"

namespace gamay {
namespace {

Field sourceField(std::string name, Type type) {
  Field field{.name = std::move(name), .type = type};
  withPhysicalType(type.physical(),
                   [&]<typename T>() { field.default_value = Value::of(type.element(), T{}); });
  return field;
}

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

class Planner {
 public:
  Planner(const Schema& schema, const TableConfig& config)
      : schema_(schema), plan_{.fields = schema.fields} {
    for (const TransformConfig& transform : config.transforms) {
      const std::optional<size_t> position = schema.find(transform.column);
      if (!position) {
        fail(ErrorCode::kInvalidArgument, "{}: the schema {} has no column {}; add it there first",
             transform.key, schema.name, quoteForMessage(transform.column));
      }
      if (!configs_.emplace(*position, transform).second) {
        fail(ErrorCode::kInvalidArgument, "{}: {} has two transforms; keep one", transform.key,
             quoteForMessage(transform.column));
      }
    }
    for (size_t i = 0; i < schema.fields.size(); ++i) {
      const Field& field = schema.fields[i];
      if (field.transform.empty()) continue;
      configs_.try_emplace(i, TransformConfig{field.name, field.transform,
                                              "the transformFunction of " + field.name});
    }
  }

  TransformPlan plan() && {
    for (const auto& [output, config] : configs_) addInOrder(output);
    for (size_t i = schema_.fields.size(); i < plan_.fields.size(); ++i) readAsNumberIfCast(i);
    for (Transform& transform : plan_.transforms) finish(transform);
    return std::move(plan_);
  }

 private:
  template <typename Work>
  auto underKeyOf(size_t output, Work work) const {
    auto result = catchFailure(work);
    if (result.ok()) return *std::move(result);
    fail(ErrorCode::kInvalidArgument, "{}: {}", configs_.at(output).key, result.status().message());
  }

  size_t positionOf(const RowField& mention) {
    const auto found = std::ranges::find_if(plan_.fields, [&](const Field& field) {
      return absl::EqualsIgnoreCase(field.name, mention.name);
    });
    const auto position = static_cast<size_t>(found - plan_.fields.begin());
    if (found == plan_.fields.end()) {
      plan_.fields.push_back(sourceField(mention.name, mention.type));
    } else if (position >= schema_.fields.size() && found->type == TypeId::kString) {
      *found = sourceField(found->name, mention.type);
    }
    return position;
  }

  void addInOrder(size_t output) {
    if (plan_.findTransformOf(output) != nullptr) return;
    const TransformConfig& config = configs_.at(output);
    if (std::ranges::count(unfinished_, output) > 0) {
      fail(ErrorCode::kInvalidArgument,
           "{}: {} is computed from itself; give the result a column of its own", config.key,
           quoteForMessage(config.column));
    }
    unfinished_.push_back(output);
    Transform transform{.function = config.function, .output = output};
    for (const RowField& mention :
         underKeyOf(output, [&] { return fieldsMentionedIn(config.function); })) {
      const size_t input = positionOf(mention);
      if (configs_.contains(input)) addInOrder(input);
      if (std::ranges::count(transform.inputs, input) == 0) transform.inputs.push_back(input);
    }
    unfinished_.pop_back();
    plan_.transforms.push_back(std::move(transform));
  }

  RowExpression bind(Transform& transform) const {
    transform.signature.clear();
    for (const size_t input : transform.inputs) {
      const Field& field = plan_.fields[input];
      transform.signature.push_back({field.name, field.type, input >= schema_.fields.size()});
    }
    return underKeyOf(transform.output, [&] {
      RowExpression bound = bindRowExpression(transform.function, transform.signature);
      makeEvaluator(bound.expr, bound.parameters);  // It checks the constants.
      return bound;
    });
  }

  // This spares a source's numbers the detour through text.
  void readAsNumberIfCast(size_t position) {
    if (plan_.fields[position].type != TypeId::kString) return;
    std::vector<Type> casts;
    for (Transform& transform : plan_.transforms) {
      const auto input = std::ranges::find(transform.inputs, position);
      if (input == transform.inputs.end()) continue;
      collectCasts(bind(transform).expr, static_cast<uint32_t>(input - transform.inputs.begin()),
                   TypeId::kString, casts);
    }
    if (casts.empty() || std::ranges::count(casts, casts[0]) != std::ssize(casts)) return;
    plan_.fields[position] = sourceField(plan_.fields[position].name, casts[0]);
  }

  void finish(Transform& transform) const {
    const RowExpression bound = bind(transform);
    const Field& field = plan_.fields[transform.output];
    const Type type = bound.expr.type;
    if ((type.is_array && !field.type.is_array) ||
        (type != TypeId::kUnknown && !canCast(type.element(), field.type.element()))) {
      fail(ErrorCode::kInvalidArgument, "{}: it gives {}, which the {} column {} cannot hold",
           configs_.at(transform.output).key, type.name(), field.type.name(),
           quoteForMessage(field.name));
    }
    transform.can_run_later =
        !bound.reads_clock &&
        std::ranges::all_of(transform.inputs, [&](size_t i) { return i < schema_.fields.size(); });
  }

  const Schema& schema_;
  TransformPlan plan_;
  std::map<size_t, TransformConfig> configs_;  // By output.
  std::vector<size_t> unfinished_;
};

}  // namespace

const Transform* TransformPlan::findTransformOf(size_t field) const {
  const auto found = std::ranges::find(transforms, field, &Transform::output);
  return found == transforms.end() ? nullptr : &*found;
}

Result<TransformPlan> planTransforms(const Schema& schema, const TableConfig& config) {
  return catchFailure([&] { return Planner(schema, config).plan(); });
}

Status checkTable(const TableConfig& config, const Schema& schema) {
  GAMAY_RETURN_IF_ERROR(checkTableAgainstSchema(config, schema));
  if (config.stream) GAMAY_RETURN_IF_ERROR(checkMessageFormats(*config.stream));
  return planTransforms(schema, config).status();
}

}  // namespace gamay

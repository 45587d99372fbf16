#include "planner/row_expression.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "expr/type_families.h"
#include "planner/binder/expression_binder.h"
#include "planner/binder/function_rules.h"
#include "planner/empty_catalog.h"
#include "planner/virtual_columns.h"
#include "sql/expression_parser.h"

namespace gamay {
namespace {

// There is no table to qualify a name by, so a dot is part of it, as in a flattened field's.
void joinQualifiers(sql::Node& node) {
  if (node.kind == sql::NodeKind::kName && !node.qualifier.empty()) {
    node.text = std::exchange(node.qualifier, {}) + "." + node.text;
  }
  std::ranges::for_each(node.args, joinQualifiers);
}

sql::Node parseWhole(std::string_view text) {
  sql::TokenStream tokens(text);
  sql::Node node = sql::parseExpression(tokens);
  if (tokens.current().kind != sql::TokenKind::kEnd) {
    tokens.failExpecting("the end of the expression");
  }
  joinQualifiers(node);
  return node;
}

std::string functionOf(const sql::Node& node) {
  return node.kind == sql::NodeKind::kCall ? canonicalFunctionName(node.text) : "";
}

RowExpression bindNode(const sql::Node& node, std::span<const RowField> fields) {
  ExprBuilder builder(Dialect::kSingleStage, /*null_handling=*/true);
  std::vector<NamedColumn> columns;
  columns.reserve(fields.size());
  // The builder is new, so each variable's id is its field's position.
  for (const RowField& field : fields) {
    columns.push_back({field.name, logical::newVariable(builder, field.type)});
  }
  const Scope scope({.title = "row", .is_stored = true}, columns);
  const EmptyCatalog catalog;
  BindContext context(builder, catalog);
  const Environment environment;
  RowExpression bound{.expr = ExpressionBinder(context, environment, scope).bind(node, {"a row"})};
  builder.finish(bound.expr, bound.parameters);
  return bound;
}

bool mentionsField(const sql::Node& node) {
  return node.kind == sql::NodeKind::kName || std::ranges::any_of(node.args, mentionsField);
}

// Beside a text, the dialect would turn such a number into a text too.
bool isConstantNumber(const sql::Node& node) {
  if (node.kind == sql::NodeKind::kNumber) return true;
  const bool is_computed = node.kind == sql::NodeKind::kCall || node.kind == sql::NodeKind::kCast;
  return is_computed && !mentionsField(node) && isNumber(bindNode(node, {}).expr.type);
}

bool comparesWithNumber(const sql::Node& node) {
  static constexpr auto kComparisons =
      std::to_array<std::string_view>({"equals", "notequals", "lessthan", "lessthanorequal",
                                       "greaterthan", "greaterthanorequal", "between", "in"});
  return std::ranges::count(kComparisons, functionOf(node)) > 0 &&
         std::ranges::any_of(node.args, isConstantNumber);
}

// The field stays text for its other uses, which a DOUBLE would round.
void castComparedFields(sql::Node& node, std::span<const RowField> fields) {
  for (sql::Node& argument : node.args) {
    castComparedFields(argument, fields);
    const auto is_named_text = [&](const RowField& field) {
      return field.is_untyped && field.type == TypeId::kString &&
             absl::EqualsIgnoreCase(field.name, argument.text);
    };
    if (argument.kind != sql::NodeKind::kName || std::ranges::none_of(fields, is_named_text) ||
        !comparesWithNumber(node)) {
      continue;
    }
    sql::Node cast{.kind = sql::NodeKind::kCast, .position = argument.position, .text = "DOUBLE"};
    cast.args.push_back(std::move(argument));
    argument = std::move(cast);
  }
}

Type typeSuggestedBy(const sql::Node& parent, const sql::Node& name) {
  const std::string function = functionOf(parent);
  const bool is_first = &name == parent.args.data();
  if (function == "not" || function == "and" || function == "or") return TypeId::kBoolean;
  if (is_first && function.starts_with("json")) return TypeId::kJson;
  if (is_first && !function.empty() && takesArray(function)) return Type(TypeId::kString).array();
  return TypeId::kString;
}

void collectMentions(const sql::Node& node, Type type, std::vector<RowField>& mentions) {
  if (node.kind == sql::NodeKind::kName) mentions.push_back({node.text, type});
  for (const sql::Node& argument : node.args) {
    collectMentions(argument, typeSuggestedBy(node, argument), mentions);
  }
}

void refuseWhatNeedsAQuery(const sql::Node& node, std::span<const RowField> fields) {
  const std::string function = functionOf(node);
  if (function == "rand" && node.args.empty()) {
    sql::failAt(node.position, ErrorCode::kSqlValidation, "rand() needs a seed, such as a column");
  }
  if (node.query) {
    sql::failAt(node.position, ErrorCode::kSqlValidation, "a subquery can stand only in a query");
  }
  if (node.kind == sql::NodeKind::kName && findVirtualColumn(columnIdFor(node.text)) &&
      std::ranges::count(fields, node.text, &RowField::name) == 0) {
    sql::failAt(node.position, ErrorCode::kSqlValidation,
                "a virtual column can be read only by a query");
  }
  if (function == "lookup" || function == "vectorsimilarity") {
    sql::failAt(node.position, ErrorCode::kSqlValidation, "{} can stand only in a query",
                node.text);
  }
  for (const sql::Node& argument : node.args) refuseWhatNeedsAQuery(argument, fields);
}

bool readsClock(const sql::Node& node) {
  const std::string function = functionOf(node);
  return function == "now" || function == "ago" || function == "agomv" ||
         std::ranges::any_of(node.args, readsClock);
}

}  // namespace

std::vector<RowField> fieldsMentionedIn(std::string_view sql) {
  std::vector<RowField> mentions;
  collectMentions(parseWhole(sql), TypeId::kString, mentions);
  return mentions;
}

RowExpression bindRowExpression(std::string_view sql, std::span<const RowField> fields) {
  sql::Node node = parseWhole(sql);
  refuseWhatNeedsAQuery(node, fields);
  castComparedFields(node, fields);
  RowExpression bound = bindNode(node, fields);
  bound.reads_clock = readsClock(node);
  return bound;
}

FieldCall parseFieldCall(std::string_view sql) {
  const sql::Node node = parseWhole(sql);
  const auto require = [](const sql::Node& at, bool holds, std::string_view wanted) {
    if (!holds) sql::failAt(at.position, ErrorCode::kSqlValidation, "expected {}", wanted);
  };
  require(node,
          node.kind == sql::NodeKind::kCall && !node.args.empty() && !node.distinct &&
              !node.filter && !node.over,
          "a call such as SUM(price)");
  FieldCall call{functionOf(node)};
  const sql::Node& first = node.args.front();
  require(first, first.kind == sql::NodeKind::kName || first.kind == sql::NodeKind::kStar,
          "a field; compute an expression in a transform");
  if (first.kind == sql::NodeKind::kName) call.field = first.text;
  for (const sql::Node& argument : std::span(node.args).subspan(1)) {
    const std::optional<int64_t> setting = parseInteger(argument.text);
    require(argument, setting.has_value(), "a whole number");
    call.settings.push_back(setting.value_or(0));
  }
  return call;
}

std::string quoteIdentifier(std::string_view name) {
  return fmt::format("\"{}\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}));
}

}  // namespace gamay

#include "planner/binder/column_names.h"

#include <absl/strings/ascii.h>

#include "common/value_text.h"
#include "expr/scalar_function.h"
#include "planner/binder/aggregate_calls.h"

namespace gamay {
namespace {

// Writes an expression as the single-stage engine names it: sum(plus(a,'1')).
class CanonicalText {
 public:
  CanonicalText(const ExpressionBinder& names, bool null_handling)
      : names_(names), null_handling_(null_handling) {}

  std::string of(const sql::Node& node) const {
    switch (node.kind) {
      case sql::NodeKind::kName:
        return std::string(names_.columnNamed(node).name);
      case sql::NodeKind::kStar:
        return "*";
      case sql::NodeKind::kNull:
        return "'null'";
      case sql::NodeKind::kCast:
        return fmt::format("cast({},'{}')", of(node.args[0]), absl::AsciiStrToUpper(node.text));
      case sql::NodeKind::kRow:
      case sql::NodeKind::kCall:
        return node.filter ? fmt::format("{} FILTER(WHERE {})", ofCall(node), of(*node.filter))
                           : ofCall(node);
      default:
        return fmt::format("'{}'", node.text);
    }
  }

 private:
  std::string ofCall(const sql::Node& call) const {
    std::string text = call.text == "||" ? "concat" : canonicalFunctionName(call.text);
    if (call.kind == sql::NodeKind::kRow) text = "row";
    if (call.distinct) text.insert(0, "distinct");
    if (text == "count" && !null_handling_) return "count(*)";
    text += '(';
    // An aggregate's name leaves out the settings that tune it.
    if (const AggregateUse use = findAggregate(canonicalFunctionName(call.text));
        use.function != nullptr && use.function->argument_count == 1 &&
        !use.function->takes_conditions && call.args.size() > 1) {
      text += of(call.args[0]);
      const std::optional<double> percentage = parseDouble(call.args[1].text);
      if (use.function->takes_percentage && !use.percentage && percentage) {
        appendDouble(text += ", ", *percentage);
      }
      return text + ')';
    }
    for (const sql::Node& argument : call.args) {
      if (&argument != call.args.data()) text += ',';
      text += of(argument);
    }
    return text + ')';
  }

  const ExpressionBinder& names_;
  bool null_handling_;
};

}  // namespace

std::string resultColumnName(const sql::SelectItem& item, size_t position,
                             const ExpressionBinder& names, const ExprBuilder& builder) {
  if (item.alias) return *item.alias;
  if (item.expression.kind == sql::NodeKind::kName || builder.dialect() == Dialect::kSingleStage) {
    return CanonicalText(names, builder.nullHandling()).of(item.expression);
  }
  return builder.dialect() == Dialect::kMultiStage ? fmt::format("EXPR${}", position)
                                                   : std::string(item.source);
}

}  // namespace gamay

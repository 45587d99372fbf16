#include "planner/expr_text.h"

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "expr/scalar_function.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

constexpr size_t kTextBytesMax = 300;

// Empty for what is not written between its arguments.
std::string_view symbolOf(const Expr& expr) {
  using Symbol = std::pair<std::string_view, std::string_view>;
  constexpr auto kSymbols = std::to_array<Symbol>({{"equals", " = "},
                                                   {"notequals", " <> "},
                                                   {"lessthan", " < "},
                                                   {"lessthanorequal", " <= "},
                                                   {"greaterthan", " > "},
                                                   {"greaterthanorequal", " >= "},
                                                   {"plus", " + "},
                                                   {"minus", " - "},
                                                   {"times", " * "},
                                                   {"divide", " / "}});
  if (expr.kind == ExprKind::kAnd) return " AND ";
  if (expr.kind == ExprKind::kOr) return " OR ";
  if (expr.kind != ExprKind::kCall) return {};
  const auto found = std::ranges::find(kSymbols, expr.function->name, &Symbol::first);
  return found == kSymbols.end() ? std::string_view() : found->second;
}

struct ExprWriter {
  std::span<const std::string> columns;
  std::span<const Value> parameters;
  std::string& out;

  void write(const Expr& expr) const {
    if (const std::string_view symbol = symbolOf(expr); !symbol.empty()) {
      writeList(expr.args, symbol, /*are_operands=*/true);
      return;
    }
    switch (expr.kind) {
      case ExprKind::kColumn:
        out += columns[expr.index];
        break;
      case ExprKind::kParameter:
        writeValue(parameters[expr.index]);
        break;
      case ExprKind::kCast:
        out += "CAST(";
        write(expr.args[0]);
        out.append(" AS ").append(expr.type.name()) += ')';
        break;
      case ExprKind::kIsNull:
        writeList(expr.args, "", /*are_operands=*/true);
        out += " IS NULL";
        break;
      case ExprKind::kAnyElement: {
        const std::string element =
            fmt::format("ANY({})", exprText(expr.args[0], columns, parameters));
        ExprWriter{{&element, 1}, parameters, out}.write(expr.args[1]);
        break;
      }
      case ExprKind::kNot:
        writeCall("NOT", expr);
        break;
      case ExprKind::kCase:
        writeCall("case", expr);
        break;
      case ExprKind::kCoalesce:
        writeCall("coalesce", expr);
        break;
      default:
        writeCall(expr.function->name, expr);
    }
  }

  void writeCall(std::string_view name, const Expr& call) const {
    out.append(name) += '(';
    writeList(call.args, ", ", /*are_operands=*/false);
    out += ')';
  }

  void writeList(std::span<const Expr> list, std::string_view separator, bool are_operands) const {
    for (const Expr& item : list) {
      if (out.size() > kTextBytesMax) return;
      if (&item != list.data()) out += separator;
      const bool is_bracketed = are_operands && !symbolOf(item).empty();
      if (is_bracketed) out += '(';
      write(item);
      if (is_bracketed) out += ')';
    }
  }

  void writeValue(const Value& value) const {
    const Type type = value.type();
    const bool is_quoted = type == TypeId::kTimestamp || type == TypeId::kDate ||
                           (type.physical() == Physical::kText && type != TypeId::kBigDecimal);
    out += is_quoted && !value.isNull() ? quoteForMessage(formatValue(value)) : formatValue(value);
  }
};

}  // namespace

std::string exprText(const Expr& expr, std::span<const std::string> columns,
                     std::span<const Value> parameters) {
  std::string text;
  ExprWriter{columns, parameters, text}.write(expr);
  if (text.size() <= kTextBytesMax) return text;
  size_t end = kTextBytesMax;
  while (end > 0 && !startsCharacter(text[end])) --end;
  return text.substr(0, end) + "...";
}

}  // namespace gamay

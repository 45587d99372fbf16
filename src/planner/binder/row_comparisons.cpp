#include "planner/binder/row_comparisons.h"

#include "planner/binder/scalar_calls.h"
#include "planner/logical/conditions.h"

namespace gamay {

bool isComparison(std::string_view name) {
  return name == "equals" || name == "notequals" || name == "lessthan" ||
         name == "lessthanorequal" || name == "greaterthan" || name == "greaterthanorequal";
}

Expr bindRowComparison(ExprBuilder& builder, std::string_view name, const Arguments& left,
                       const Arguments& right) {
  if (left.size() != right.size()) {
    builder.reject("cannot compare {} value(s) with {}", left.size(), right.size());
  }
  const auto compare = [&](std::string_view by, size_t i) {
    return bindScalarCall(builder, by, listOf(builder.copy(left[i]), builder.copy(right[i])));
  };
  Arguments tests;
  if (name == "equals" || name == "notequals") {
    for (size_t i = 0; i < left.size(); ++i) tests.push_back(compare(name, i));
    return name == "equals" ? logical::allOf(builder, std::move(tests))
                            : logical::anyOf(builder, std::move(tests));
  }
  // The first pair that differs decides.
  const std::string_view strictly = name.starts_with("less") ? "lessthan" : "greaterthan";
  for (size_t decisive = 0; decisive < left.size(); ++decisive) {
    Arguments parts;
    for (size_t i = 0; i < decisive; ++i) parts.push_back(compare("equals", i));
    parts.push_back(compare(decisive + 1 == left.size() ? name : strictly, decisive));
    tests.push_back(logical::allOf(builder, std::move(parts)));
  }
  return logical::anyOf(builder, std::move(tests));
}

}  // namespace gamay

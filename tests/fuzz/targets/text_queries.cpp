// A query of TEXT_MATCH, its options, and a text to try it on.
#include "expr/text/text_matcher.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

void parse(std::string_view input) {
  const auto [query, options, text] = splitParts<3>(input);
  TextMatcher matcher(query, options);
  matcher.matches(text);
  matcher.matches(std::array{text, query});
}

std::vector<std::string> seeds() {
  constexpr std::string_view kText = "The café's job 3.14 failed on 東京 host_a, again.";
  return {joinParts({R"(+job -ok ("failed on"~2 OR caf* OR h?st~1)^2 AND NOT x\:y)", "", kText}),
          joinParts({"/fa[a-z]+(ed|ing){1,2}/ [a TO k} *:*", "defaultOperator=AND", kText}),
          joinParts({"*ost && !b", "allowLeadingWildcard=true,phraseSlop=3", kText})};
}

}  // namespace

const FuzzTarget kTextQueries{"text_queries", parse, seeds};

}  // namespace gamay::fuzz

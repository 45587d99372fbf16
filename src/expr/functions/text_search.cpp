// The binder always gives TEXT_MATCH its options, with the column's own settings in front.
#include "expr/functions/family.h"
#include "expr/text/text_matcher.h"

namespace gamay {
namespace {

using namespace family;

template <typename Row>
Kernel makeTextMatch(const CallSite& site) {
  TextMatcher matcher(site.constants[1]->as<Text>(), site.constants[2]->as<Text>());
  return makeRowKernel<Row>(
      site, [matcher = std::move(matcher)](Row row) mutable { return matcher.matches(row); });
}

}  // namespace

void registerTextSearchFunctions(FunctionRegistry& registry) {
  registry.startFamily("Text search");
  registry
      .define("TEXT_MATCH(text, query[, options])",
              "Whether a text matches a [query](search.md#text_match) in Lucene's syntax.",
              {"TEXT_MATCH('The pump failed', 'pump AND fail*')", "true"})
      .overloadsWithConstants({kText, kText, kText}, 3, kBoolean, makeTextMatch<Text>)
      .overloadsWithConstants({kText.array(), kText, kText}, 3, kBoolean,
                              makeTextMatch<Elements<Text>>);
}

}  // namespace gamay

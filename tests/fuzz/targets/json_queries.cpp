// A filter of JSON_MATCH or a JSONPath, or one of each, and a document to try them on.
#include "expr/json/json_matcher.h"
#include "expr/json/json_path.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

void parse(std::string_view input) {
  const auto [filter, path, text] = splitParts<3>(input);
  JsonDocument document;
  const JsonNode* root = document.parse(text);
  if (path.empty()) {
    JsonMatcher(JsonFilter::parse(filter)).matches(root);
    return;
  }
  std::vector<const JsonNode*> found;
  if (filter.empty()) {
    JsonPath compiled(path);
    if (root == nullptr) return;
    std::string written;
    for (const JsonNode* node : compiled.find(*root)) appendJson(written, *node);
  } else {
    JsonMatcher matcher(JsonFilter::parseWithOutput(filter, path));
    if (root != nullptr) matcher.collect(*root, found);
  }
}

std::vector<std::string> seeds() {
  constexpr std::string_view kDocument =
      R"({"p": [{"c": "r\u00e9d", "n": 1}, {"n": [2.5e3, null]}], "k": true, "b": 123456789012345678901})";
  std::vector<std::string> seeds;
  for (const std::string_view filter :
       {R"("$.p[*].c" = 'red' AND ("$.p[1].n[*]" BETWEEN 1 AND 9 OR "$.k" IS NOT NULL))",
        R"(REGEXP_LIKE("$.p[*].c", '^r') OR "$.b" NOT IN (1, '2'))"}) {
    seeds.push_back(joinParts({filter, "", kDocument}));
    seeds.push_back(joinParts({filter, "$.p[*].n", kDocument}));
  }
  for (const std::string_view path : {"$.p[0]['c']", "$..n[-1:]", "$.p[0,1].*", "$.p.length()",
                                      "$.p[?(@.n >= 1 && @.c != 'x')].c"})
    seeds.push_back(joinParts({"", path, kDocument}));
  return seeds;
}

}  // namespace

const FuzzTarget kJsonQueries{"json_queries", parse, seeds};

}  // namespace gamay::fuzz

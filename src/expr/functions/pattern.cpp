// LIKE.
#include "common/text_pattern.h"
#include "expr/functions/family.h"
#include "expr/like_pattern.h"

namespace gamay {
namespace {

using namespace family;

class LikeKernel final : public ScalarKernel {
 public:
  explicit LikeKernel(LikePattern pattern) : pattern_(std::move(pattern)) {}

  void compute(const KernelInput& input, Vector& result) override {
    pattern_.matchAll({input.arguments[0]->values<Text>(), input.rows},
                      result.resetFlat<int64_t>(input.rows));
  }

 private:
  LikePattern pattern_;
};

template <bool IgnoresCase>
std::optional<TextPattern> patternOfLike(std::span<const Value> constants) {
  return TextPattern{
      LikePattern(constants[0].as<Text>(), constants[1].as<Text>(), IgnoresCase).literals(),
      IgnoresCase};
}

Kernel makeLike(const CallSite& site, bool ignore_case) {
  if (site.constants[1] != nullptr && site.constants[2] != nullptr) {
    LikePattern pattern(site.constants[1]->as<Text>(), site.constants[2]->as<Text>(), ignore_case);
    if (site.constants[0] == nullptr) return std::make_unique<LikeKernel>(std::move(pattern));
  }
  return makeRowKernel<Text, Text, Text>(site, [=](Text text, Text pattern, Text escape) {
    return LikePattern(pattern, escape, ignore_case).matches(text);
  });
}

}  // namespace

void registerPatternFunctions(FunctionRegistry& registry) {
  registry.startFamily("Patterns");
  registry
      .define("like(text, pattern[, escape])",
              "`text LIKE pattern`: `%` stands for any text and `_` for one character.",
              {"'50%' LIKE '_0!%' ESCAPE '!'", "true"})
      .overload({kText, kText, kText}, kBoolean,
                [](const CallSite& site) { return makeLike(site, /*ignore_case=*/false); });
  registry.last().text_pattern = patternOfLike<false>;
  registry
      .define("ilike(text, pattern[, escape])",
              "`text ILIKE pattern`: the same, ignoring case in every dialect.",
              {"'Gamay' ILIKE 'g%Y'", "true"})
      .overload({kText, kText, kText}, kBoolean,
                [](const CallSite& site) { return makeLike(site, /*ignore_case=*/true); });
  registry.last().text_pattern = patternOfLike<true>;
  registry.define("likeVar(text, pattern)",
                  "`ilike` with `\\` as its escape. In all three, the pattern may vary by row.",
                  {"likeVar('Gamay', 'g_m%')", "true"});
}

}  // namespace gamay

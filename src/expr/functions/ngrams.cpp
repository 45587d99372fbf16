// The runs of characters in a text.
#include <absl/container/flat_hash_set.h>

#include "expr/functions/family.h"
#include "expr/unicode.h"

namespace gamay {
namespace {

using namespace family;

class UniqueNgrams {
 public:
  void operator()(Vector& out, Elements<Text> texts, int64_t shortest, int64_t longest) {
    seen_.clear();
    size_t bytes = 0;
    for (const Text text : texts) {
      findStarts(text);
      const int64_t characters = std::ssize(starts_) - 1;
      for (int64_t n = std::max<int64_t>(shortest, 1); n <= std::min(longest, characters); ++n) {
        for (int64_t first = 0; first + n <= characters; ++first) {
          const Text ngram = text.substr(starts_[first], starts_[first + n] - starts_[first]);
          checkValueBytes(bytes += ngram.size());  // Repeats count too, which bounds the time.
          if (seen_.insert(ngram).second) out.push(ngram);
        }
      }
    }
  }
  void operator()(Vector& out, Elements<Text> texts, int64_t n) { (*this)(out, texts, n, n); }
  void operator()(Vector& out, Text text, auto... lengths) {
    (*this)(out, Elements<Text>(&text, 1), lengths...);
  }

 private:
  void findStarts(Text text) {
    starts_.clear();
    for (size_t at = 0; at < text.size(); ++at) {
      if (startsCharacter(text[at])) starts_.push_back(at);
    }
    starts_.push_back(text.size());
  }

  std::vector<size_t> starts_;  // Of each character, and then the end.
  absl::flat_hash_set<Text> seen_;
};

template <typename Source>
void addOverloads(FunctionRegistry& registry) {
  constexpr Type kSource = SqlValue<Source>::kType;
  registry.overload({kSource, kLong}, kText.array(), arraysBy<Source, int64_t>(UniqueNgrams()));
  registry.overload({kSource, kLong, kLong}, kText.array(),
                    arraysBy<Source, int64_t, int64_t>(UniqueNgrams()));
}

}  // namespace

void registerNgramFunctions(FunctionRegistry& registry) {
  addOverloads<Text>(registry
                         .define("uniqueNgrams(text, n[, longest])",
                                 "Its distinct runs of n characters, or of n up to `longest`.",
                                 {"uniqueNgrams('banana', 2)", "[ba, an, na]"})
                         .alias("generateUniqueNgrams"));
  addOverloads<Elements<Text>>(
      registry
          .define("uniqueNgramsMV(texts, n[, longest])", "The same, over all texts of an array.",
                  {"uniqueNgramsMV(ARRAY['ab', 'bc'], 1, 2)", "[a, b, ab, c, bc]"})
          .alias("generateUniqueNgramsMV"));
}

}  // namespace gamay

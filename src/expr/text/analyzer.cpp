#include "expr/text/analyzer.h"

#include <algorithm>

#include "expr/unicode.h"

namespace gamay {

Analyzer::Analyzer() {
  static const std::shared_ptr<StopWords> kDefault = [] {
    auto stop_words = std::make_shared<StopWords>();
    for (const char* word :
         {"a",     "an",   "and",  "are",   "as",   "at",  "be",    "but",  "by",
          "for",   "if",   "in",   "into",  "is",   "it",  "no",    "not",  "of",
          "on",    "or",   "such", "than",  "that", "the", "their", "then", "there",
          "these", "they", "this", "those", "to",   "was", "will",  "with"}) {
      stop_words->add(word);
    }
    return stop_words;
  }();
  stop_words_ = kDefault;
}

void Analyzer::StopWords::add(std::string lower) {
  lengths[static_cast<uint8_t>(lower[0])] |= 1U << lower.size() % 32;
  words.insert(std::move(lower));
}

void Analyzer::setStopWord(std::string_view word, bool is_stop_word) {
  std::string lower;
  appendLowerCase(lower, word);
  if (stop_words_->words.contains(lower) == is_stop_word) return;
  if (stop_words_.use_count() > 1) stop_words_ = std::make_shared<StopWords>(*stop_words_);
  if (is_stop_word) {
    stop_words_->add(std::move(lower));
  } else {
    stop_words_->words.erase(lower);
  }
}

std::string_view Analyzer::lowerCase(std::string_view word, std::string& scratch) {
  const auto may_change = [](uint8_t byte) { return byte >= 0x80 || (byte >= 'A' && byte <= 'Z'); };
  if (std::ranges::none_of(word, may_change)) return word;
  scratch.clear();
  appendLowerCase(scratch, word);
  return scratch;
}

bool Analyzer::isStopWord(std::string_view word) const {
  return (stop_words_->lengths[static_cast<uint8_t>(word[0])] >> word.size() % 32 & 1) != 0 &&
         stop_words_->words.contains(word);
}

}  // namespace gamay

// Turns a text into terms: its words, in lower case, without the stop words.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "expr/text/word_breaks.h"

namespace gamay {

class Analyzer {
 public:
  Analyzer();

  bool isCaseSensitive() const { return is_case_sensitive_; }
  void setCaseSensitive(bool is_sensitive) { is_case_sensitive_ = is_sensitive; }
  // Stop words are dropped in any case.
  void setStopWord(std::string_view word, bool is_stop_word);

  // Calls `use(term, position)`. A stop word takes up a position, so a phrase keeps its gaps.
  template <typename Use>
  void forEachTerm(std::string_view text, std::string& scratch, const Use& use) const {
    for (uint32_t position = 0;; ++position) {
      const std::string_view word = takeWord(text);
      if (word.empty()) return;
      const std::string_view lower = lowerCase(word, scratch);
      if (!isStopWord(lower)) use(is_case_sensitive_ ? word : lower, position);
    }
  }

  // Whether both always give the same terms.
  bool operator==(const Analyzer& other) const {
    return is_case_sensitive_ == other.is_case_sensitive_ &&
           (stop_words_ == other.stop_words_ || stop_words_->words == other.stop_words_->words);
  }

 private:
  struct StopWords {
    std::set<std::string, std::less<>> words;
    // By first byte, a bit for each length modulo 32 that a word may have. Spares most searches.
    std::array<uint32_t, 256> lengths{};

    void add(std::string lower);
  };

  static std::string_view lowerCase(std::string_view word, std::string& scratch);
  bool isStopWord(std::string_view word) const;

  bool is_case_sensitive_ = false;
  // Copied before a change if it is shared. Each query makes analyzers, and most have the default.
  std::shared_ptr<StopWords> stop_words_;
};

}  // namespace gamay

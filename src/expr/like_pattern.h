// A LIKE pattern, ready to match: % stands for any text, and _ for any one character.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gamay {

// For one thread at a time. Matching never backtracks past a %.
class LikePattern {
 public:
  // `escape` is one character or empty; anything else throws a kSqlRuntime Failure. It makes a
  // following %, _ or escape literal, and elsewhere stands for itself.
  LikePattern(std::string_view pattern, std::string_view escape, bool ignore_case);

  bool matches(std::string_view text);
  // Writes 1 or 0 for each. It is quickest where they lie end to end in memory.
  void matchAll(std::span<const std::string_view> texts, int64_t* results);

  // Every text that matches holds each of them, once in lower case if case is ignored.
  std::vector<std::string> literals() const;

 private:
  // What lies between two %: literals, with one _ between each and the next.
  struct Piece {
    std::vector<std::string> literals{1};

    // Where the match that starts at `position` ends.
    std::optional<size_t> matchAt(std::string_view text, size_t position) const;
    // Where the first match that starts at `position` or later ends.
    std::optional<size_t> find(std::string_view text, size_t position) const;
    bool endsText(std::string_view text) const;
  };

  void matchRun(std::string_view run, std::span<const std::string_view> texts, int64_t* results);

  std::vector<Piece> pieces_{1};
  bool ignore_case_;
  std::string longest_literal_;
  bool literal_suffices_ = false;
  std::string folded_;
  std::string folded_run_;
};

}  // namespace gamay

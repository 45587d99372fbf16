// Matches the plain regular expressions that most queries have, several times sooner than RE2 finds
// groups in a short text. It backtracks, but gives up once that has taken a few steps a byte.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gamay {

// For one thread at a time.
class PlainRegex {
 public:
  // Nothing unless RE2 takes the pattern too, and it is short, in ASCII, and made only of literals,
  // classes and their greedy repeats, ^, $, alternatives, and groups that occur at most once.
  static std::optional<PlainRegex> compile(std::string_view pattern);

  // Whether it matches anywhere, or nothing if it gave up. If so, fills `groups` as RE2 would.
  std::optional<bool> search(std::string_view text, std::span<std::string_view> groups);

  // Every match holds each of them.
  std::vector<std::string> requiredLiterals() const;

 private:
  class Parser;

  struct Step {
    enum class Kind : uint8_t { kLiteral, kRepeat, kMark, kTry, kSkip, kBegin, kEnd };
    Kind kind = Kind::kLiteral;
    // kMark: which end of which group is here. kSkip, and kTry if what follows fails: how many of
    // the next steps to leave out.
    size_t number = 0;
    std::string literal;
    // Those past ASCII stand for all such characters, of which it matches none: it gives up there.
    std::array<bool, 256> bytes{};
    size_t count_min = 1;
    size_t count_max = 1;
  };

  bool matchFrom(size_t step, size_t at);
  size_t nextStart(size_t from) const;

  std::vector<Step> steps_;
  size_t first_test_ = 0;  // The first step that is no kMark.
  std::vector<size_t> marks_;
  std::string_view text_;
  int64_t budget_ = 0;  // Negative once it has given up.
};

}  // namespace gamay

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/date_time_format.h"

namespace gamay {

// DateTimeFormat::toMillis(), for a column that repeats its dates. Patterns are slow to parse.
class InstantCache {
 public:
  explicit InstantCache(DateTimeFormat format) : format_(std::move(format)) {}

  std::optional<int64_t> toMillis(int64_t number);
  std::optional<int64_t> toMillis(std::string_view text);

 private:
  struct Entry {
    int64_t number = 0;
    std::optional<int64_t> millis;
  };

  DateTimeFormat format_;
  std::vector<Entry> numbers_;  // Made on first use.
  std::string last_text_;
  std::optional<int64_t> last_text_millis_;
};

}  // namespace gamay

// Which snapshot of a lake table to read. A table's name carries it, as in "orders@version=12".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gamay {

// At most one is set. With none, it means the newest.
struct AsOf {
  std::optional<int64_t> version;
  std::optional<int64_t> time_ms;
  std::optional<std::string> reference;  // A branch or a tag.

  bool isNewest() const { return !version && !time_ms && !reference; }

  // What follows the name. It has no upper case and no dot.
  std::string suffix() const;
  static AsOf in(std::string_view name);
};

std::string_view withoutAsOf(std::string_view name);

}  // namespace gamay

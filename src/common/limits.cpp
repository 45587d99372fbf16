#include "common/limits.h"

#include <fmt/format.h>

namespace gamay {

std::string Limit::spell(uint64_t amount) const {
  if (!is_in_bytes) return fmt::to_string(amount);
  for (const auto& [unit, name] : {std::pair(kGiB, "GiB"), {kMiB, "MiB"}, {kKiB, "KiB"}}) {
    if (amount >= unit && amount % unit == 0) return fmt::format("{} {}", amount / unit, name);
  }
  return fmt::format("{} bytes", amount);
}

std::string Limit::excess() const {
  return fmt::format("over {}, the limit set by {}", spell(value), flag);
}

}  // namespace gamay

#include "table/size_setting.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/value_text.h"

namespace gamay {

uint64_t readSize(const ConfigNode& node) {
  static const RE2 kSize(R"((\d{1,12}(?:\.\d+)?)([KMGT]?)B?)");
  static constexpr double kBytesMax = 0x1p60;
  double number = 0;
  std::string unit;
  if (!RE2::FullMatch(absl::AsciiStrToUpper(node.text()), kSize, &number, &unit) || number == 0) {
    node.reject(
        fmt::format("{} is not a size; write it as 200M or 1.5G", quoteForMessage(node.text())));
  }
  const size_t power = unit.empty() ? 0 : std::string_view("KMGT").find(unit) + 1;
  return static_cast<uint64_t>(std::clamp(number * std::pow(1024.0, power), 1.0, kBytesMax));
}

}  // namespace gamay

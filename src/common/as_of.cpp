#include "common/as_of.h"

#include <absl/strings/strip.h>

#include "common/value_text.h"

namespace gamay {

std::string AsOf::suffix() const {
  if (version) return fmt::format("@version={}", *version);
  if (time_ms) return fmt::format("@time={}", *time_ms);
  std::string text;
  if (reference) appendHex(text = "@reference=", *reference);
  return text;
}

AsOf AsOf::in(std::string_view name) {
  std::string_view rest = name.substr(withoutAsOf(name).size());
  AsOf as_of;
  if (rest.empty()) return as_of;
  if (absl::ConsumePrefix(&rest, "@version=")) as_of.version = parseInteger(rest);
  if (absl::ConsumePrefix(&rest, "@time=")) as_of.time_ms = parseInteger(rest);
  // What is malformed names no branch.
  if (as_of.isNewest() &&
      !parseHex(absl::StripPrefix(rest, "@reference="), as_of.reference.emplace())) {
    as_of.reference = rest;
  }
  return as_of;
}

std::string_view withoutAsOf(std::string_view name) { return name.substr(0, name.find('@')); }

}  // namespace gamay

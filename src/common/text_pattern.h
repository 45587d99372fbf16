// What a predicate requires of a text, and how that shows in a compressed one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/byte_set.h"

namespace gamay {

class CompressedTexts;

struct TextPattern {
  std::vector<std::string> parts;  // The text holds each of them.
  bool ignores_case = false;       // They are then in lower case.

  // Every text that fits has one of these codes. Nothing if most other texts would have one too.
  std::optional<ByteSet> telltaleCodes(const CompressedTexts& texts) const;
};

}  // namespace gamay

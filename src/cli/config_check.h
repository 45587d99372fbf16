// Judges a config key by key, with the very parser that will read it.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "table/ignored_key.h"

namespace gamay {

struct Finding {
  enum class Verdict : uint8_t { kHonoured, kIgnored, kRefused, kUnchecked };

  Verdict verdict = Verdict::kHonoured;
  std::string subject;  // A key, or a query.
  std::string reason;
};

// Reads the text and gives its ignored keys, or throws a Failure whose message starts with a key.
using ConfigReader = std::function<std::vector<IgnoredKey>(const std::string& json)>;

// A parser stops at its first refusal, so each refused key is taken out and it is run again.
std::vector<Finding> judgeKeys(nlohmann::ordered_json document, const ConfigReader& read);

// Every scalar becomes a string. Throws a Failure.
nlohmann::ordered_json jsonOfYaml(const std::string& yaml);

}  // namespace gamay

// A parser under test. libFuzzer drives it in the sanitized build, and replay_test.cpp in any.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay::fuzz {

struct FuzzTarget {
  std::string_view name;
  // Throws a Failure to refuse the input. Any other way of ending badly is a finding.
  void (*parse)(std::string_view input);
  // Sound inputs, to start from.
  std::vector<std::string> (*seeds)();

  Status run(std::string_view input) const;
};

// One in each file of targets/.
extern const FuzzTarget kConfigs, kDates, kFiles, kJsonQueries, kLakeMetadata, kMessages,
    kMultipart, kPostgres, kRpc, kSegments, kSql, kTextQueries;

std::span<const FuzzTarget* const> allTargets();

inline constexpr std::string_view kPartSeparator = "\x1e";

std::string joinParts(std::initializer_list<std::string_view> parts);

// The last takes all the rest, and those that are missing are empty.
template <size_t kCount>
std::array<std::string_view, kCount> splitParts(std::string_view input) {
  std::array<std::string_view, kCount> parts;
  for (std::string_view& part : parts) {
    part = &part == &parts.back() ? input : input.substr(0, input.find(kPartSeparator));
    input.remove_prefix(std::min(input.size(), part.size() + 1));
  }
  return parts;
}

// Takes the first byte, as a number below `count`.
size_t takeChoice(std::string_view& input, size_t count);
std::string withChoice(size_t choice, std::string_view rest);

// For this process alone, and removed when it exits.
const std::string& scratchFolder();
void writeScratchFile(std::string_view relative_path, std::string_view bytes);

}  // namespace gamay::fuzz

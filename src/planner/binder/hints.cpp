#include "planner/binder/hints.h"

#include <absl/strings/match.h>

#include <array>

namespace gamay {
namespace {

using logical::JoinStrategy;

struct JoinOption {
  std::string_view key;
  std::string_view value;
  JoinStrategy strategy;
};

// The first that a query has wins.
constexpr auto kJoinOptions = std::to_array<JoinOption>({
    {"join_strategy", "lookup", JoinStrategy::kLocal},
    {"is_colocated_by_join_keys", "true", JoinStrategy::kLocal},
    {"right_distribution_type", "local", JoinStrategy::kLocal},
    {"right_distribution_type", "broadcast", JoinStrategy::kBroadcast},
    {"right_distribution_type", "hash", JoinStrategy::kShuffle},
    {"join_strategy", "dynamic_broadcast", JoinStrategy::kBroadcast},
    {"join_strategy", "hash", JoinStrategy::kShuffle},
    {"left_distribution_type", "hash", JoinStrategy::kShuffle},
});

bool hasOption(std::span<const sql::Hint> hints, const JoinOption& option) {
  for (const sql::Hint& hint : hints) {
    if (!absl::EqualsIgnoreCase(hint.name, "joinOptions")) continue;
    for (const sql::Setting& given : hint.options) {
      if (absl::EqualsIgnoreCase(given.key, option.key) &&
          absl::EqualsIgnoreCase(given.value, option.value)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

std::optional<JoinStrategy> joinStrategyOf(std::span<const sql::Hint> hints) {
  for (const JoinOption& option : kJoinOptions) {
    if (hasOption(hints, option)) return option.strategy;
  }
  return std::nullopt;
}

}  // namespace gamay

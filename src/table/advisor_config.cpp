#include "table/advisor_config.h"

#include <absl/strings/match.h>

#include "table/config_document.h"
#include "table/period.h"
#include "table/size_setting.h"
#include "table/table_config.h"

namespace gamay {
namespace {

void readTime(const ConfigNode& node, std::chrono::milliseconds& time) {
  if (!node) return;
  const std::optional<std::chrono::milliseconds> period = parsePeriod(node.text());
  if (!period || period->count() <= 0) node.reject("write a period such as 7d, 1h30m or 10s");
  time = *period;
}

}  // namespace

AdvisorConfig readAdvisorConfig(const ConfigNode& table) {
  const ConfigNode section = table["advisor"];
  AdvisorConfig advisor{.is_automatic = section["automatic"].flag(false)};
  if (const ConfigNode budget = section["storageBudget"]) {
    advisor.budget_bytes = readSize(budget);
  } else if (advisor.is_automatic) {
    budget.reject("say how much the advisor may add, such as 10G");
  }
  readTime(section["period"], advisor.period);
  readTime(section["removeUnusedAfter"], advisor.unused_after);
  for (const ConfigNode& node : section["added"].items()) {
    advisor.added.push_back({node["id"].text(),
                             static_cast<uint64_t>(node["bytes"].integer(0, INT64_MAX / 1024, 0)),
                             node["list"].text(""), node["item"].text()});
  }
  return advisor;
}

AdvisorConfig advisorConfigOf(const TableConfig& config) {
  if (!absl::StrContains(config.json, R"("advisor")")) return {};
  ConfigDocument document(config.json, /*is_stored=*/true);
  Result<AdvisorConfig> read = catchFailure([&] { return readAdvisorConfig(document.root()); });
  return read.ok() ? *std::move(read) : AdvisorConfig();
}

}  // namespace gamay

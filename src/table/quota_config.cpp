#include "table/quota_config.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <cmath>

#include "common/value_text.h"
#include "table/config_document.h"
#include "table/size_setting.h"
#include "table/table_config.h"

namespace gamay {
namespace {

double readRate(const ConfigNode& node) {
  double rate = 0;
  if (!absl::SimpleAtod(node.text(), &rate) || !std::isfinite(rate) || rate <= 0) {
    node.reject(fmt::format("{} is not a positive number; leave the key out for no quota",
                            quoteForMessage(node.text())));
  }
  return rate;
}

}  // namespace

QuotaConfig readQuotaConfig(const ConfigNode& table, const TableConfig& config) {
  QuotaConfig quota;
  const auto read_key = [&](std::string_view key, const auto& read) {
    ConfigNode node = table["quota"];
    const Status status = catchFailure([&] {
      node = node[key];
      if (node.isSet()) read(node);
    });
    if (!status.ok()) node.ignore(absl::StripPrefix(status.message(), node.key() + ": "));
  };
  read_key("maxQueriesPerSecond",
           [&](const ConfigNode& node) { quota.queries_per_second = readRate(node); });
  read_key("storage", [&](const ConfigNode& node) {
    if (config.type == TableType::kOffline) {
      quota.storage_bytes = readSize(node);
    } else {
      node.ignore("a stream is read whatever the table's size; set a retention to bound that");
    }
  });
  return quota;
}

QuotaConfig quotaOf(const TableConfig& config) {
  if (!absl::StrContains(config.json, R"("quota")")) return {};
  ConfigDocument document(config.json, /*is_stored=*/true);
  return readQuotaConfig(document.root(), config);
}

}  // namespace gamay

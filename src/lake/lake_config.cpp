#include "lake/lake_config.h"

#include <nlohmann/json.hpp>

#include "table/config_document.h"
#include "table/period.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr auto kFormats = std::to_array<std::pair<std::string_view, LakeFormat>>({
    {"parquet", LakeFormat::kParquet},
    {"orc", LakeFormat::kOrc},
    {"iceberg", LakeFormat::kIceberg},
    {"delta", LakeFormat::kDelta},
    {"hudi", LakeFormat::kHudi},
});
constexpr auto kCatalogKinds = std::to_array<std::pair<std::string_view, CatalogKind>>(
    {{"iceberg", CatalogKind::kIcebergRest}, {"hive", CatalogKind::kHive}});

StoreSettings readStoreSettings(const ConfigNode& root) {
  StoreSettings store{.webhdfs_url = root["webhdfsUrl"].text(""),
                      .webhdfs_user = root["webhdfsUser"].text("")};
  for (const std::string& name : root.names()) {
    if (isS3Property(name)) store.s3[name] = root[name].text();
  }
  return store;
}

RestSettings readRestSettings(const ConfigNode& root) {
  return {.warehouse = root["warehouse"].text(""),
          .token = root["token"].text(""),
          .credential = root["credential"].text(""),
          .scope = root["scope"].text("catalog"),
          .token_url = root["oauthUrl"].text("")};
}

std::string takeTableKeys(const ConfigNode& root, bool is_catalog) {
  Json table = Json::object();
  for (const std::string_view key : {"tenants", "query", "associatedColumns"}) {
    const ConfigNode node = root[key];
    if (!node) continue;
    if (is_catalog && key == "associatedColumns")
      node.refuse("a catalog has no columns; make the table an external one");
    node.accept();
    table[key] = Json::parse(node.json());
  }
  return table.dump();
}

}  // namespace

LakeConfig LakeConfig::parse(std::string_view json, bool is_catalog) {
  ConfigDocument document(json);
  const ConfigNode root = document.root();
  LakeConfig config{.uri = root["uri"].text(),
                    .store = readStoreSettings(root),
                    .lists_as_json = root["listsAsJson"].flag(false),
                    .table_json = takeTableKeys(root, is_catalog),
                    .public_json = document.textWithoutSecrets()};
  if (is_catalog) {
    config.catalog = root["using"].choice(kCatalogKinds);
  } else {
    config.format = root["using"].choice(kFormats);
  }
  if (config.catalog == CatalogKind::kIcebergRest) config.rest = readRestSettings(root);
  if (const ConfigNode interval = root["refreshInterval"]) {
    const std::optional<std::chrono::milliseconds> period = parsePeriod(interval.text());
    if (!period) interval.reject("write a period, such as '30s' or '5m'");
    config.refresh_interval = *period;
  }
  config.ignored = document.ignoredKeys();
  std::ranges::move(config.tableConfigOf("").ignored, std::back_inserter(config.ignored));
  return config;
}

TableConfig LakeConfig::tableConfigOf(std::string_view name) const {
  // A catalog's names need not be fit for a native table.
  Json json = Json::parse(table_json);
  json.update({{"tableName", "-"}, {"tableType", "OFFLINE"}});
  TableConfig config = valueOrFail(parseTableConfig(json.dump()));
  config.name = name;
  return config;
}

}  // namespace gamay

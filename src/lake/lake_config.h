// The settings of an external table or a catalog. docs/lake.md describes the keys.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "storage/s3/s3_settings.h"
#include "table/table_config.h"

namespace gamay {

enum class LakeFormat : uint8_t { kParquet, kOrc, kIceberg, kDelta, kHudi };
enum class CatalogKind : uint8_t { kNone, kIcebergRest, kHive };

// How to reach the files. It may hold secrets.
struct StoreSettings {
  S3Properties s3;
  std::string webhdfs_url;  // For hdfs:// locations.
  std::string webhdfs_user;

  friend auto operator<=>(const StoreSettings&, const StoreSettings&) = default;
};

struct RestSettings {
  std::string warehouse;
  std::string token;
  std::string credential;  // "id:secret", which OAuth trades for a token.
  std::string scope;
  std::string token_url;
};

struct LakeConfig {
  CatalogKind catalog = CatalogKind::kNone;
  LakeFormat format = LakeFormat::kParquet;  // Unless it is a catalog.
  std::string uri;                           // A table's location, or a catalog's address.
  StoreSettings store;
  RestSettings rest;
  std::chrono::milliseconds refresh_interval = std::chrono::seconds(10);
  bool lists_as_json = false;

  std::string table_json;   // The keys that a native table has too.
  std::string public_json;  // All of it, without secrets.
  std::vector<IgnoredKey> ignored;

  // These two throw a Failure that names the key.
  static LakeConfig parse(std::string_view json, bool is_catalog);
  // That of the offline table which stands for the lake table of this name.
  TableConfig tableConfigOf(std::string_view name) const;
};

}  // namespace gamay

// A table's `quota`.
#pragma once

#include <cstdint>
#include <optional>

namespace gamay {

class ConfigNode;
struct TableConfig;

struct QuotaConfig {
  std::optional<double> queries_per_second;  // Over all the table's brokers.
  std::optional<uint64_t> storage_bytes;     // Of an offline table's files, for one replica.
};

// Throws as ConfigNode does. Earlier versions stored these keys unread, so with `is_stored` a
// faulty one sets no quota.
QuotaConfig readQuotaConfig(const ConfigNode& table, const TableConfig& config, bool is_stored);

// Parses the config's text, so it is not for each query.
QuotaConfig quotaOf(const TableConfig& config);

}  // namespace gamay

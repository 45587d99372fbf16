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

// A faulty key sets no quota, and is reported as ignored: earlier versions took any value.
QuotaConfig readQuotaConfig(const ConfigNode& table, const TableConfig& config);

// Parses the config's text, so it is not for each query.
QuotaConfig quotaOf(const TableConfig& config);

}  // namespace gamay

#include "table/upsert_config.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "common/column_id.h"
#include "common/value_text.h"
#include "table/config_document.h"
#include "table/placement_config.h"
#include "table/required_column.h"

namespace gamay {
namespace {

// In the order of MergeStrategy.
constexpr std::array<std::string_view, 8> kStrategyNames = {
    "OVERWRITE", "FORCE_OVERWRITE", "INCREMENT", "APPEND", "UNION", "IGNORE", "MAX", "MIN"};

std::string_view sectionOf(const UpsertConfig& config) {
  return config.mode == UpsertMode::kDedup ? "dedupConfig" : "upsertConfig";
}

// Reading.

std::optional<ColumnReference> readColumn(const ConfigNode& node) {
  if (!node.isSet()) return std::nullopt;
  return ColumnReference{node.text(), node.key()};
}

double readLifetime(const ConfigNode& node) {
  double lifetime = 0;
  if (node.isSet() &&
      (!absl::SimpleAtod(node.text(), &lifetime) || !std::isfinite(lifetime) || lifetime < 0)) {
    node.reject("give a number in the comparison column's units, or 0 to keep keys for ever");
  }
  return lifetime;
}

MergeStrategy readStrategy(const ConfigNode& node) {
  return static_cast<MergeStrategy>(node.choice(kStrategyNames));
}

void readStrategies(const ConfigNode& section, UpsertConfig& config) {
  const ConfigNode by_column = section["partialUpsertStrategies"];
  const ConfigNode fallback = section["defaultPartialUpsertStrategy"];
  if (config.mode != UpsertMode::kPartial) {
    by_column.ignore("the mode is not PARTIAL");
    if (fallback.text("OVERWRITE") != "OVERWRITE") fallback.ignore("the mode is not PARTIAL");
    return;
  }
  for (const std::string& column : by_column.names()) {
    const ConfigNode node = by_column[column];
    config.strategies.emplace_back(ColumnReference{column, node.key()}, readStrategy(node));
  }
  if (fallback.isSet()) config.default_strategy = readStrategy(fallback);
}

void readSharedKeys(const ConfigNode& section, UpsertConfig& config) {
  config.lifetimes.any_key = readLifetime(section["metadataTTL"]);
  if (const ConfigNode hash = section["hashFunction"];
      !absl::EqualsIgnoreCase(hash.text("NONE"), "NONE")) {
    hash.ignore("keys are kept whole, on disk, so that two are never taken for one");
  }
  for (const std::string_view key : {"enableSnapshot", "enablePreload", "snapshot", "preload"}) {
    section[key].ignore("keys are always checkpointed, and a restart never reloads them");
  }
  if (const ConfigNode manager = section["metadataManagerClass"];
      manager.isSet() && !manager.text().starts_with("org.apache.pinot.")) {
    manager.refuse("a Java class cannot be loaded; remove this key to keep keys in RocksDB");
  }
  for (const std::string_view key : {"metadataManagerClass", "metadataManagerConfigs"}) {
    section[key].ignore("keys are always kept in RocksDB");
  }
}

std::optional<UpsertConfig> readUpsert(const ConfigNode& section) {
  static constexpr std::array<std::string_view, 3> kModes = {"FULL", "PARTIAL", "NONE"};
  if (!section) return std::nullopt;
  const size_t mode = section["mode"] ? section["mode"].choice(kModes) : 0;
  if (kModes[mode] == "NONE") {
    section.accept();
    return std::nullopt;
  }
  UpsertConfig config{mode == 0 ? UpsertMode::kFull : UpsertMode::kPartial};
  readSharedKeys(section, config);
  readStrategies(section, config);
  for (const ConfigNode& column : section["comparisonColumns"].items()) {
    config.comparison_columns.push_back({column.text(), column.key()});
  }
  if (const ConfigNode old = section["comparisonColumn"]; !config.comparison_columns.empty()) {
    old.ignore("comparisonColumns is set");
  } else if (const auto column = readColumn(old)) {
    config.comparison_columns = {*column};
  }

  config.delete_column = readColumn(section["deleteRecordColumn"]);
  const ConfigNode deleted_lifetime = section["deletedKeysTTL"];
  config.lifetimes.deleted_key = readLifetime(deleted_lifetime);
  if (config.lifetimes.deleted_key > 0 && !config.delete_column) {
    deleted_lifetime.reject("no key is ever deleted; set deleteRecordColumn too");
  }
  config.out_of_order_column = readColumn(section["outOfOrderRecordColumn"]);
  config.drops_out_of_order = section["dropOutOfOrderRecord"].flag(false);
  if (config.drops_out_of_order && config.out_of_order_column) {
    section["outOfOrderRecordColumn"].reject(
        "dropOutOfOrderRecord leaves no such row to mark; keep one of the two");
  }

  if (const ConfigNode merger = section["partialUpsertMergerClass"]; merger.isSet()) {
    merger.refuse("a Java class cannot be loaded; use partialUpsertStrategies");
  }
  if (const ConfigNode later = section["postPartialUpsertTransformConfigs"]; later.isSet()) {
    later.refuse("columns are not computed from merged rows; compute them in the query");
  }
  for (const std::string_view key :
       {"consistencyMode", "upsertViewRefreshIntervalMs", "newSegmentTrackingTimeMs"}) {
    section[key].ignore("every query reads one snapshot of each partition");
  }
  section["enableDeletedKeysCompactionConsistency"].ignore("compaction never brings a row back");
  section["allowPartialUpsertConsumptionDuringCommit"].ignore("a commit never stops consuming");
  return config;
}

std::optional<UpsertConfig> readDedup(const ConfigNode& section) {
  if (!section || !section["dedupEnabled"].flag(true)) {
    section.accept();
    return std::nullopt;
  }
  UpsertConfig config{UpsertMode::kDedup};
  readSharedKeys(section, config);
  if (const auto time = readColumn(section["dedupTimeColumn"])) config.comparison_columns = {*time};
  section["allowDedupConsumptionDuringCommit"].ignore("a commit never stops consuming");
  return config;
}

// All the rows of a key must pass through one consumer, on a server that has the earlier ones.
void requireWholePartitions(const ConfigNode& table, const ConfigNode& section,
                            const TableConfig& config) {
  if (!config.stream)
    section.refuse("only a REALTIME table can have it; load the rows by a stream");
  if (config.stream->topics.size() > 1) {
    section.refuse("a key's rows must all be in one partition; read a single topic");
  }
  if (placementOf(config).selections().size() > 1 || !placementOf(config).tiers.empty()) {
    section.refuse(
        "a partition's segments must stay on the servers that consume it; remove tierConfigs, and "
        "any tag or assignment for COMPLETED segments");
  }
  if (table["ingestionConfig"]["aggregationConfigs"].isSet() ||
      table["tableIndexConfig"]["aggregateMetrics"].flag(false)) {
    section.refuse("rows that are aggregated at ingestion have no key; keep one of the two");
  }
}

// Resolving.

[[noreturn]] void rejectColumn(const ColumnReference& column, const Field& field,
                               std::string_view problem) {
  fail(ErrorCode::kInvalidArgument, "{}: the {} column {} {}", column.key, field.type.name(),
       quoteForMessage(field.name), problem);
}

size_t positionOf(const Schema& schema, const ColumnReference& column) {
  return &requireColumn(schema, column) - schema.fields.data();
}

size_t singleValueColumn(const Schema& schema, const ColumnReference& column) {
  const Field& field = requireColumn(schema, column);
  if (field.type.is_array) rejectColumn(column, field, "is multi-value; use a single-value one");
  return positionOf(schema, column);
}

bool isAmount(Type type) {
  return type == TypeId::kInt || type == TypeId::kLong || type == TypeId::kFloat ||
         type == TypeId::kDouble;
}

bool canTimeKeys(Type type) {
  return isAmount(type) || type == TypeId::kTimestamp || type == TypeId::kDate;
}

// Empty if it has none.
std::string_view objectionTo(MergeStrategy strategy, const Field& field) {
  const Type type = field.type;
  switch (strategy) {
    case MergeStrategy::kIncrement:
      return field.role != FieldRole::kDateTime && !type.is_array &&
                     (isAmount(type) || type.id == TypeId::kDecimal || type == TypeId::kBigDecimal)
                 ? ""
                 : "a single number that is no time";
    case MergeStrategy::kAppend:
    case MergeStrategy::kUnion:
      return type.is_array ? "" : "a multi-value column";
    case MergeStrategy::kMax:
    case MergeStrategy::kMin:
      return type.is_array ? "a single-value column" : "";
    default:
      return "";
  }
}

void resolveStrategies(const UpsertConfig& config, const Schema& schema, UpsertRules& rules) {
  rules.strategies.assign(schema.fields.size(), MergeStrategy::kForceOverwrite);
  if (config.mode != UpsertMode::kPartial) return;
  const auto is_merged = [&](size_t position) {
    return std::ranges::count(rules.key_columns, position) == 0 &&
           std::ranges::count(rules.comparison_columns, position) == 0 &&
           position != rules.delete_column && position != rules.out_of_order_column;
  };
  const auto assign = [&](size_t position, const ColumnReference& column, MergeStrategy strategy) {
    const Field& field = schema.fields[position];
    if (const std::string_view wanted = objectionTo(strategy, field); !wanted.empty()) {
      rejectColumn(column, field,
                   fmt::format("cannot take {}, which needs {}; give it another strategy",
                               kStrategyNames[static_cast<size_t>(strategy)], wanted));
    }
    rules.strategies[position] = strategy;
  };

  std::vector<bool> is_named(schema.fields.size());
  for (const auto& [column, strategy] : config.strategies) {
    const size_t position = positionOf(schema, column);
    is_named[position] = true;
    if (is_merged(position)) {
      assign(position, column, strategy);
    } else if (strategy != MergeStrategy::kOverwrite) {
      rejectColumn(column, schema.fields[position],
                   "identifies, orders or marks rows, so it is not merged; remove its strategy");
    }
  }
  for (size_t position = 0; position < schema.fields.size(); ++position) {
    if (is_named[position] || !is_merged(position)) continue;
    assign(position, {"", "upsertConfig.defaultPartialUpsertStrategy"}, config.default_strategy);
  }
}

void resolveComparison(const UpsertConfig& config, const Schema& schema, UpsertRules& rules) {
  for (const ColumnReference& column : config.comparison_columns) {
    rules.comparison_columns.push_back(singleValueColumn(schema, column));
  }
  const Field& first = schema.fields[rules.comparison_columns.front()];
  if (rules.comparison_columns.size() == 1 && canTimeKeys(first.type)) return;
  if (config.lifetimes.any_key > 0 || config.lifetimes.deleted_key > 0) {
    fail(ErrorCode::kInvalidArgument,
         "{}: a TTL is measured on one {}, which must be a number, a TIMESTAMP or a DATE",
         sectionOf(config),
         config.mode == UpsertMode::kDedup ? "dedupTimeColumn" : "comparison column");
  }
  if (config.mode == UpsertMode::kDedup) rules.comparison_columns.clear();
}

std::optional<size_t> markingColumn(const std::optional<ColumnReference>& column,
                                    const Schema& schema, const UpsertRules& rules) {
  if (!column) return std::nullopt;
  const Field& field = requireColumn(schema, *column);
  const size_t position = positionOf(schema, *column);
  if (field.type != TypeId::kBoolean) rejectColumn(*column, field, "must be a single BOOLEAN");
  if (std::ranges::count(rules.key_columns, position) > 0 ||
      std::ranges::count(rules.comparison_columns, position) > 0 ||
      position == rules.delete_column) {
    rejectColumn(*column, field, "has another use already; add a column for this one");
  }
  return position;
}

// Updating.

bool isSameColumn(const ColumnReference& a, const ColumnReference& b) {
  return columnIdFor(a.name) == columnIdFor(b.name);
}

bool isLonger(double lifetime, double before) {
  return before > 0 && (lifetime == 0 || lifetime > before);
}

}  // namespace

void readUpsertConfig(const ConfigNode& table, TableConfig& config) {
  std::optional<UpsertConfig> read = readUpsert(table["upsertConfig"]);
  if (std::optional<UpsertConfig> dedup = readDedup(table["dedupConfig"])) {
    if (read) table["dedupConfig"].reject("upsertConfig is set too; keep one of them");
    read = std::move(dedup);
  }
  if (!read) return;
  requireWholePartitions(table, table[sectionOf(*read)], config);
  if (const ConfigNode merge = table["task"]["taskTypeConfigsMap"]["UpsertCompactMergeTask"]) {
    merge.refuse(
        "segments of an upsert table are not merged; UpsertCompactionTask shrinks them, and "
        "deletes "
        "those that come to be empty");
  }
  if (read->comparison_columns.empty()) {
    read->comparison_columns = {{config.time_column, "segmentsConfig.timeColumnName"}};
  }
  config.upsert = std::make_shared<const UpsertConfig>(*std::move(read));
}

void checkUpsertUpdate(const TableConfig& current, const TableConfig& next) {
  if (!current.upsert && !next.upsert) return;
  const auto refuse = [&](std::string_view change, std::string_view reason) {
    fail(ErrorCode::kInvalidArgument, "{}: an update cannot {}, since {}; create a new table",
         sectionOf(current.upsert ? *current.upsert : *next.upsert), change, reason);
  };
  constexpr std::string_view kJudgedBefore = "the table's rows were judged by the old setting";
  if (!current.upsert || !next.upsert || current.upsert->mode != next.upsert->mode) {
    refuse("add it, remove it or change its mode", kJudgedBefore);
  }
  const UpsertConfig& before = *current.upsert;
  const UpsertConfig& after = *next.upsert;
  if (!std::ranges::equal(before.comparison_columns, after.comparison_columns, isSameColumn)) {
    refuse("change comparisonColumns, dedupTimeColumn or the time column that stands for them",
           kJudgedBefore);
  }
  if (before.delete_column &&
      (!after.delete_column || !isSameColumn(*before.delete_column, *after.delete_column))) {
    refuse("change deleteRecordColumn", kJudgedBefore);
  }
  if (isLonger(after.lifetimes.any_key, before.lifetimes.any_key) ||
      isLonger(after.lifetimes.deleted_key, before.lifetimes.deleted_key)) {
    refuse("lengthen or remove metadataTTL or deletedKeysTTL", "older keys are forgotten already");
  }
}

bool isOneOfSeveralComparisons(const TableConfig& config, std::string_view column) {
  if (!config.upsert || config.upsert->comparison_columns.size() < 2) return false;
  return std::ranges::any_of(config.upsert->comparison_columns, [&](const ColumnReference& each) {
    return absl::EqualsIgnoreCase(each.name, column);
  });
}

UpsertRules resolveUpsert(const UpsertConfig& config, const Schema& schema) {
  if (schema.primary_key.empty()) {
    fail(ErrorCode::kInvalidArgument, "{}: it needs a key; add primaryKeyColumns to the schema {}",
         sectionOf(config), schema.name);
  }
  UpsertRules rules{.mode = config.mode,
                    .drops_out_of_order = config.drops_out_of_order,
                    .lifetimes = config.lifetimes};
  for (const std::string& column : schema.primary_key) {
    rules.key_columns.push_back(singleValueColumn(schema, {column, "primaryKeyColumns"}));
  }
  resolveComparison(config, schema, rules);
  rules.delete_column = markingColumn(config.delete_column, schema, rules);
  rules.out_of_order_column = markingColumn(config.out_of_order_column, schema, rules);
  resolveStrategies(config, schema, rules);
  return rules;
}

}  // namespace gamay

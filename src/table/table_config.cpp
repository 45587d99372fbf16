#include "table/table_config.h"

#include <absl/strings/match.h>

#include "common/value_text.h"
#include "table/advisor_config.h"
#include "table/association_config.h"
#include "table/clustering_config.h"
#include "table/config_document.h"
#include "table/index_syntax.h"
#include "table/ingestion_config.h"
#include "table/placement_config.h"
#include "table/quota_config.h"
#include "table/required_column.h"
#include "table/star_tree_config.h"
#include "table/stream_config_parser.h"
#include "table/tier_overwrites.h"
#include "table/timestamp_index.h"
#include "table/upsert_config.h"

namespace gamay {
namespace {

constexpr int64_t kReplicationMax = 100;

struct KeyNote {
  std::string_view section;  // Empty for the top level.
  std::string_view key;
  std::string_view note;
};

constexpr std::string_view kJvmTuning = "it tunes Pinot's JVM or its segment format";
constexpr std::string_view kLoadedByJobs = "loads are started and named by ingestion jobs";

constexpr auto kIgnoredKeys = std::to_array<KeyNote>({
    {"", "instancePartitionsMap", "a table cannot share another's replica groups"},
    {"", "tunerConfigs", kJvmTuning},
    {"dimensionTableConfig", "disablePreload", "a dimension table is loaded when LOOKUP needs it"},
    {"segmentsConfig", "timeType", "the schema gives the time column's unit"},
    {"segmentsConfig", "completionConfig", "one replica seals a segment, and the rest fetch it"},
    {"segmentsConfig", "peerSegmentDownloadScheme", "servers can always fetch from each other"},
    {"tableIndexConfig", "loadMode", "segments are always mapped"},
    {"tableIndexConfig", "skipSegmentPreprocess", kJvmTuning},
    {"tableIndexConfig", "segmentNameGeneratorType", kLoadedByJobs},
    {"ingestionConfig", "segmentTimeValueCheck", "a segment may hold any range of times"},
    {"ingestionConfig", "retryOnSegmentBuildPrecheckFailure", kJvmTuning},
});

// Ignoring it would change answers.
void refuseSchemaConforming(const ConfigNode& root) {
  const ConfigNode node = root["ingestionConfig"]["schemaConformingTransformerConfig"];
  if (!node.isSet()) return;
  node.refuse("the schema-conforming transformer is not supported; flatten the source data");
}

void noteIgnoredKeys(const ConfigNode& root, const TableConfig& config) {
  for (const auto& [section, key, note] : kIgnoredKeys)
    (section.empty() ? root : root[section])[key].ignore(note);
  for (const std::string_view key : {"metadata", "description", "tags"}) root[key].accept();
  const ConfigNode batch = root["ingestionConfig"]["batchIngestionConfig"];
  for (const std::string_view key : {"segmentNameSpec", "pushSpec"})
    batch[key].ignore(kLoadedByJobs);
  if (config.task_settings.contains("SegmentGenerationAndPushTask")) {
    batch["batchConfigMaps"].accept();  // The task reads it.
  } else {
    batch["batchConfigMaps"].ignore("only a SegmentGenerationAndPushTask loads from there");
  }
}

void readTaskSettings(const ConfigNode& root, TableConfig& config) {
  const ConfigNode types = root["task"]["taskTypeConfigsMap"];
  for (const std::string& type : types.names()) {
    const ConfigNode settings = types[type];
    settings.textMap();  // Fails unless it is an object of single values.
    config.task_settings[type] = settings ? settings.json() : "{}";
  }
}

void readName(const ConfigNode& root, TableConfig& config) {
  static constexpr std::array<std::pair<std::string_view, TableType>, 2> kTypes = {
      {{"OFFLINE", TableType::kOffline}, {"REALTIME", TableType::kRealtime}}};
  const ConfigNode node = root["tableName"];
  const TableName name = TableName::parse(node.text());
  config.name = name.bare;
  config.type = root["tableType"].choice(kTypes);
  failIfError(checkObjectName(config.name).withContext(node.key()));
  if (absl::StrContains(config.name, "__")) {
    node.reject("a table's name cannot hold \"__\"; use single underscores");
  }
  if (TableName::parse(config.name).type || name.type.value_or(config.type) != config.type) {
    node.reject(fmt::format("its suffix does not suit the tableType {}; remove the suffix",
                            tableTypeName(config.type)));
  }
  root.set("tableName", config.nameWithType());
  root.set("tableType", tableTypeName(config.type));
}

void readSegmentsConfig(const ConfigNode& root, TableConfig& config) {
  static constexpr std::array<std::string_view, 2> kPushTypes = {"APPEND", "REFRESH"};
  const ConfigNode section = root["segmentsConfig"];
  config.schema_name = section["schemaName"].text(config.name);
  failIfError(checkObjectName(config.schema_name).withContext(section["schemaName"].key()));
  config.time_column = section["timeColumnName"].text("");

  int64_t replication = section["replication"].integer(1, kReplicationMax, 1);
  if (const ConfigNode old = section["replicasPerPartition"]; config.type == TableType::kRealtime) {
    replication = old.integer(1, kReplicationMax, replication);
  } else {
    old.ignore("an OFFLINE table uses replication");
  }
  config.replication = static_cast<uint32_t>(replication);
  if (section) section.set("replication", fmt::to_string(replication));

  for (const ConfigNode& push_type :
       {section["segmentPushType"],
        root["ingestionConfig"]["batchIngestionConfig"]["segmentIngestionType"]}) {
    if (push_type) config.is_refresh = push_type.choice(kPushTypes) == 1;
  }
}

void readLoadFrequency(const ConfigNode& root, TableConfig& config) {
  for (const ConfigNode& frequency :
       {root["segmentsConfig"]["segmentPushFrequency"],
        root["ingestionConfig"]["batchIngestionConfig"]["segmentIngestionFrequency"]}) {
    if (!frequency) continue;
    config.is_loaded_hourly = absl::EqualsIgnoreCase(frequency.json(), R"("HOURLY")");
    if (config.type != TableType::kOffline) {
      frequency.ignore("the time boundary follows the OFFLINE table's frequency");
    } else if (!config.is_loaded_hourly &&
               !absl::EqualsIgnoreCase(frequency.json(), R"("DAILY")")) {
      frequency.ignore("it counts as DAILY; the only other frequency is HOURLY");
    }
  }
}

void readStream(const ConfigNode& root, TableConfig& config) {
  const ConfigNode old = root["tableIndexConfig"]["streamConfigs"];
  const ConfigNode list = root["ingestionConfig"]["streamIngestionConfig"]["streamConfigMaps"];
  if (config.type == TableType::kOffline) {
    for (const ConfigNode& node : {old, list}) node.ignore("an OFFLINE table reads no stream");
    return;
  }
  const std::vector<ConfigNode> maps = list.items();
  if (old.isSet() && !maps.empty()) {
    old.reject(fmt::format("the stream is also given in {}; keep one of them", list.key()));
  }
  if (!old.isSet() && maps.empty()) {
    list.reject(R"(a REALTIME table needs a stream; add one, such as [{"streamType": "local"}])");
  }
  config.stream = readStreamConfig(maps.empty() ? std::vector{old} : maps);
  if (config.time_column.empty()) {
    root["segmentsConfig"]["timeColumnName"].reject(
        "a REALTIME table needs a time column; name one of the schema's dateTimeFieldSpecs");
  }
}

TableConfig readTableConfig(ConfigDocument& document, IndexSyntaxes indexes,
                            bool is_stored = false) {
  const ConfigNode root = document.root();
  // Earlier versions stored some keys unread, so in a stored config a fault there costs only them.
  const auto read_leniently = [is_stored](const auto& read) {
    const Status status = catchFailure(read);
    if (!is_stored) failIfError(status);
  };
  TableConfig config;
  readName(root, config);
  refuseSchemaConforming(root);
  readSegmentsConfig(root, config);
  readLoadFrequency(root, config);
  readStream(root, config);
  readIngestionConfig(root, config);
  config.retention = readRetentionConfig(root, config, is_stored);
  config.indexes = readIndexConfig(root, indexes, is_stored);
  read_leniently([&] {
    config.pruning = readPruningConfig(root);
    root["routing"]["routingTableBuilderName"].ignore("pruners are named in segmentPrunerTypes");
  });
  config.null_handling_enabled = root["tableIndexConfig"]["nullHandlingEnabled"].flag(false);
  config.continue_on_error = root["ingestionConfig"]["continueOnError"].flag(false);
  config.check_row_time = root["ingestionConfig"]["rowTimeValueCheck"].flag(false);
  config.is_dimension_table = root["isDimTable"].flag(false);
  if (config.is_dimension_table && config.type != TableType::kOffline) {
    root["isDimTable"].reject("a dimension table must be OFFLINE; change tableType");
  }
  const ConfigNode duplicates = root["dimensionTableConfig"]["errorOnDuplicatePrimaryKey"];
  if (config.is_dimension_table) {
    read_leniently([&] { config.refuses_repeated_keys = duplicates.flag(false); });
  } else {
    duplicates.ignore("isDimTable is not set");
  }
  read_leniently([&] {
    if (const ConfigNode node = root["query"]["timeoutMs"]; node.isSet()) {
      config.query_timeout = std::chrono::milliseconds(node.integer(1, INT64_MAX));
    }
  });
  readQuotaConfig(root, config);  // Only to report what is ignored: see quotaOf().
  readPlacementConfig(root, config, is_stored);
  read_leniently([&] { readTaskSettings(root, config); });
  readUpsertConfig(root, config);
  read_leniently([&] { readClusteringConfig(root, config); });
  // These two are only checked here: see associationsOf() and advisorConfigOf().
  read_leniently([&] {
    readAssociations(root, config);
    readAdvisorConfig(root);
  });
  noteIgnoredKeys(root, config);
  root["tableIndexConfig"]["tierOverwrites"].accept();  // It is read below, from the text.

  config.json = document.text();
  config.public_json = document.textWithoutSecrets();
  config.ignored = document.ignoredKeys();
  read_leniently([&] { readTierOverwrites(config, indexes); });
  return config;
}

void requireIndexableColumn(const Schema& schema, const IndexRequest& request) {
  const Field& field = requireColumn(schema, request.column);
  if (const auto objection = request.syntax->objectionTo(field.type); !objection.empty()) {
    fail(ErrorCode::kInvalidArgument,
         "{}: the {} index cannot apply to the {} column {}, as {}; remove the index",
         request.column.key, request.syntax->spelling().name, field.type.name(),
         quoteForMessage(field.name), objection);
  }
}

void requireIndexesFit(const Schema& schema, const IndexConfig& indexes) {
  for (const auto* columns : {&indexes.raw_columns, &indexes.other_columns}) {
    for (const ColumnReference& column : *columns) requireColumn(schema, column);
  }
  if (indexes.is_stored) return;
  resolveStarTrees(indexes, schema);
  for (const IndexRequest& request : indexes.requests) requireIndexableColumn(schema, request);
  for (const ColumnReference& hidden : indexes.truncated_times) {
    failIfError(checkTruncatedTime(hidden, schema));
  }
}

void requireTimeColumn(const Schema& schema, const ColumnReference& column) {
  const Field& field = requireColumn(schema, column);
  const bool has_own_format = field.type == TypeId::kTimestamp || field.type == TypeId::kDate;
  if (field.role != FieldRole::kDateTime && !has_own_format) {
    fail(ErrorCode::kInvalidArgument,
         "{}: the column {} has no date-time format; move it to the schema's dateTimeFieldSpecs",
         column.key, quoteForMessage(column.name));
  }
}

}  // namespace

Result<TableConfig> parseTableConfig(std::string_view json, IndexSyntaxes indexes) {
  return catchFailure([&] {
    ConfigDocument document(json);
    return readTableConfig(document, indexes);
  });
}

Result<TableConfig> parseStoredTableConfig(std::string_view json, IndexSyntaxes indexes) {
  return catchFailure([&] {
    ConfigDocument document(json, /*is_stored=*/true);
    return readTableConfig(document, indexes, /*is_stored=*/true);
  });
}

Result<TableConfig> parseTableConfigUpdate(std::string_view json, const TableConfig& current,
                                           IndexSyntaxes indexes) {
  return catchFailure([&] {
    ConfigDocument document(json);
    document.restoreSecrets(ConfigDocument(current.json));
    TableConfig next = readTableConfig(document, indexes);
    if (next.nameWithType() != current.nameWithType()) {
      fail(ErrorCode::kInvalidArgument,
           "tableName: the config is for {}, not {}; an update cannot change the name or type",
           next.nameWithType(), current.nameWithType());
    }
    if (next.stream && current.stream) checkStreamUpdate(*current.stream, *next.stream);
    checkUpsertUpdate(current, next);
    return next;
  });
}

Status checkTableAgainstSchema(const TableConfig& config, const Schema& schema) {
  return catchFailure([&] {
    if (!config.time_column.empty()) {
      requireTimeColumn(schema, {config.time_column, "segmentsConfig.timeColumnName"});
    }
    const IndexConfig& indexes = config.indexes;
    requireIndexesFit(schema, indexes);
    for (const auto& tier : config.tier_indexes) {
      if (indexes.is_stored) break;
      const Status fit = catchFailure([&] { requireIndexesFit(schema, tier.second); });
      failIfError(fit.withContext(fmt::format("with the tierOverwrites of {}", tier.first)));
    }
    for (const PartitionedColumn& partitioned : config.pruning.partitioned_columns) {
      requireColumn(schema, partitioned.column);
    }
    if (const auto& sorted = indexes.sorted_column;
        sorted && requireColumn(schema, *sorted).type.is_array) {
      fail(ErrorCode::kInvalidArgument, "{}: {} is multi-value; sort by a single-value column",
           sorted->key, quoteForMessage(sorted->name));
    }
    if (config.clustering) checkClusteringFits(*config.clustering, schema);
    if (config.upsert) resolveUpsert(*config.upsert, schema);
    if (config.is_dimension_table && schema.primary_key.empty()) {
      fail(ErrorCode::kInvalidArgument,
           "isDimTable: a dimension table needs a key; add primaryKeyColumns to the schema {}",
           schema.name);
    }
  });
}

bool exposesNulls(const Schema& schema, const TableConfig& config, const Field& field) {
  return schema.column_based_null_handling ? !field.not_null : config.null_handling_enabled;
}

}  // namespace gamay

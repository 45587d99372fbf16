#include "controller/table_bundle.h"

#include <absl/strings/ascii.h>

#include <nlohmann/json.hpp>

#include "cluster/associations.h"
#include "cluster/lake_tables.h"
#include "common/view_database.h"
#include "controller/definitions.h"
#include "controller/placement.h"
#include "index/index_type.h"
#include "ingest/transform_plan.h"
#include "table/message_format.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

std::string bundleKey(TableType type) { return absl::AsciiStrToLower(tableTypeName(type)); }

// Servers will open these files and URLs, with their own rights.
void checkPlaces(const TopicConfig& topic, const ReadPermissions& permissions) {
  std::vector<std::string> places;
  for (const auto& [key, value] : topic.client_properties) {
    if (key.ends_with(".location")) places.push_back(value);
  }
  if (topic.format) {
    places.push_back(topic.format->descriptor_path);
    places.push_back(topic.format->registry.authority_file);
    std::ranges::copy(topic.format->registry.urls, std::back_inserter(places));
  }
  for (const std::string& place : places) {
    if (place.empty()) continue;
    failIfError(permissions.check(place).withContext("a file or registry of topic " + topic.name));
  }
}

void noteIgnored(TableBundle& bundle, std::string_view key, std::span<const IgnoredKey> keys) {
  for (const IgnoredKey& each : keys) {
    bundle.ignored.push_back({fmt::format("/{}{}", key, each.path), each.value_json, each.reason});
  }
}

void addHalf(const ControllerContext& context, const User& user, TableBundle& bundle,
             const Json& half, TableType type, const ClusterState* replaced) {
  const std::string key = bundleKey(type);
  const std::string name = nameWithType(bundle.name, type);
  const TableState* current = replaced == nullptr ? nullptr : replaced->findTable(name);
  Result<TableConfig> config =
      current == nullptr
          ? parseTableConfig(half.dump(), indexSyntaxes())
          : parseTableConfigUpdate(half.dump(), current->definition->config, indexSyntaxes());
  failIfError(config.status().withContext(key));
  if (config->nameWithType() != name) {
    fail(ErrorCode::kInvalidArgument, "{} must be the config of {}, not of {}", key, name,
         config->nameWithType());
  }
  if (config->schema_name != bundle.schema.name) {
    fail(ErrorCode::kInvalidArgument, "{} needs a schema named {}, but schemaName is {}", key,
         config->schema_name, bundle.schema.name);
  }
  failIfError(checkTable(*config, bundle.schema).withContext(key));
  failIfError(catchFailure([&] { checkTasks(*config, bundle.schema); }).withContext(key));
  admitConfig(context, user, *config);
  checkAssociations(context, user, *config, bundle.schema);
  noteIgnored(bundle, key, config->ignored);
  bundle.tables.push_back(*std::move(config));
}

}  // namespace

Json TableBundle::toJson() const {
  Json json = {{"tableName", name}, {"schema", parseJson(schema.json, "the schema")}};
  for (const TableConfig& config : tables) json[bundleKey(config.type)] = publicJson(config);
  return json;
}

Json publicJson(const TableConfig& config) { return parseJson(config.public_json, "the config"); }

void admitConfig(const ControllerContext& context, const User& user, TableConfig& config) {
  user.require(Action::kManage, config.name);
  user.require(Action::kManage, config.schema_name);
  if (isInViewDatabase(config.name) || isInViewDatabase(config.schema_name)) {
    fail(ErrorCode::kInvalidArgument,
         "the database {} holds materialized views: change those with SQL", kViewDatabase);
  }
  if (config.stream && !context.read_permissions.is_open) {
    for (const TopicConfig& topic : config.stream->topics)
      checkPlaces(topic, context.read_permissions);
  }
  if (context.is_standalone) return;
  // Its log is on one server's disk, so acknowledged rows would be lost with that server.
  if (config.stream && config.stream->type == StreamType::kLocal) {
    fail(ErrorCode::kInvalidArgument,
         "table {} has streamType local, which only gamay standalone offers: in a cluster, use "
         "kafka",
         config.name);
  }
  checkPlaceable(*context.editor.read(), config);
}

void checkAssociations(const ControllerContext& context, const User& user,
                       const TableConfig& config, const Schema& schema) {
  constexpr std::chrono::seconds kLakeWaitMax(20);
  for (const AssociationConfig& association : associationsOf(config)) {
    user.require(Action::kRead, association.table);
    LakeNames names;
    addLakeTables(*context.editor.read(), association.table, user, names);
    const auto state = LakeTables::readOnce(context.fetcher, context.editor.read(), names,
                                            {std::chrono::steady_clock::now() + kLakeWaitMax});
    failIfError(resolveAssociation(*state, schema, 0, association)
                    .status()
                    .withContext("associatedColumns"));
  }
}

TableBundle parseBundle(const ControllerContext& context, std::string_view json, const User& user,
                        const ClusterState* replaced) {
  const Json body = parseJson(json, "the body");
  if (!body.contains("tableName") || !body["tableName"].is_string() || !body.contains("schema")) {
    fail(ErrorCode::kInvalidArgument,
         "the body must be an object with tableName, schema, and offline or realtime");
  }
  Result<Schema> schema = parseSchema(body["schema"].dump());
  failIfError(schema.status().withContext("schema"));
  TableBundle bundle{TableName::parse(body["tableName"].get<std::string>()).bare,
                     *std::move(schema)};
  noteIgnored(bundle, "schema", bundle.schema.ignored);

  for (const auto& [key, value] : body.items()) {
    if (key == "tableName" || key == "schema" || value.is_null()) continue;
    if (const std::optional<TableType> type = parseTableType(key);
        type && key == bundleKey(*type)) {
      addHalf(context, user, bundle, value, *type, replaced);
    } else {
      // Its value is not echoed: a misspelt "realtime" would hold secrets.
      bundle.ignored.push_back({"/" + key, "null", "unknown key"});
    }
  }
  if (bundle.tables.empty()) {
    fail(ErrorCode::kInvalidArgument, "the body needs a table config under offline or realtime");
  }
  return bundle;
}

void addBundle(const ClusterState& state, Transaction& transaction, const TableBundle& bundle,
               WallTime now) {
  for (const TableConfig& config : bundle.tables) {
    addTable(state, transaction, config, bundle.schema, now);
  }
  putSchema(state, transaction, bundle.schema, /*force=*/false);
}

}  // namespace gamay

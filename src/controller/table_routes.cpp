// /tables, and /tableConfigs, which takes a schema and its tables in one document.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "controller/definitions.h"
#include "controller/deletion.h"
#include "controller/placement.h"
#include "controller/rest.h"
#include "index/index_type.h"
#include "ingest/transform_plan.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

Json publicJson(const TableConfig& config) { return parseJson(config.public_json, "the config"); }

std::string bundleKey(TableType type) { return absl::AsciiStrToLower(tableTypeName(type)); }

// Refuses, or reports as ignored, what a cluster does not offer.
void fitToCluster(const ControllerContext& context, TableConfig& config) {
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

HttpResponse listTables(ControllerContext& context, const HttpRequest& request) {
  const bool dimensions_only =
      absl::EqualsIgnoreCase(request.queryParameter("type").value_or(""), "dimension");
  const std::optional<TableType> type =
      dimensions_only ? TableType::kOffline : typeParameter(request);
  const auto state = context.editor.read();
  std::set<std::string> sorted;
  for (const auto& [name, table] : state->tables) {
    const TableConfig& config = table->definition->config;
    if (type.value_or(config.type) != config.type) continue;
    if (!dimensions_only || config.is_dimension_table) sorted.insert(type ? name : config.name);
  }
  std::vector<std::string> names(sorted.begin(), sorted.end());
  if (!flagParameter(request, "sortAsc", true)) std::ranges::reverse(names);
  return jsonReply({{"tables", names}});
}

HttpResponse getTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json halves;
  for (const TableState* table : selectTables(*state, request)) {
    const TableConfig& config = table->definition->config;
    halves[tableTypeName(config.type)] = publicJson(config);
  }
  return jsonReply(halves);
}

HttpResponse postTable(ControllerContext& context, const HttpRequest& request) {
  TableConfig config = valueOrFail(parseTableConfig(uploadOf(request), indexSyntaxes()));
  fitToCluster(context, config);
  checkTasks(config, schemaOf(*context.editor.read(), config));
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    addTable(state, transaction, config, schemaOf(state, config), context.clock.now());
  });
  return configReply(
      {{"status", fmt::format("Table {} successfully added", config.nameWithType())}},
      config.ignored);
}

// The type that a config claims, read before the config can be: that needs the table it replaces.
std::optional<TableType> claimedType(const Json& config) {
  const auto type = config.find("tableType");
  if (type == config.end() || !type->is_string()) return std::nullopt;
  return parseTableType(type->get<std::string>());
}

HttpResponse putTable(ControllerContext& context, const HttpRequest& request) {
  const std::string& name = request.pathParameter("table");
  const std::string_view body = uploadOf(request);
  const std::optional<TableType> type = claimedType(parseJson(body, "the table config"));
  TableConfig config;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableDefinition& current = *selectTables(state, name, type).front()->definition;
    config = valueOrFail(parseTableConfigUpdate(body, current.config, indexSyntaxes()));
    fitToCluster(context, config);
    checkTasks(config, schemaOf(state, config));
    updateTable(current, transaction, config, schemaOf(state, config));
  });
  return configReply({{"status", "Table config updated for " + name}}, config.ignored);
}

HttpResponse deleteTable(ControllerContext& context, const HttpRequest& request) {
  const Deletion deletion{.now = context.clock.now(), .kept_for = retentionParameter(request)};
  std::vector<std::string> names;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    names.clear();
    for (const TableState* table : selectTables(state, request)) {
      dropTable(state, transaction, *table->definition);
      keepDeletedTable(state, transaction, *table->definition, deletion);
      names.push_back(table->definition->name);
    }
  });
  context.janitor.sweepNow();
  return statusReply(fmt::format("Tables: [{}] deleted", fmt::join(names, ", ")));
}

HttpResponse validateTable(ControllerContext& context, const HttpRequest& request) {
  TableConfig config = valueOrFail(parseTableConfig(uploadOf(request), indexSyntaxes()));
  fitToCluster(context, config);
  const auto state = context.editor.read();
  failIfError(checkTable(config, schemaOf(*state, config)));
  checkTasks(config, schemaOf(*state, config));
  return configReply({{tableTypeName(config.type), publicJson(config)}}, config.ignored);
}

// The body of /tableConfigs.
struct Bundle {
  std::string name;
  Schema schema;
  std::vector<TableConfig> tables;
  std::vector<IgnoredKey> ignored;

  void noteIgnored(std::string_view key, std::span<const IgnoredKey> keys) {
    for (const IgnoredKey& each : keys) {
      ignored.push_back({fmt::format("/{}{}", key, each.path), each.value_json, each.reason});
    }
  }

  Json toJson() const {
    Json json = {{"tableName", name}, {"schema", parseJson(schema.json, "the schema")}};
    for (const TableConfig& config : tables) json[bundleKey(config.type)] = publicJson(config);
    return json;
  }
};

void addHalf(const ControllerContext& context, Bundle& bundle, const Json& half, TableType type,
             const ClusterState* replaced) {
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
  fitToCluster(context, *config);
  bundle.noteIgnored(key, config->ignored);
  bundle.tables.push_back(*std::move(config));
}

// With `replaced`, a table that exists there is read as an update of it.
Bundle bundleIn(const ControllerContext& context, const HttpRequest& request,
                const ClusterState* replaced = nullptr) {
  const Json body = parseJson(uploadOf(request), "the body");
  if (!body.contains("tableName") || !body["tableName"].is_string() || !body.contains("schema")) {
    fail(ErrorCode::kInvalidArgument,
         "the body must be an object with tableName, schema, and offline or realtime");
  }
  Result<Schema> schema = parseSchema(body["schema"].dump());
  failIfError(schema.status().withContext("schema"));
  Bundle bundle{TableName::parse(body["tableName"].get<std::string>()).bare, *std::move(schema)};
  bundle.noteIgnored("schema", bundle.schema.ignored);

  for (const auto& [key, value] : body.items()) {
    if (key == "tableName" || key == "schema" || value.is_null()) continue;
    if (const std::optional<TableType> type = parseTableType(key);
        type && key == bundleKey(*type)) {
      addHalf(context, bundle, value, *type, replaced);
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

HttpResponse listBundles(ControllerContext& context, const HttpRequest& /*request*/) {
  const auto state = context.editor.read();
  std::set<std::string> names;
  for (const auto& [name, table] : state->tables) names.insert(table->definition->config.name);
  return jsonReply(names);
}

HttpResponse getBundle(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::vector<const TableState*> tables = selectTables(*state, request);
  Bundle bundle{tables.front()->definition->config.name, tables.front()->definition->schema};
  for (const TableState* table : tables) bundle.tables.push_back(table->definition->config);
  return jsonReply(bundle.toJson());
}

HttpResponse postBundle(ControllerContext& context, const HttpRequest& request) {
  const Bundle bundle = bundleIn(context, request);
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    for (const TableConfig& config : bundle.tables) {
      addTable(state, transaction, config, bundle.schema, context.clock.now());
    }
    putSchema(state, transaction, bundle.schema, false);
  });
  return configReply({{"status", fmt::format("TableConfigs {} successfully added", bundle.name)}},
                     bundle.ignored);
}

HttpResponse putBundle(ControllerContext& context, const HttpRequest& request) {
  Bundle bundle;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const std::string& name = selectTables(state, request).front()->definition->config.name;
    bundle = bundleIn(context, request, &state);
    if (bundle.name != name) {
      fail(ErrorCode::kInvalidArgument, "tableName is {}, but the path names {}", bundle.name,
           name);
    }
    putSchema(state, transaction, bundle.schema,
              flagParameter(request, "forceTableSchemaUpdate", false));
    for (const TableConfig& config : bundle.tables) {
      if (const TableState* current = state.findTable(config.nameWithType())) {
        updateTable(*current->definition, transaction, config, bundle.schema);
      } else {
        addTable(state, transaction, config, bundle.schema, context.clock.now());
      }
    }
  });
  return configReply({{"status", "TableConfigs updated for " + bundle.name}}, bundle.ignored);
}

HttpResponse deleteBundle(ControllerContext& context, const HttpRequest& request) {
  const Deletion deletion{.now = context.clock.now(), .kept_for = retentionParameter(request)};
  const std::string name = TableName::parse(request.pathParameter("table")).bare;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const std::vector<const TableState*> tables = selectTables(state, request);
    for (const TableState* table : tables) {
      dropTable(state, transaction, *table->definition);
      keepDeletedTable(state, transaction, *table->definition, deletion);
    }
    if (state.findSchema(name) != nullptr) dropSchema(state, transaction, name, tables);
  });
  context.janitor.sweepNow();
  return statusReply("Deleted TableConfigs: " + name);
}

HttpResponse validateBundle(ControllerContext& context, const HttpRequest& request) {
  const Bundle bundle = bundleIn(context, request);
  return configReply(bundle.toJson(), bundle.ignored);
}

}  // namespace

void addTableRoutes(Routes& routes) {
  routes.add("GET", "/tables", listTables);
  routes.add("POST", "/tables", postTable);
  routes.add("POST", "/tables/validate", validateTable);
  routes.add("GET", "/tables/{table}", getTable);
  routes.add("PUT", "/tables/{table}", putTable);
  routes.add("DELETE", "/tables/{table}", deleteTable);

  routes.add("GET", "/tableConfigs", listBundles);
  routes.add("POST", "/tableConfigs", postBundle);
  routes.add("POST", "/tableConfigs/validate", validateBundle);
  routes.add("GET", "/tableConfigs/{table}", getBundle);
  routes.add("PUT", "/tableConfigs/{table}", putBundle);
  routes.add("DELETE", "/tableConfigs/{table}", deleteBundle);
}

}  // namespace gamay

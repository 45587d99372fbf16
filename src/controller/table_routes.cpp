// /tables, and /tableConfigs, which takes a schema and its tables in one document.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "controller/definitions.h"
#include "controller/deletion.h"
#include "controller/table_bundle.h"
#include "index/index_type.h"
#include "ingest/transform_plan.h"
#include "tasks/task_settings.h"

namespace gamay {
namespace {

HttpResponse listTables(ControllerContext& context, const HttpRequest& request) {
  const bool dimensions_only =
      absl::EqualsIgnoreCase(request.queryParameter("type").value_or(""), "dimension");
  const std::optional<TableType> type =
      dimensions_only ? TableType::kOffline : typeParameter(request);
  const auto state = context.editor.read();
  std::map<std::string, int64_t> created_ms;
  for (const auto& [name, table] : state->tables) {
    const TableConfig& config = table->definition->config;
    if (type.value_or(config.type) != config.type || !isListedFor(request, name)) continue;
    if (dimensions_only && !config.is_dimension_table) continue;
    created_ms.emplace(type ? name : config.name, table->definition->created_ms);
  }
  std::vector<std::string> names;
  std::ranges::copy(std::views::keys(created_ms), std::back_inserter(names));
  const std::string_view order = request.queryParameter("sortType").value_or("name");
  if (absl::EqualsIgnoreCase(order, "creationTime")) {
    std::ranges::stable_sort(names, {},
                             [&](const std::string& name) { return created_ms.at(name); });
  } else if (!absl::EqualsIgnoreCase(order, "name")) {
    fail(ErrorCode::kInvalidArgument, "sortType must be name or creationTime");
  }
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

// What the config asks of minions.
void checkWork(const ControllerContext& context, const HttpRequest& request, TableConfig& config) {
  const std::shared_ptr<const ClusterState> state = context.editor.read();
  checkTasks(config, schemaOf(*state, config));
  checkAssociations(context, *request.user, config, schemaOf(*state, config));
}

HttpResponse postTable(ControllerContext& context, const HttpRequest& request) {
  TableConfig config = valueOrFail(parseTableConfig(definitionIn(request), indexSyntaxes()));
  admitConfig(context, *request.user, config);
  checkWork(context, request, config);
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
  const std::string body = definitionIn(request);
  const std::optional<TableType> type = claimedType(parseJson(body, "the table config"));
  TableConfig config;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableDefinition& current = *selectTables(state, name, type).front()->definition;
    config = valueOrFail(parseTableConfigUpdate(body, current.config, indexSyntaxes()));
    admitConfig(context, *request.user, config);
    checkWork(context, request, config);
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
      deleteTableRecord(state, transaction, *table->definition, deletion);
      names.push_back(table->definition->name);
    }
  });
  context.janitor.sweepNow();
  return statusReply(fmt::format("Tables: [{}] deleted", fmt::join(names, ", ")));
}

HttpResponse getTableState(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const bool is_disabled = selectOneTable(*state, request).definition->is_disabled;
  return jsonReply({{"state", is_disabled ? "disabled" : "enabled"}});
}

HttpResponse putTableState(ControllerContext& context, const HttpRequest& request) {
  const std::string wanted = absl::AsciiStrToLower(requiredParameter(request, "state"));
  if (wanted != "enable" && wanted != "disable") {
    fail(ErrorCode::kInvalidArgument, "state must be enable or disable");
  }
  std::string name;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableDefinition& table = *selectOneTable(state, request).definition;
    name = table.name;
    setDisabled(table, transaction, wanted == "disable");
  });
  return statusReply(fmt::format("Request to {} table '{}' is successful", wanted, name));
}

HttpResponse validateTable(ControllerContext& context, const HttpRequest& request) {
  TableConfig config = valueOrFail(parseTableConfig(definitionIn(request), indexSyntaxes()));
  admitConfig(context, *request.user, config);
  const auto state = context.editor.read();
  failIfError(checkTable(config, schemaOf(*state, config)));
  checkWork(context, request, config);
  return configReply({{tableTypeName(config.type), publicJson(config)}}, config.ignored);
}

TableBundle bundleIn(const ControllerContext& context, const HttpRequest& request,
                     const ClusterState* replaced = nullptr) {
  return parseBundle(context, definitionIn(request), *request.user, replaced);
}

HttpResponse listBundles(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  std::set<std::string> names;
  for (const auto& [name, table] : state->tables) {
    if (isListedFor(request, name)) names.insert(table->definition->config.name);
  }
  return jsonReply(names);
}

HttpResponse getBundle(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::vector<const TableState*> tables = selectTables(*state, request);
  TableBundle bundle{tables.front()->definition->config.name, tables.front()->definition->schema};
  for (const TableState* table : tables) bundle.tables.push_back(table->definition->config);
  return jsonReply(bundle.toJson());
}

HttpResponse postBundle(ControllerContext& context, const HttpRequest& request) {
  const TableBundle bundle = bundleIn(context, request);
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    addBundle(state, transaction, bundle, context.clock.now());
  });
  return configReply({{"status", fmt::format("TableConfigs {} successfully added", bundle.name)}},
                     bundle.ignored);
}

HttpResponse putBundle(ControllerContext& context, const HttpRequest& request) {
  TableBundle bundle;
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
      deleteTableRecord(state, transaction, *table->definition, deletion);
    }
    if (state.findSchema(name) != nullptr) dropSchema(state, transaction, name, tables);
  });
  context.janitor.sweepNow();
  return statusReply("Deleted TableConfigs: " + name);
}

HttpResponse validateBundle(ControllerContext& context, const HttpRequest& request) {
  const TableBundle bundle = bundleIn(context, request);
  return configReply(bundle.toJson(), bundle.ignored);
}

}  // namespace

void addTableRoutes(Routes& routes) {
  routes.add("GET", "/tables", Need::kLogin, listTables);
  routes.add("POST", "/tables", Need::kManage, postTable);
  routes.add("POST", "/tables/validate", Need::kManage, validateTable);
  routes.add("GET", "/tables/{table}", Need::kDescribe, getTable);
  routes.add("PUT", "/tables/{table}", Need::kManage, putTable);
  routes.add("DELETE", "/tables/{table}", Need::kManage, deleteTable);
  routes.add("GET", "/tables/{table}/state", Need::kDescribe, getTableState);
  routes.add("PUT", "/tables/{table}/state", Need::kManage, putTableState);

  routes.add("GET", "/tableConfigs", Need::kLogin, listBundles);
  routes.add("POST", "/tableConfigs", Need::kManage, postBundle);
  routes.add("POST", "/tableConfigs/validate", Need::kManage, validateBundle);
  routes.add("GET", "/tableConfigs/{table}", Need::kDescribe, getBundle);
  routes.add("PUT", "/tableConfigs/{table}", Need::kManage, putBundle);
  routes.add("DELETE", "/tableConfigs/{table}", Need::kManage, deleteBundle);
}

}  // namespace gamay

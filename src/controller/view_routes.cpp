// /logicalTables, and the reading of /views. SQL is what changes a view.
#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "controller/rest.h"
#include "controller/view_definitions.h"
#include "query/relations.h"

namespace gamay {
namespace {

HttpResponse listViews(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json names = Json::array();
  for (const auto& [key, stored] : state->views) {
    if (isListedFor(request, stored->view.name)) names.push_back(stored->view.name);
  }
  return jsonReply(names);
}

HttpResponse getView(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const std::string& name = request.pathParameter("view");
  const ViewState* stored = findView(*state, name);
  if (stored == nullptr) fail(ErrorCode::kNotFound, "there is no view {}", quoteForMessage(name));
  const CatalogView& view = stored->view;
  return jsonReply({{"name", view.name},
                    {"columns", view.column_names},
                    {"sql", view.sql},
                    {"dialect", dialectName(view.dialect)},
                    {"materialized", view.materialization.has_value()}});
}

HttpResponse listLogicalTables(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json names = Json::array();
  for (const auto& [key, logical] : state->logical_tables) {
    if (isListedFor(request, logical->config.name)) names.push_back(logical->config.name);
  }
  return jsonReply(names);
}

HttpResponse getLogicalTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  return HttpResponse::json(
      requireLogicalTable(*state, request.pathParameter("table")).config.json);
}

LogicalTableConfig logicalTableIn(const HttpRequest& request) {
  LogicalTableConfig config = valueOrFail(parseLogicalTableConfig(definitionIn(request)));
  request.user->require(Action::kManage, config.name);
  // Being part of it keeps a table from being deleted.
  for (const std::string& table : config.tables) request.user->require(Action::kManage, table);
  return config;
}

std::string doneText(std::string_view name, std::string_view verb) {
  return fmt::format("{} logical table successfully {}.", name, verb);
}

HttpResponse postLogicalTable(ControllerContext& context, const HttpRequest& request) {
  const LogicalTableConfig config = logicalTableIn(request);
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    addLogicalTable(state, transaction, config);
  });
  return configReply({{"status", doneText(config.name, "added")}}, config.ignored);
}

HttpResponse putLogicalTable(ControllerContext& context, const HttpRequest& request) {
  const LogicalTableConfig config = logicalTableIn(request);
  if (const std::string& name = request.pathParameter("table"); name != config.name) {
    fail(ErrorCode::kInvalidArgument, "tableName is {}, but the path names {}", config.name, name);
  }
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    replaceLogicalTable(state, transaction, config);
  });
  return configReply({{"status", doneText(config.name, "updated")}}, config.ignored);
}

HttpResponse deleteLogicalTable(ControllerContext& context, const HttpRequest& request) {
  const std::string& name = request.pathParameter("table");
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    dropLogicalTable(state, transaction, name);
  });
  return statusReply(doneText(name, "deleted"));
}

}  // namespace

void addViewRoutes(Routes& routes) {
  routes.add("GET", "/views", Need::kLogin, listViews);
  routes.add("GET", "/views/{view}", Need::kDescribe, getView);
  routes.add("GET", "/logicalTables", Need::kLogin, listLogicalTables);
  routes.add("POST", "/logicalTables", Need::kManage, postLogicalTable);
  routes.add("GET", "/logicalTables/{table}", Need::kDescribe, getLogicalTable);
  routes.add("PUT", "/logicalTables/{table}", Need::kManage, putLogicalTable);
  routes.add("DELETE", "/logicalTables/{table}", Need::kManage, deleteLogicalTable);
}

}  // namespace gamay

#include <nlohmann/json.hpp>

#include "controller/definitions.h"
#include "controller/reloader.h"
#include "controller/rest.h"

namespace gamay {
namespace {

Schema schemaIn(const HttpRequest& request) {
  Schema schema = valueOrFail(parseSchema(definitionIn(request)));
  request.user->require(Action::kManage, schema.name);
  return schema;
}

HttpResponse addedReply(const Schema& schema) {
  return configReply({{"status", schema.name + " successfully added"}}, schema.ignored);
}

HttpResponse listSchemas(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json names = Json::array();
  for (const auto& [name, schema] : state->schemas) {
    if (isListedFor(request, name)) names.push_back(name);
  }
  return jsonReply(names);
}

HttpResponse getSchema(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  return HttpResponse::json(requireSchema(*state, request.pathParameter("schema")).schema.json);
}

HttpResponse getTableSchema(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  return HttpResponse::json(selectTables(*state, request).front()->definition->schema.json);
}

HttpResponse postSchema(ControllerContext& context, const HttpRequest& request) {
  const Schema schema = schemaIn(request);
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    if (!flagParameter(request, "override", true) && state.findSchema(schema.name) != nullptr) {
      fail(ErrorCode::kAlreadyExists, "schema {} already exists, and override is false",
           schema.name);
    }
    putSchema(state, transaction, schema, flagParameter(request, "force", false));
  });
  return addedReply(schema);
}

HttpResponse replaceSchema(ControllerContext& context, const HttpRequest& request) {
  const std::string& name = request.pathParameter("schema");
  const Schema schema = schemaIn(request);
  const bool reloads = flagParameter(request, "reload", false);
  if (schema.name != name) {
    fail(ErrorCode::kInvalidArgument, "schemaName is {}, but the path names {}", schema.name, name);
  }
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    requireSchema(state, name);
    putSchema(state, transaction, schema, flagParameter(request, "force", false));
  });
  const auto state = context.editor.read();
  for (const auto& [table_name, table] : state->tables) {
    const TableDefinition& user = *table->definition;
    if (reloads && user.config.schema_name == name) context.reloader->submit(user.id, "");
  }
  return addedReply(schema);
}

HttpResponse deleteSchema(ControllerContext& context, const HttpRequest& request) {
  const std::string& name = request.pathParameter("schema");
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    dropSchema(state, transaction, name);
  });
  return statusReply(fmt::format("Schema {} deleted", name));
}

HttpResponse validateSchema(ControllerContext& /*context*/, const HttpRequest& request) {
  const Schema schema = schemaIn(request);
  return configReply(parseJson(schema.json, "the schema"), schema.ignored);
}

}  // namespace

void addSchemaRoutes(Routes& routes) {
  routes.add("GET", "/schemas", Need::kLogin, listSchemas);
  routes.add("POST", "/schemas", Need::kManage, postSchema);
  routes.add("POST", "/schemas/validate", Need::kManage, validateSchema);
  routes.add("GET", "/schemas/{schema}", Need::kDescribe, getSchema);
  routes.add("PUT", "/schemas/{schema}", Need::kManage, replaceSchema);
  routes.add("DELETE", "/schemas/{schema}", Need::kManage, deleteSchema);
  routes.add("GET", "/tables/{table}/schema", Need::kDescribe, getTableSchema);
}

}  // namespace gamay

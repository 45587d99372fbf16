// What the controller's routes have in common: reading requests and writing Pinot's replies.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "controller/controller_context.h"
#include "net/http_router.h"
#include "table/ignored_key.h"

namespace gamay {

using Json = nlohmann::ordered_json;

class Routes {
 public:
  using Handler = HttpResponse (*)(ControllerContext&, const HttpRequest&);

  Routes(HttpRouter& router, ControllerContext& context) : router_(router), context_(context) {}
  void add(std::string_view method, std::string_view pattern, Need need, Handler handler);
  // A POST whose body may be of any size. Its handler reads uploadOf().
  void addUpload(std::string_view path, Need need, Handler handler) {
    add("POST", path, need, handler);
    router_.allowLargeBodies(std::string(path));
  }

 private:
  HttpRouter& router_;
  ControllerContext& context_;
};

void addSchemaRoutes(Routes& routes);
void addTableRoutes(Routes& routes);
void addSegmentRoutes(Routes& routes);
void addUploadRoutes(Routes& routes);
void addReloadRoutes(Routes& routes);
void addSwapRoutes(Routes& routes);
void addRecoveryRoutes(Routes& routes);
void addStreamRoutes(Routes& routes);
void addRoutingRoutes(Routes& routes);
void addQueryRoutes(Routes& routes);
void addRebalanceRoutes(Routes& routes);
void addInstanceRoutes(Routes& routes);
void addTenantRoutes(Routes& routes);
void addStatusRoutes(Routes& routes);
void addTaskRoutes(Routes& routes);
void addViewRoutes(Routes& routes);
void addAdviceRoutes(Routes& routes);
void addInferenceRoutes(Routes& routes);

// Requests. What is malformed or missing throws a Failure that names it.

Json parseJson(std::string_view text, std::string_view what);
// The first part of a multipart body, or else all of the body.
std::string_view uploadOf(const HttpRequest& request);
// That, with the names of tables and schemas in it given in full.
std::string definitionIn(const HttpRequest& request);
// Whether it belongs in a list for the request's user and database.
bool isListedFor(const HttpRequest& request, std::string_view name);
std::string_view requiredParameter(const HttpRequest& request, std::string_view name);
bool flagParameter(const HttpRequest& request, std::string_view name, bool default_value);
std::optional<int64_t> integerParameter(const HttpRequest& request, std::string_view name);
int64_t parseInteger(std::string_view text, std::string_view what);
// For how long what a request deletes can be brought back, if it says.
std::optional<std::chrono::milliseconds> retentionParameter(const HttpRequest& request);
// From `type` or `tableType`.
std::optional<TableType> typeParameter(const HttpRequest& request);

// The halves of the table `name` that its suffix, or else `type`, selects; offline first. Never
// empty: kNotFound.
std::vector<const TableState*> selectTables(const ClusterState& state, std::string_view name,
                                            std::optional<TableType> type);
// By the path's {table} and typeParameter().
std::vector<const TableState*> selectTables(const ClusterState& state, const HttpRequest& request);
// The same, for a route that requires the type.
const TableState& selectOneTable(const ClusterState& state, const HttpRequest& request);

// Those that queries can read: all but the staged.
std::vector<const SegmentState*> listedSegments(const TableState& table);

// Replies.

HttpResponse jsonReply(const Json& body);
// As in an external view.
std::string_view replicaStateName(ReplicaState state);
// {"status": text}
HttpResponse statusReply(std::string_view text);
// `body`, with the keys of the request that have no effect.
HttpResponse configReply(Json body, std::span<const IgnoredKey> ignored);

}  // namespace gamay

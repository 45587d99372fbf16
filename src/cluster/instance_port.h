// An instance's one port, which serves both its REST routes and its role's calls (docs/rpc.md).
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <variant>

#include "cluster/rpc.h"
#include "net/http_server.h"

namespace gamay {

using RoleService =
    std::variant<ControllerService*, BrokerService*, ServerService*, MinionService*>;

// Listens and serves at once. Calls meant for another instance or cluster are refused.
//
// Stopping the result fails the calls in progress, cancels their fragments, and waits for running
// handlers, so first make those that wait return. `service` must outlive it.
Result<std::unique_ptr<HttpServer>> serveInstance(HttpServerOptions options, HttpRouter routes,
                                                  std::string_view cluster, const InstanceId& id,
                                                  RoleService service,
                                                  std::string cluster_secret = "");

// `router` with /health, /health/readiness and /health/liveness.
HttpRouter healthRoutes(const std::function<bool()>& is_ready, HttpRouter router = {});

}  // namespace gamay

#include "cluster/instance_port.h"

#include "cluster/wire/service_calls.h"

namespace gamay {
namespace {

class InstancePort final : public HttpServer {
 public:
  InstancePort(std::unique_ptr<RpcServer> rpc, std::unique_ptr<HttpServer> http)
      : rpc_(std::move(rpc)), http_(std::move(http)) {}
  ~InstancePort() override { stop(); }

  uint16_t port() const override { return http_->port(); }

  // Calls go on for as long as REST requests do, since those may be waiting for one.
  void stop() override {
    http_->stop();
    rpc_->stop();
  }

 private:
  const std::unique_ptr<RpcServer> rpc_;
  const std::unique_ptr<HttpServer> http_;
};

}  // namespace

Result<std::unique_ptr<HttpServer>> serveInstance(HttpServerOptions options, HttpRouter routes,
                                                  std::string_view cluster, const InstanceId& id,
                                                  RoleService service, std::string cluster_secret) {
  RpcServerOptions rpc_options{.channel = {.cluster_secret = std::move(cluster_secret)}};
  // A relayed query waits for its place on a thread, as a client's own does. With fewer threads,
  // small queries would queue behind the large ones that wait.
  if (std::holds_alternative<BrokerService*>(service)) {
    rpc_options.waiting_handlers_max = options.connections.value;
  }
  auto rpc = std::make_unique<RpcServer>(
      rpcName(cluster, id), std::visit([](auto* role) { return methodsOf(*role); }, service),
      rpc_options);
  options.shared_protocol = rpc->protocol();
  GAMAY_ASSIGN_OR_RETURN(auto http, HttpServer::start(options, std::move(routes)));
  return std::make_unique<InstancePort>(std::move(rpc), std::move(http));
}

HttpRouter healthRoutes(const std::function<bool()>& is_ready, HttpRouter router) {
  const auto liveness = [](const HttpRequest&) { return HttpResponse::text("OK"); };
  const auto readiness = [is_ready](const HttpRequest&) {
    return is_ready()
               ? HttpResponse::text("OK")
               : HttpResponse::error(503, "the node is still loading its tables, or is stopping");
  };
  router.add("GET", "/health", readiness, Need::kNothing);
  router.add("GET", "/health/readiness", readiness, Need::kNothing);
  router.add("GET", "/health/liveness", liveness, Need::kNothing);
  return router;
}

}  // namespace gamay

// What stands between a process's roles and the network: TLS, users, and the routes that every port
// has.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "cli/service_options.h"
#include "net/http_server.h"

namespace gamay {

class MetricsWriter;
class PostgresPort;
class UserDirectory;
struct ProcessResources;
struct RunningRole;

// The first line of a file. Throws a Failure that names `flag`.
std::string readSecretFile(const std::string& path, std::string_view flag);

// It must outlive the ports and the roles. What fails throws a Failure.
class FrontDoor {
 public:
  // Refuses to be open to a network by accident.
  FrontDoor(const ServiceOptions& options, std::string host);
  ~FrontDoor();

  const ServiceOptions& options() const { return options_; }
  UserDirectory* users() const { return users_.get(); }
  const std::shared_ptr<const TlsContext>& tls() const { return tls_; }
  std::string urlOf(std::string_view host, uint16_t port) const;

  HttpServerOptions portOptions(const RunningRole& role, uint16_t port);
  // Takes the routes of `role`. /metrics tells of all `roles`, which are those of `process`.
  HttpRouter routesOf(RunningRole& role, const std::vector<const RunningRole*>& roles,
                      const ProcessResources& process);
  // nullptr unless the options ask for one and `role` is a broker.
  std::unique_ptr<PostgresPort> openPostgresPort(const RunningRole& role) const;

  // Turns new queries away, and waits a bounded time for the running ones to end.
  void drain(const RunningRole& role);

 private:
  void noteAnswer(const HttpRequest& request, int status);
  void writeMetrics(const ProcessResources& process, MetricsWriter& out) const;

  const ServiceOptions options_;
  const std::string host_;
  std::unique_ptr<UserDirectory> users_;
  std::shared_ptr<const TlsContext> tls_;
  std::atomic<bool> is_draining_ = false;
  std::array<std::atomic<uint64_t>, 600> answer_counts_{};  // By status.
};

}  // namespace gamay

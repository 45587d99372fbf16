// The broker's port for PostgreSQL's clients (docs/postgres.md).
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "net/tcp_server.h"

namespace gamay {

class QueryCoordinator;
class TlsContext;
class UserDirectory;

namespace pg {
class Connection;
class Session;
}  // namespace pg

struct PostgresOptions {
  std::string host;
  uint16_t port = 0;  // 0 takes any free port.
  std::shared_ptr<const TlsContext> tls;
  UserDirectory* users = nullptr;
};

// Serves from construction to destruction, which waits for running queries: end those first.
class PostgresPort {
 public:
  // Throws a Failure if the address is taken.
  PostgresPort(QueryCoordinator& coordinator, PostgresOptions options);

  uint16_t port() const { return tcp_->port(); }

 private:
  struct Entry {
    int32_t secret = 0;
    pg::Session* session = nullptr;
  };

  void serve(Socket& socket);
  void converse(pg::Connection& connection);

  QueryCoordinator& coordinator_;
  const PostgresOptions options_;
  std::mutex mutex_;
  int32_t last_session_ = 0;
  std::map<int32_t, Entry> sessions_;
  const std::unique_ptr<TcpServer> tcp_;
};

}  // namespace gamay

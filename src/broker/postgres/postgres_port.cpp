#include "broker/postgres/postgres_port.h"

#include <absl/cleanup/cleanup.h>

#include "broker/postgres/session.h"
#include "common/block_cache.h"
#include "common/limits.h"
#include "common/log.h"
#include "net/crypto.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kLoginPatience(30);

void sendFatal(pg::Connection& connection, std::string_view sql_state, std::string_view message) {
  connection.sendError("FATAL", sql_state, message);
  if (connection.socket().write(connection.output()).ok()) connection.socket().drain();
}

void turnAway(Socket& socket) {
  pg::Connection connection(socket);
  sendFatal(connection, "53300", "the connections would be " + limits::connections.excess());
}

}  // namespace

PostgresPort::PostgresPort(QueryCoordinator& coordinator, PostgresOptions options)
    : coordinator_(coordinator),
      options_(std::move(options)),
      tcp_(valueOrFail(TcpServer::start({.host = options_.host,
                                         .port = options_.port,
                                         .connections_max = limits::connections.value,
                                         .idle_time_max = kLoginPatience,
                                         .serve =
                                             [this](Socket& socket) {
                                               serve(socket);
                                               return false;
                                             },
                                         .refuse = turnAway}))) {}

void PostgresPort::serve(Socket& socket) {
  const BlockCache blocks;
  pg::Connection connection(socket);
  try {
    converse(connection);
  } catch (const pg::Disconnected&) {
    return;
  } catch (const Failure& failure) {
    const bool is_denied = failure.status().code() == ErrorCode::kAccessDenied;
    if (is_denied) logWarning("a PostgreSQL client was refused: {}", failure.what());
    sendFatal(connection, is_denied ? "28P01" : "08P01", failure.what());
  } catch (const std::exception& error) {
    logError("a PostgreSQL session failed: {}", error.what());
  }
}

void PostgresPort::converse(pg::Connection& connection) {
  const auto opening = pg::logIn(connection, options_.tls.get(), options_.users);
  if (const auto* key = std::get_if<pg::CancelKey>(&opening)) {
    const std::scoped_lock lock(mutex_);
    const auto found = sessions_.find(key->session);
    if (found != sessions_.end() && found->second.secret == key->secret)
      found->second.session->cancel();
    return;
  }
  pg::Session session(connection, coordinator_, options_.users,
                      std::get<pg::StartupParameters>(opening));
  pg::CancelKey key{.secret = pg::FieldReader(randomBytes(sizeof(int32_t))).get<int32_t>()};
  {
    const std::scoped_lock lock(mutex_);
    do {
      key.session = last_session_ = (last_session_ % INT32_MAX) + 1;
    } while (!sessions_.try_emplace(key.session, key.secret, &session).second);
  }
  const absl::Cleanup forget = [&] {
    const std::scoped_lock lock(mutex_);
    sessions_.erase(key.session);
  };
  session.run(key);
}

}  // namespace gamay

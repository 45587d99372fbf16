// A connection's opening: TLS, the client's parameters, and SCRAM-SHA-256.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "broker/postgres/connection.h"

namespace gamay {
class TlsContext;
class UserDirectory;
}  // namespace gamay

namespace gamay::pg {

// What lets a second connection cancel a session's query.
struct CancelKey {
  int32_t session = 0;
  int32_t secret = 0;
};

using StartupParameters = std::map<std::string, std::string>;

// Either pointer may be null. With `tls`, a client must use it, and with `users`, it must prove the
// parameter "user". Throws a Failure.
std::variant<StartupParameters, CancelKey> logIn(Connection& connection, const TlsContext* tls,
                                                 UserDirectory* users);

}  // namespace gamay::pg

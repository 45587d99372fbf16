// A client's query, as the routes /query/sql and /query take it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"
#include "net/http.h"

namespace gamay {

struct QueryCall {
  std::string sql;
  std::string options;     // queryOptions: "a=b;c=d".
  std::string asked_host;  // The name by which the client reached this broker, if it did directly.
  std::shared_ptr<const User> user = User::unrestricted();

  // Unless the query's own options name another.
  void useDatabase(std::string_view database);
};

// From {"sql": .., "queryOptions": ..}. Other keys are ignored. Fails with kInvalidArgument.
Result<QueryCall> parseQueryCall(std::string_view json);
// From the body of a POST, or else from the parameters of the same names. The parameters getCursor
// and numRows become options.
Result<QueryCall> readQueryCall(const HttpRequest& request);

// Parameters of the URL. A malformed one throws a kInvalidArgument Failure.
bool readFlag(const HttpRequest& request, std::string_view name);
std::optional<uint64_t> readCount(const HttpRequest& request, std::string_view name, int64_t least);

}  // namespace gamay

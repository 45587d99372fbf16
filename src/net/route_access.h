// What a route asks of its caller. The router checks it, so no handler can forget to.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "net/http.h"

namespace gamay {

enum class Need : uint8_t {
  kNothing,
  kLogin,  // The handler shows each user only their own part.
  // On each table that the path or the parameters name. Where they name none, on some table: the
  // handler then checks the one that it finds.
  kDescribe,
  kRead,
  kWrite,
  kManage,
  kMonitor,
  kAdmin,
};

std::string_view nameOf(Need need);

// By the header `database`.
std::string_view databaseOf(const HttpRequest& request);
// The full name of a table that the request names. Throws a Failure if it is another database's.
std::string fullNameIn(const HttpRequest& request, std::string_view table);

// Gives the tables in the request's path and parameters their full names. Throws a kAccessDenied
// Failure unless its user has what is needed.
void admitRequest(HttpRequest& request, Need need);

}  // namespace gamay

// Lets any controller take any request, though only the leader writes.
#pragma once

#include <optional>

#include "controller/controller_context.h"
#include "net/http.h"

namespace gamay {

// The leader's reply, or nothing if `member` leads and so must answer. It waits out an election,
// but sends the request at most once. Throws kUnavailable if no leader answers, or if the one that
// was sent the request loses the lead first.
std::optional<HttpResponse> forwardToLeader(const ControllerContext& context, HttpRequest& request);

// The handler of a GET that only the leader can answer.
template <HttpResponse (*kHandler)(ControllerContext&, const HttpRequest&)>
HttpResponse onLeader(ControllerContext& context, const HttpRequest& request) {
  HttpRequest copy = request;
  if (auto reply = forwardToLeader(context, copy)) return *std::move(reply);
  return kHandler(context, request);
}

}  // namespace gamay

#include "net/http_router.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/log.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using Segments = std::span<const std::string>;

std::vector<std::string> splitPath(std::string_view path) {
  return absl::StrSplit(path, '/', absl::SkipEmpty());
}

bool isParameter(const std::string& segment) { return segment.starts_with('{'); }

bool matches(Segments pattern, Segments path) {
  return std::ranges::equal(pattern, path, [](const std::string& wanted, const std::string& given) {
    return isParameter(wanted) || wanted == given;
  });
}

bool isMoreLiteral(Segments a, Segments b) {
  return std::ranges::lexicographical_compare(a, b, {}, isParameter, isParameter);
}

HttpResponse callGuarded(const HttpHandler& handler, Need need, HttpRequest& request) {
  if (need != Need::kNothing && request.user->isAnonymous()) {
    return HttpResponse::unauthenticated("this route needs a password or a token");
  }
  try {
    Result<HttpResponse> response = catchFailure([&] {
      admitRequest(request, need);
      return handler(request);
    });
    return response.ok() ? *std::move(response) : HttpResponse::error(response.status());
  } catch (const std::exception& error) {
    logError("{} {} failed: {}", request.method, request.path, error.what());
    return HttpResponse::error(500, fmt::format("internal error: {}", error.what()));
  } catch (...) {
    logError("{} {} failed", request.method, request.path);
    return HttpResponse::error(500, "internal error");
  }
}

}  // namespace

void HttpRouter::add(std::string_view method, std::string_view pattern, HttpHandler handler,
                     Need need) {
  routes_.push_back({std::string(method), splitPath(pattern), std::move(handler), need});
}

std::string HttpRouter::routesAsJson() const {
  std::vector<std::string> routes;
  routes.reserve(routes_.size());
  for (const Route& route : routes_) {
    routes.push_back(fmt::format(R"({{"method":"{}","path":"/{}","needs":"{}"}})", route.method,
                                 fmt::join(route.segments, "/"), nameOf(route.need)));
  }
  return fmt::format("[{}]", fmt::join(routes, ","));
}

bool HttpRouter::allowsLargeBodies(std::string_view path) const {
  return std::ranges::find(large_body_paths_, path) != large_body_paths_.end();
}

HttpResponse HttpRouter::route(HttpRequest& request) const {
  std::vector<std::string> path = splitPath(request.path);
  for (std::string& segment : path) {
    if (absl::StrContains(segment, '%')) segment = percentDecode(segment);
  }
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view(request.method);

  const Route* best = nullptr;
  for (const Route& route : routes_) {
    if (!matches(route.segments, path) || route.method != method) continue;
    if (best == nullptr || isMoreLiteral(route.segments, best->segments)) best = &route;
  }
  if (best == nullptr) {
    std::set<std::string_view> other_methods;
    for (const Route& route : routes_) {
      if (matches(route.segments, path)) other_methods.insert(route.method);
    }
    if (other_methods.empty()) {
      return HttpResponse::error(404, "there is no route " + quoteForMessage(request.path));
    }
    const std::string allowed = fmt::to_string(fmt::join(other_methods, ", "));
    HttpResponse response = HttpResponse::error(
        405, fmt::format("{} takes only {}", quoteForMessage(request.path), allowed));
    response.headers.emplace_back("Allow", allowed);
    return response;
  }

  request.path_parameters.clear();
  for (size_t i = 0; i < path.size(); ++i) {
    if (const std::string& segment = best->segments[i]; isParameter(segment)) {
      request.path_parameters.emplace_back(segment.substr(1, segment.size() - 2), path[i]);
    }
  }
  return callGuarded(best->handler, best->need, request);
}

}  // namespace gamay

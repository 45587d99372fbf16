// Chooses a handler by method and path. Add every route first; then route() is safe from any
// thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "net/http.h"
#include "net/route_access.h"

namespace gamay {

class HttpRouter {
 public:
  // `pattern` is like "/tables/{table}/schema". Where several match, a literal segment beats a
  // parameter, from the left. Empty segments, as after a final slash, do not count.
  void add(std::string_view method, std::string_view pattern, HttpHandler handler,
           Need need = Need::kAdmin);
  // The handlers of `path`, which has no parameter, read content() rather than `body`.
  void allowLargeBodies(std::string path) { large_body_paths_.push_back(std::move(path)); }
  bool allowsLargeBodies(std::string_view path) const;

  // Answers 401, 403, 404 or 405 itself, and turns a handler's exception into a response. HEAD goes
  // to GET.
  HttpResponse route(HttpRequest& request) const;

  // [{"method", "path", "needs"}, ...]
  std::string routesAsJson() const;

 private:
  struct Route {
    std::string method;
    std::vector<std::string> segments;
    HttpHandler handler;
    Need need = Need::kAdmin;
  };

  std::vector<Route> routes_;
  std::vector<std::string> large_body_paths_;
};

}  // namespace gamay

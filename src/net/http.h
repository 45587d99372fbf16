// HTTP requests and responses, as servers and clients both see them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"
#include "common/user.h"

namespace gamay {

// Names and values, in order. A name may repeat.
using HttpFields = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::string_view kJsonContentType = "application/json";

// A body that is too large for memory, as one mapped from a file is. It stands in for `body`.
struct LargeBody {
  std::string_view bytes;
  std::shared_ptr<const void> owner;  // Keeps `bytes` alive. Null where there is no such body.
};

struct HttpRequest {
  std::string method = "GET";
  std::string path = "/";  // Percent-encoded, without the query.
  HttpFields query;        // Decoded.
  HttpFields headers;
  std::string body;
  HttpFields path_parameters;  // Decoded. Set by the HttpRouter.
  LargeBody large_body;        // A server gives one only to the routes that allow it.
  std::shared_ptr<const User> user = User::unrestricted();  // Set by a server's screen. Never null.

  std::string_view content() const { return large_body.owner ? large_body.bytes : body; }
  // The first with that name, ignoring case.
  std::optional<std::string_view> header(std::string_view name) const;
  // The first with that name.
  std::optional<std::string_view> queryParameter(std::string_view name) const;
  std::vector<std::string> queryParameters(std::string_view name) const;
  // `name` must be in the pattern of the route that matched.
  const std::string& pathParameter(std::string_view name) const;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  HttpFields headers;  // Beside Content-Type and Content-Length.
  LargeBody large_body;

  std::string_view content() const { return large_body.owner ? large_body.bytes : body; }

  static HttpResponse json(std::string body, int status = 200);
  static HttpResponse text(std::string body, int status = 200);
  // In Pinot's form: {"code":404,"error":"message"}.
  static HttpResponse error(int status, std::string_view message);
  // With the status that suits its code: 400, 404, 409, 503 and so on.
  static HttpResponse error(const Status& error);
  // 401, with its challenge.
  static HttpResponse unauthenticated(std::string_view message);

  // The first with that name, ignoring case.
  std::optional<std::string_view> header(std::string_view name) const;
};

// May block, and is called from many threads at once. A Failure that it throws is answered with
// HttpResponse::error(), and any other exception with 500.
using HttpHandler = std::function<HttpResponse(HttpRequest&)>;

// Sees a request before its body is read, and sets its user. It may add headers to whatever the
// reply will be. A response that it returns is that reply, and ends the connection.
using HttpScreen =
    std::function<std::optional<HttpResponse>(HttpRequest&, HttpFields& reply_headers)>;

// Escapes all but letters, digits and "-._~", so that `text` can be a path segment or query value.
std::string percentEncode(std::string_view text);
// A '%' that starts no escape stands for itself.
std::string percentDecode(std::string_view text);
// "a=1&b=x+y", as in a URL or a form.
HttpFields parseQueryString(std::string_view text);

}  // namespace gamay

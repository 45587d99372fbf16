// What every HTTP request passes first: it must not come from a foreign web page, and its
// credentials must be right.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/http.h"

namespace gamay {

class UserDirectory;

// "localhost", "127.0.0.2", "::1" or "[::1]".
bool isLoopback(std::string_view host);

// Safe to call from any thread.
struct Gate {
  UserDirectory* users = nullptr;            // Without them, everyone may do everything.
  std::vector<std::string> allowed_origins;  // Such as "https://app.example.com".
  bool listens_on_loopback = true;

  // An HttpScreen.
  std::optional<HttpResponse> operator()(HttpRequest& request, HttpFields& reply_headers) const;
};

}  // namespace gamay

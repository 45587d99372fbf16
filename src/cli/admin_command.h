// What the commands that keep pinot-admin's names and flags have in common.
#pragma once

#include <cstdint>
#include <string>

#include "common/status.h"
#include "net/http.h"

namespace gamay {

struct Credentials {
  std::string user;
  std::string password;
  std::string auth_token;

  // As ControllerClient takes it. Empty if there are none.
  std::string token() const;
};

struct ControllerOptions {
  std::string protocol = "http";
  std::string host = "localhost";
  uint16_t port = 9000;
  std::string database;
  Credentials credentials;
  bool execute = false;
};

// Sends a JSON request and prints the reply. Without `execute`, only says what it would send.
Status sendToController(const ControllerOptions& controller, HttpRequest request);

// With those of the environment, if it has any.
HttpRequest withCredentials(HttpRequest request);

}  // namespace gamay

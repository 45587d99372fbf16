// What the commands that keep pinot-admin's names and flags have in common.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/status.h"
#include "net/http.h"
#include "table/ignored_key.h"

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

// As it is.
void printText(std::string_view text);
// A line on stdout, and a line on stderr.
void printProgress(std::string_view sentence);
void printWarning(std::string_view sentence);
// It may quote a server or a file, so only its line breaks reach the terminal as they are.
void printError(std::string_view message);
void warnOfIgnoredKeys(std::string_view file, std::span<const IgnoredKey> keys);

}  // namespace gamay

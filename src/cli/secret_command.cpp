#include "cli/secret_command.h"

#include <unistd.h>

#include <iostream>

#include "access/secrets.h"
#include "cli/printing.h"

namespace gamay {
namespace {

// Never from an argument, which other users of the machine could see.
std::string readPassword() {
  if (::isatty(STDIN_FILENO) == 1) {
    const char* typed = ::getpass("Password: ");
    return typed == nullptr ? "" : typed;
  }
  std::string line;
  std::getline(std::cin, line);
  if (line.ends_with('\r')) line.pop_back();
  return line;
}

}  // namespace

Status runSecret(const SecretOptions& options) {
  if (options.kind == "password") {
    const std::string password = readPassword();
    if (password.empty()) return {ErrorCode::kInvalidArgument, "the password is empty"};
    printProgress(PasswordHash::of(password).text());
    return {};
  }
  const std::string token = newToken();
  printProgress(token);
  if (options.kind == "token") printProgress(tokenHashOf(token));
  return {};
}

}  // namespace gamay

// The YAML file of users (docs/security.md).
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "access/secrets.h"
#include "common/user.h"

namespace gamay {

struct Account {
  std::shared_ptr<const User> user;
  std::optional<PasswordHash> password;
  std::vector<std::string> token_hashes;
};

using Accounts = std::map<std::string, Account, std::less<>>;

// Errors give the line. They quote no value, since a wrong one may be a password.
Result<Accounts> parseUsersFile(const std::string& yaml);

}  // namespace gamay

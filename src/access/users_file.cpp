#include "access/users_file.h"

#include <yaml-cpp/yaml.h>

#include <set>

namespace gamay {
namespace {

[[noreturn]] void reject(const YAML::Mark& mark, std::string_view problem) {
  fail(ErrorCode::kInvalidArgument, "line {}: {}", std::max(mark.line, 0) + 1, problem);
}

// One value, or a list of them.
std::vector<std::string> textsOf(const YAML::Node& node) {
  return node.IsSequence() ? node.as<std::vector<std::string>>()
                           : std::vector{node.as<std::string>()};
}

std::vector<std::string> tablesOf(const YAML::Node& node) {
  std::vector<std::string> patterns = textsOf(node);
  for (const std::string& pattern : patterns) {
    if (pattern.empty() || pattern.find('*') < pattern.size() - 1 ||
        pattern.ends_with("_OFFLINE") || pattern.ends_with("_REALTIME")) {
      reject(node.Mark(), "name tables without _OFFLINE or _REALTIME, and with * only at the end");
    }
  }
  return patterns;
}

Account accountOf(const YAML::Node& name, const YAML::Node& settings) {
  User user{.name = name.as<std::string>()};
  if (user.name.empty() || user.name.find(':') != std::string::npos || !settings.IsMap()) {
    reject(name.Mark(), "expected a user's name, which has no colon, with its settings below it");
  }
  Account account;
  for (const auto& entry : settings) {
    const auto key = entry.first.as<std::string>();
    const YAML::Node value = entry.second;
    if (key == "password") {
      account.password = PasswordHash::parse(value.as<std::string>());
      if (!account.password)
        reject(value.Mark(), "give the hash that `gamay secret password` prints");
    } else if (key == "token") {
      account.token_hashes = textsOf(value);
      if (!std::ranges::all_of(account.token_hashes, isTokenHash)) {
        reject(value.Mark(), "give the hash that `gamay secret token` prints");
      }
    } else if (key == "admin" || key == "monitor") {
      (key == "admin" ? user.is_admin : user.is_monitor) = value.as<bool>();
    } else if (key == "read" || key == "write") {
      (key == "read" ? user.readable : user.writable) = tablesOf(value);
    } else if (key == "manage") {
      user.managed = tablesOf(value);
    } else {
      reject(entry.first.Mark(),
             "a user's keys are password, token, admin, monitor, read, write and manage");
    }
  }
  if (!account.password && account.token_hashes.empty()) {
    reject(name.Mark(), "a user needs a password or a token");
  }
  account.user = std::make_shared<const User>(std::move(user));
  return account;
}

Accounts accountsOf(const std::string& yaml) try {
  const YAML::Node root = YAML::Load(yaml);
  if (!root.IsMap() || root.size() == 0) reject(root.Mark(), "the file names no user");
  Accounts accounts;
  std::set<std::string> tokens;
  for (const auto& entry : root) {
    Account account = accountOf(entry.first, entry.second);
    for (const std::string& hash : account.token_hashes) {
      if (!tokens.insert(hash).second) reject(entry.first.Mark(), "this user's token is another's");
    }
    const std::string name = account.user->name;
    if (!accounts.emplace(name, std::move(account)).second) {
      reject(entry.first.Mark(), "this user is named twice");
    }
  }
  return accounts;
} catch (const YAML::Exception& error) {
  reject(error.mark, R"(this is not YAML of the form expected; a * needs quotes, as in ["*"])");
}

}  // namespace

Result<Accounts> parseUsersFile(const std::string& yaml) {
  return catchFailure([&] { return accountsOf(yaml); });
}

}  // namespace gamay

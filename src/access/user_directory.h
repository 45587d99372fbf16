// A node's users. It follows changes to their file, so that none needs a restart.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "access/users_file.h"

namespace gamay {

// Safe to call from any thread.
class UserDirectory {
 public:
  static constexpr std::chrono::seconds kRereadPeriod{1};

  static Result<std::unique_ptr<UserDirectory>> open(std::string path);

  // By a Basic or a Bearer header. These two give nullptr if there is no such user.
  std::shared_ptr<const User> authenticate(std::string_view authorization);
  std::shared_ptr<const User> find(std::string_view name);

  // For a name with no password, one that nothing matches, so that callers cannot tell who exists.
  PasswordHash passwordOf(std::string_view name);

 private:
  explicit UserDirectory(std::string path);

  std::shared_ptr<const Accounts> accounts();
  Status reread();
  std::shared_ptr<const User> checkPassword(std::string_view name, std::string_view password);

  const std::string path_;
  const std::string key_;  // This process's own, for hashes that must be quick.

  std::mutex mutex_;
  std::chrono::steady_clock::time_point read_at_;
  std::string text_;
  std::string last_fault_;
  std::shared_ptr<const Accounts> accounts_;
  // For each user, a quick hash of the last password that was right and of what it was held to.
  std::map<std::string, std::string, std::less<>> accepted_;
};

}  // namespace gamay

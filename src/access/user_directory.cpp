#include "access/user_directory.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "common/log.h"
#include "net/crypto.h"
#include "storage/file_system.h"

namespace gamay {

UserDirectory::UserDirectory(std::string path)
    : path_(std::move(path)), key_(randomBytes(kDigestBytes)) {}

Result<std::unique_ptr<UserDirectory>> UserDirectory::open(std::string path) {
  std::unique_ptr<UserDirectory> directory(new UserDirectory(std::move(path)));
  GAMAY_RETURN_IF_ERROR(directory->reread());
  return directory;
}

std::shared_ptr<const User> UserDirectory::authenticate(std::string_view authorization) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(authorization, absl::MaxSplits(' ', 1));
  if (absl::EqualsIgnoreCase(parts.first, "Bearer")) {
    const std::string hash = tokenHashOf(parts.second);
    const std::shared_ptr<const Accounts> all = accounts();
    for (const auto& [name, account] : *all) {
      if (std::ranges::count(account.token_hashes, hash) > 0) return account.user;
    }
    return nullptr;
  }
  std::string pair;
  if (!absl::EqualsIgnoreCase(parts.first, "Basic") || !absl::Base64Unescape(parts.second, &pair)) {
    return nullptr;
  }
  const std::pair<std::string_view, std::string_view> login =
      absl::StrSplit(pair, absl::MaxSplits(':', 1));
  return checkPassword(login.first, login.second);
}

std::shared_ptr<const User> UserDirectory::find(std::string_view name) {
  const std::shared_ptr<const Accounts> all = accounts();
  const auto found = all->find(name);
  return found == all->end() ? nullptr : found->second.user;
}

PasswordHash UserDirectory::passwordOf(std::string_view name) {
  const std::shared_ptr<const Accounts> all = accounts();
  const auto found = all->find(name);
  if (found != all->end() && found->second.password) return *found->second.password;
  return {.salt = hmacSha256(key_, name).substr(0, kDigestBytes / 2),
          .stored_key = randomBytes(kDigestBytes),
          .server_key = randomBytes(kDigestBytes)};
}

// Basic authentication sends the password with each request, and the slow hash would dwarf most.
std::shared_ptr<const User> UserDirectory::checkPassword(std::string_view name,
                                                         std::string_view password) {
  const PasswordHash hash = passwordOf(name);
  const std::string quick = hmacSha256(key_, hash.stored_key + std::string(password));
  std::unique_lock lock(mutex_);
  const auto known = accepted_.find(name);
  const bool is_known = known != accepted_.end() && isSameSecret(known->second, quick);
  lock.unlock();
  if (!is_known) {
    if (!hash.accepts(password)) return nullptr;
    const std::scoped_lock relock(mutex_);
    accepted_[std::string(name)] = quick;
  }
  return find(name);
}

std::shared_ptr<const Accounts> UserDirectory::accounts() {
  const std::scoped_lock lock(mutex_);
  if (std::chrono::steady_clock::now() >= read_at_ + kRereadPeriod) {
    const Status read = reread();
    if (!read.ok() && read.message() != last_fault_) {
      logWarning("the users stay as they were: {}", read.message());
    }
    last_fault_ = read.message();
  }
  return accounts_;
}

Status UserDirectory::reread() {
  read_at_ = std::chrono::steady_clock::now();
  GAMAY_ASSIGN_OR_RETURN(std::string text, readLocalFile(path_));
  if (accounts_ && text == text_) return {};
  Result<Accounts> accounts = parseUsersFile(text);
  GAMAY_RETURN_IF_ERROR(accounts.status().withContext(path_));
  accounts_ = std::make_shared<const Accounts>(*std::move(accounts));
  text_ = std::move(text);
  return {};
}

}  // namespace gamay

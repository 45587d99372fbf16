#include "common/user.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>

#include "common/as_of.h"
#include "common/value_text.h"
#include "common/view_database.h"

namespace gamay {
namespace {

bool covers(std::string_view pattern, std::string_view table) {
  return absl::ConsumeSuffix(&pattern, "*") ? absl::StartsWithIgnoreCase(table, pattern)
                                            : absl::EqualsIgnoreCase(table, pattern);
}

bool grants(const User& user, Action action, const auto& accepts) {
  const auto in = [&](const auto& patterns) { return std::ranges::any_of(patterns, accepts); };
  if (user.is_admin || in(user.managed)) return true;
  if (action == Action::kDescribe) return user.is_monitor || in(user.readable) || in(user.writable);
  return action != Action::kManage && in(action == Action::kRead ? user.readable : user.writable);
}

// It has no owner, so the threads that copy it share no counter.
std::shared_ptr<const User> pointTo(const User& user) { return {std::shared_ptr<void>(), &user}; }

}  // namespace

std::shared_ptr<const User> User::unrestricted() {
  static const User kUser{.is_admin = true};
  return pointTo(kUser);
}

std::shared_ptr<const User> User::anonymous() {
  static const User kUser;
  return pointTo(kUser);
}

bool User::may(Action action, std::string_view table) const {
  if (!is_admin && isInViewDatabase(table)) return is_monitor && action == Action::kDescribe;
  table = withoutAsOf(table);
  if (!absl::ConsumeSuffix(&table, "_OFFLINE")) absl::ConsumeSuffix(&table, "_REALTIME");
  return grants(*this, action, [&](const std::string& pattern) { return covers(pattern, table); });
}

bool User::mayOnSomeTable(Action action) const {
  return grants(*this, action, [](const std::string& /*pattern*/) { return true; });
}

void User::require(Action action, std::string_view table) const {
  constexpr std::array kVerbs = {"describe", "read", "write to", "manage"};
  if (may(action, table)) return;
  refuse(fmt::format("{} {}", kVerbs.at(static_cast<size_t>(action)), quoteForMessage(table)));
}

void User::requireMonitor() const {
  if (!mayMonitor()) refuse("monitor the cluster");
}

void User::refuse(std::string_view deed) const {
  fail(ErrorCode::kAccessDenied, "the user {} may not {}", quoteForMessage(name), deed);
}

}  // namespace gamay

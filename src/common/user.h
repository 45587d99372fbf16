// Who is asking, and what they may do (docs/security.md).
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay {

// On a table. Each of the last three brings kDescribe with it, and kManage brings all.
enum class Action : uint8_t { kDescribe, kRead, kWrite, kManage };

struct User {
  std::string name;  // Empty for the two below.
  bool is_admin = false;
  bool is_monitor = false;  // Sees the nodes, all queries, and what describes each table.
  // Names of tables, in any case. One that ends in * stands for all that begin so.
  std::vector<std::string> readable;
  std::vector<std::string> writable;
  std::vector<std::string> managed;

  // Everyone, where there is no authentication.
  static std::shared_ptr<const User> unrestricted();
  // Whoever gives no credentials, where there is.
  static std::shared_ptr<const User> anonymous();

  bool isAnonymous() const { return name.empty() && !is_admin; }
  bool mayMonitor() const { return is_admin || is_monitor; }
  // `table` may end in _OFFLINE or _REALTIME, and need not exist.
  bool may(Action action, std::string_view table) const;
  bool mayOnSomeTable(Action action) const;

  // These throw a kAccessDenied Failure.
  void require(Action action, std::string_view table) const;
  void requireMonitor() const;
  [[noreturn]] void refuse(std::string_view deed) const;
};

}  // namespace gamay

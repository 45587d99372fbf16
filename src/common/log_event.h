// The parts of a log line that programs read: its format, its fields and its request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/log.h"

namespace gamay {

enum class LogFormat : uint8_t { kText, kJson };

// To be called before the process has a second thread.
void setLogFormat(LogFormat format);

using LogFields = std::vector<std::pair<std::string_view, std::variant<int64_t, std::string>>>;

void logEvent(LogLevel level, std::string_view message, LogFields fields);

// While it lives, each line that its thread logs names the request.
class RequestScope {
 public:
  // Takes a new id, which no other request of this process has had, even before a restart.
  RequestScope();
  RequestScope(const RequestScope&) = delete;
  RequestScope& operator=(const RequestScope&) = delete;
  ~RequestScope();

  // nullptr outside a request.
  static const RequestScope* current();

  uint64_t id() const { return id_; }

 private:
  const uint64_t id_;
  const RequestScope* const outer_;
};

}  // namespace gamay

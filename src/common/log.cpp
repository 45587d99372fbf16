#include "common/log.h"

#include <absl/strings/str_replace.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/clock.h"
#include "common/log_event.h"
#include "common/value_text.h"

namespace gamay {
namespace {

LogFormat log_format = LogFormat::kText;
thread_local const RequestScope* current_request = nullptr;

spdlog::logger& processLogger() {
  // Never destroyed, since threads may still log while the process exits.
  static spdlog::logger* const kLogger = [] {
    auto* logger = new spdlog::logger("gamay", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return logger;
  }();
  return *kLogger;
}

spdlog::level::level_enum toSpdlog(LogLevel level) {
  if (level == LogLevel::kInfo) return spdlog::level::info;
  return level == LogLevel::kWarning ? spdlog::level::warn : spdlog::level::err;
}

// Fit for both formats.
std::string inQuotes(std::string_view text) {
  return '"' + absl::StrReplaceAll(escapeControls(text), {{"\\", "\\\\"}, {"\"", "\\\""}}) + '"';
}

// Counting from the time in microseconds keeps ids unique across restarts.
uint64_t newRequestId() {
  static std::atomic<uint64_t> next = SystemClock().nowMillis() * 1000;
  return next.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

void setLogLevel(LogLevel level) { processLogger().set_level(toSpdlog(level)); }

void setLogFormat(LogFormat format) {
  log_format = format;
  if (format == LogFormat::kText) return;
  processLogger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})",
                              spdlog::pattern_time_type::utc);
}

void logMessage(LogLevel level, std::string_view message) { logEvent(level, message, {}); }

void logEvent(LogLevel level, std::string_view message, LogFields fields) {
  if (current_request != nullptr) {
    fields.emplace_back("request_id", std::to_string(current_request->id()));
  }
  const bool is_json = log_format == LogFormat::kJson;
  std::string line = is_json ? inQuotes(message) : escapeControls(message);
  for (const auto& [name, value] : fields) {
    line += is_json ? fmt::format(R"(,"{}":)", name) : fmt::format(" {}=", name);
    const auto* text = std::get_if<std::string>(&value);
    line += text != nullptr ? inQuotes(*text) : std::to_string(std::get<int64_t>(value));
  }
  processLogger().log(toSpdlog(level), spdlog::string_view_t(line));
}

RequestScope::RequestScope() : id_(newRequestId()), outer_(std::exchange(current_request, this)) {}

RequestScope::~RequestScope() { current_request = outer_; }

const RequestScope* RequestScope::current() { return current_request; }

}  // namespace gamay

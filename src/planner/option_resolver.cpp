#include "planner/option_resolver.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <span>

#include "common/value_text.h"

namespace gamay {
namespace {

// Far longer than any query, yet safe to add to a clock's reading.
constexpr std::chrono::milliseconds kTimeoutMax = std::chrono::days(365);

[[noreturn]] void rejectValue(const sql::Setting& setting, std::string_view wanted) {
  fail(ErrorCode::kSqlValidation, "the option {} must be {}, not {}", setting.key, wanted,
       quoteForMessage(setting.value));
}

bool booleanOf(const sql::Setting& setting) {
  const std::optional<bool> truth = parseBoolean(setting.value);
  if (!truth) rejectValue(setting, "true or false");
  return *truth;
}

int64_t positiveOf(const sql::Setting& setting) {
  const std::optional<int64_t> number = parseInteger(setting.value);
  if (!number || *number < 1) rejectValue(setting, "a positive whole number");
  return *number;
}

Dialect dialectOf(const sql::Setting& setting) {
  if (absl::EqualsIgnoreCase(setting.value, "standard")) return Dialect::kStandard;
  if (absl::EqualsIgnoreCase(setting.value, "single-stage")) return Dialect::kSingleStage;
  if (absl::EqualsIgnoreCase(setting.value, "multi-stage")) return Dialect::kMultiStage;
  rejectValue(setting, "'standard', 'single-stage' or 'multi-stage'");
}

// Gives the keys that it does not know.
std::vector<std::string> applySettings(std::span<const sql::Setting> settings,
                                       QueryOptions& options) {
  std::vector<std::string> unknown;
  std::optional<Dialect> named_dialect;  // Wins over a useMultistageEngine given beside it.
  for (const sql::Setting& setting : settings) {
    const auto is = [&](std::string_view key) { return absl::EqualsIgnoreCase(setting.key, key); };
    if (is("dialect")) {
      named_dialect = dialectOf(setting);
    } else if (is("useMultistageEngine")) {
      options.dialect = booleanOf(setting) ? Dialect::kMultiStage : Dialect::kSingleStage;
    } else if (is("enableNullHandling")) {
      options.null_handling = booleanOf(setting);
    } else if (is("accelerate")) {
      options.accelerate = booleanOf(setting);
    } else if (is("useStarTree")) {
      options.skips_star_trees = !booleanOf(setting);
    } else if (is("useMaterializedViews")) {
      options.uses_views = booleanOf(setting);
    } else if (is("skipUpsert")) {
      options.skips_upsert = booleanOf(setting);
    } else if (is("waitForStream")) {
      options.wait_for_stream = booleanOf(setting);
    } else if (is("skipUnavailableServers")) {
      options.skips_unavailable = booleanOf(setting);
    } else if (is("timeoutMs")) {
      options.timeout = std::min(std::chrono::milliseconds(positiveOf(setting)), kTimeoutMax);
    } else if (is("maxExecutionThreads")) {
      options.threads_max =
          static_cast<uint32_t>(std::min<int64_t>(positiveOf(setting), UINT32_MAX));
    } else if (is("operatorMemoryBytes")) {
      options.operator_bytes_max = positiveOf(setting);
    } else if (is("clientQueryId")) {
      options.client_query_id = setting.value;
    } else if (is("database")) {
      options.database = setting.value;
    } else if (is("getCursor")) {
      options.wants_cursor = booleanOf(setting);
    } else if (is("cursorNumRows")) {
      options.cursor_rows = positiveOf(setting);
    } else {
      unknown.push_back(setting.key);
    }
  }
  options.dialect = named_dialect.value_or(options.dialect);
  return unknown;
}

std::vector<sql::Setting> splitRequestOptions(std::string_view text) {
  std::vector<sql::Setting> settings;
  for (const std::string_view piece : absl::StrSplit(text, ';', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(piece, absl::MaxSplits('=', 1));
    settings.push_back({std::string(absl::StripAsciiWhitespace(parts.first)),
                        std::string(absl::StripAsciiWhitespace(parts.second))});
  }
  return settings;
}

}  // namespace

QueryOptions resolveOptions(const sql::Statement& statement, std::string_view request_options,
                            Dialect default_dialect) {
  QueryOptions options{.dialect = default_dialect};
  applySettings(splitRequestOptions(request_options), options);
  applySettings(statement.option_clauses, options);
  applySettings(statement.set_statements, options);
  options.null_handling |= options.dialect == Dialect::kStandard;
  return options;
}

std::vector<std::string> ignoredOptions(const sql::Statement& statement,
                                        std::string_view request_options) {
  std::vector<sql::Setting> settings = splitRequestOptions(request_options);
  std::ranges::copy(statement.option_clauses, std::back_inserter(settings));
  std::ranges::copy(statement.set_statements, std::back_inserter(settings));
  QueryOptions unused;
  return applySettings(settings, unused);
}

}  // namespace gamay

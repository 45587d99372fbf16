#include "broker/postgres/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "broker/postgres/catalog_tables.h"
#include "common/database_name.h"
#include "common/value_text.h"
#include "planner/option_resolver.h"

namespace gamay::pg {
namespace {

constexpr size_t kSettingsMax = 200;
constexpr size_t kSettingBytesMax = 1000;

struct FixedSetting {
  std::string_view name;
  std::string_view value;
  bool is_reported = false;
};

// Setting one changes nothing. Times carry their offset, so they are right in any client's zone.
constexpr auto kFixed = std::to_array<FixedSetting>({
    {"server_version", "14.0 (Gamay)", true},
    {"server_encoding", "UTF8", true},
    {"client_encoding", "UTF8", true},
    {"DateStyle", "ISO, MDY", true},
    {"IntervalStyle", "postgres", true},
    {"TimeZone", "UTC", true},
    {"integer_datetimes", "on", true},
    {"standard_conforming_strings", "on", true},
    {"server_version_num", "140000"},
    {"max_identifier_length", "200"},
    {"transaction_isolation", "read committed"},
    {"transaction_read_only", "off"},
});

// As a number of milliseconds, or such as '5s'. 0 is for ever.
int64_t timeoutMillisOf(const std::string& text) {
  absl::Duration time = absl::Milliseconds(parseInteger(text).value_or(0));
  if (!parseInteger(text) &&
      !absl::ParseDuration(absl::StrReplaceAll(text, {{"min", "m"}, {" ", ""}}), &time)) {
    fail(ErrorCode::kSqlValidation, "statement_timeout takes milliseconds, or a time such as '5s'");
  }
  return time == absl::ZeroDuration() ? INT64_MAX : absl::ToInt64Milliseconds(time);
}

void checkEncoding(std::string_view name) {
  const std::string plain =
      absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", ""}, {"_", ""}, {"'", ""}}));
  if (plain != "UTF8" && plain != "UNICODE" && plain != "SQLASCII") {
    fail(ErrorCode::kUnsupported, "the only client_encoding is UTF8");
  }
}

}  // namespace

Settings::Settings(const StartupParameters& parameters) {
  set("search_path", std::string(kDefaultSchema));
  set("application_name", "");
  for (const auto& [name, value] : parameters) {
    if (name == "user") {
      user_ = value;
    } else if (name == "options") {
      // "-c name=value -cname=value --name=value"
      for (std::string_view word : absl::StrSplit(value, ' ', absl::SkipEmpty())) {
        if (word.starts_with('-')) word.remove_prefix(std::min<size_t>(2, word.size()));
        const std::pair<std::string, std::string> setting =
            absl::StrSplit(word, absl::MaxSplits('=', 1));
        if (!word.empty()) set(setting.first, setting.second);
      }
    } else if (name != "database") {
      set(name, value);
    }
  }
  initial_ = values_;
}

void Settings::apply(const Pieces& statement) {
  std::span<const Piece> rest = std::span(statement).subspan(1);
  const auto accept = [&](std::string_view word) {
    const bool is_there = !rest.empty() && rest.front().is(word);
    if (is_there) rest = rest.subspan(1);
    return is_there;
  };
  if (accept("LOCAL"))
    fail(ErrorCode::kUnsupported, "SET LOCAL is not supported, as there are no transactions");
  accept("SESSION");
  if (accept("TRANSACTION") || accept("CHARACTERISTICS") || accept("TIME")) return;
  if (accept("ALL")) return resetAll();
  if (rest.empty()) fail(ErrorCode::kSqlSyntax, "expected a setting's name");
  const std::string name = absl::AsciiStrToLower(rest.front().value());
  rest = rest.subspan(1);
  const bool resets = statement.front().is("RESET");
  if (!resets && ((!accept("=") && !accept("TO")) || rest.empty())) {
    fail(ErrorCode::kSqlSyntax, "expected SET name = value");
  }
  if (resets || accept("DEFAULT")) {
    values_.erase(name);
    if (initial_.contains(name)) values_[name] = initial_.at(name);
    return;
  }
  std::string value;
  for (const Piece& piece : rest) value += piece.value();
  set(name, std::move(value));
}

void Settings::set(std::string_view name, std::string value) {
  const std::string key = absl::AsciiStrToLower(name);
  if (key == "client_encoding") checkEncoding(value);
  const bool is_full = values_.size() >= kSettingsMax && !values_.contains(key);
  if (key.size() + value.size() > kSettingBytesMax || is_full ||
      (key != "application_name" && absl::StrContains(key + value, ';'))) {
    fail(ErrorCode::kSqlValidation,
         "the setting {} is too long or one too many, or has a semicolon", quoteForMessage(name));
  }
  // A bad value must not stay, to fail every later query.
  Settings changed = *this;
  changed.values_[key] = std::move(value);
  resolveOptions({}, changed.queryOptions(), Dialect::kStandard);
  *this = std::move(changed);
}

std::string Settings::get(std::string_view name) const {
  for (const FixedSetting& setting : kFixed) {
    if (absl::EqualsIgnoreCase(setting.name, name)) return std::string(setting.value);
  }
  const auto found = values_.find(absl::AsciiStrToLower(name));
  if (found == values_.end())
    fail(ErrorCode::kSqlValidation, "the setting {} has no value", quoteForMessage(name));
  return found->second;
}

std::optional<std::string> Settings::valueOfFunction(std::string_view name) const {
  if (name == "version") return fmt::format("PostgreSQL {}", get("server_version"));
  if (name == "current_database" || name == "current_catalog") return std::string(kDatabaseName);
  if (name == "current_schema") return schema();
  if (name == "current_user" || name == "session_user") return user_;
  if (name == "pg_get_userbyid") return std::string(kDatabaseName);
  return std::nullopt;
}

std::map<std::string, std::string> Settings::reported() const {
  std::map<std::string, std::string> values = {{"application_name", get("application_name")}};
  for (const FixedSetting& setting : kFixed) {
    if (setting.is_reported) values.emplace(setting.name, setting.value);
  }
  return values;
}

std::string Settings::schema() const {
  for (const std::string_view name :
       absl::StrSplit(values_.at("search_path"), absl::ByAnyChar(", \""), absl::SkipEmpty())) {
    if (name != "$user" && name != "pg_catalog") return std::string(name);
  }
  return std::string(kDefaultSchema);
}

std::string Settings::queryOptions() const {
  const std::string database = schema();
  std::string options = fmt::format("dialect=standard;database={}",
                                    database == kDefaultSchema ? kDefaultDatabase : database);
  for (const auto& [name, value] : values_) {
    if (name == "statement_timeout") {
      options += fmt::format(";timeoutMs={}", timeoutMillisOf(value));
    } else if (name != "application_name" && name != "search_path") {
      options += fmt::format(";{}={}", name, value);
    }
  }
  return options;
}

}  // namespace gamay::pg

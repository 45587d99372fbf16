#include "common/database_name.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

namespace gamay {

std::string_view withoutDefaultDatabase(std::string_view name) {
  return absl::EqualsIgnoreCase(databaseOf(name), kDefaultDatabase) ? withoutDatabase(name) : name;
}

std::string_view databaseOf(std::string_view name) {
  const size_t dot = name.find('.');
  return dot == std::string_view::npos ? kDefaultDatabase : name.substr(0, dot);
}

std::string_view withoutDatabase(std::string_view name) {
  const size_t dot = name.find('.');
  return dot == std::string_view::npos ? name : name.substr(dot + 1);
}

std::string nameInDatabase(std::string_view written, std::string_view database) {
  if (database.empty() || absl::StrContains(written, '.')) {
    return std::string(withoutDefaultDatabase(written));
  }
  return std::string(withoutDefaultDatabase(fmt::format("{}.{}", database, written)));
}

}  // namespace gamay

// A database is only the start of its tables' names: "sales.orders". The default one adds nothing.
#pragma once

#include <string>
#include <string_view>

namespace gamay {

inline constexpr std::string_view kDefaultDatabase = "default";

std::string_view withoutDefaultDatabase(std::string_view name);
std::string_view databaseOf(std::string_view name);
std::string_view withoutDatabase(std::string_view name);

// The full name that `written` has for someone who is in `database`, which may be empty.
std::string nameInDatabase(std::string_view written, std::string_view database);

}  // namespace gamay

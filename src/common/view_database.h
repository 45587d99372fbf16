// The database of the tables that store materialized views. Only Gamay makes tables there, and only
// administrators may read them, since they hold rows of other tables.
#pragma once

#include <string_view>

namespace gamay {

inline constexpr std::string_view kViewDatabase = "gamay_views";

bool isInViewDatabase(std::string_view table);

}  // namespace gamay

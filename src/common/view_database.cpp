#include "common/view_database.h"

#include <absl/strings/match.h>

#include "common/database_name.h"

namespace gamay {

bool isInViewDatabase(std::string_view table) {
  return absl::EqualsIgnoreCase(databaseOf(table), kViewDatabase);
}

}  // namespace gamay

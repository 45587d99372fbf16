#include "common/column_id.h"

#include <absl/strings/ascii.h>

#include "common/checksum.h"

namespace gamay {

ColumnId columnIdFor(std::string_view name) {
  return ColumnId{checksumOf(absl::AsciiStrToLower(name))};
}

}  // namespace gamay

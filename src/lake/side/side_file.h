// What a minion has made of one column of one data file. It lies in the deep store.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/column_id.h"
#include "common/type.h"
#include "lake/store/stored_file.h"

namespace gamay {

// The numbers are stored. The last is no index, but the values of an associated column.
enum class SideKind : uint8_t { kBitmap, kRange, kBloom, kBloomRange, kText, kColumn };

std::string_view nameOf(SideKind kind);
// Throws a Failure that names the kinds, or says why it does not suit a column of `type`.
SideKind sideIndexFor(std::string_view name, Type type);
// Changes when the same values would give other contents.
std::string rulesOf(SideKind kind);

struct SideFile {
  SideKind kind = SideKind::kBitmap;
  ColumnId column{};
  DeepFile file;
};

}  // namespace gamay

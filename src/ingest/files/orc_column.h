#pragma once

#include "ingest/column_writer.h"

namespace orc {
struct ColumnVectorBatch;
class Type;
}  // namespace orc

namespace gamay {

// The library passes on a damaged file's lengths and offsets unchecked.
bool isSoundOrcBatch(const orc::Type& type, const orc::ColumnVectorBatch& batch, uint64_t count);

// The type of column that holds those values unchanged.
Type typeToHoldOrc(const orc::Type& type);

// Gives the empty writer the first `count` rows of a sound batch, and lends it their texts. Throws
// as ColumnWriter does, its rowCount() then telling which row failed.
void addOrcColumn(const orc::Type& type, const orc::ColumnVectorBatch& batch, size_t count,
                  ColumnWriter& column);

}  // namespace gamay

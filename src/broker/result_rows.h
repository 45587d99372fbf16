// A result's values as JSON, in the forms that Pinot's clients expect.
#pragma once

#include <span>
#include <string>

#include "common/batch.h"
#include "common/memory_budget.h"

namespace gamay {

// For columnDataTypes. Clients know no DECIMAL, so they are told BIG_DECIMAL.
std::string clientTypeName(Type type);

// Appends [..].
void appendRow(std::string& out, std::span<const Type> types, const Batch& batch, size_t row);

// Appends [[..],[..]]. Each batch has a column, of any shape, for each of `types`. Text can be
// many times the size of the values, so `memory` follows the size of `out`: kResourceLimit if it
// cannot.
Status appendRows(std::string& out, std::span<const Type> types, std::span<const Batch> batches,
                  MemoryReservation& memory);

}  // namespace gamay

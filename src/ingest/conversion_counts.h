#pragma once

#include <cstdint>

namespace gamay {

// Values that were stored other than as they came, or not at all, because the table's settings say
// so.
struct ConversionCounts {
  uint64_t too_long = 0;           // Trimmed or replaced, by maxLengthExceedStrategy.
  uint64_t unfit = 0;              // Made null, by continueOnError.
  uint64_t fractions_dropped = 0;  // From numbers that went into INT or LONG columns.
  uint64_t times_supplied = 0;     // Nulls in the time column, given the current time.
  uint64_t rows_filtered = 0;      // Dropped by filterConfig.
};

}  // namespace gamay

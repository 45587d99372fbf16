#include "broker/spilled_rows.h"

#include <algorithm>

#include "common/check.h"

namespace gamay {

void SpilledRows::append(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    if (batch.row_count > 0) parts_.push_back({file_.write(batch), rowCount() + batch.row_count});
  }
}

SpilledRows::Found SpilledRows::batchWith(uint64_t row) const {
  const auto part = std::ranges::upper_bound(parts_, row, {}, &Part::end_row);
  GAMAY_CHECK(part != parts_.end());
  return {file_.read(part->extent), part == parts_.begin() ? 0 : std::prev(part)->end_row};
}

}  // namespace gamay

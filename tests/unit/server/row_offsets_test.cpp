#include "server/row_offsets.h"

#include <gtest/gtest.h>

#include <random>

namespace gamay {
namespace {

TEST(RowOffsets, CountsTheRowsBeforeAnyOffsetWhateverEachMessageGave) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  RowOffsets offsets;
  std::vector<int64_t> rows;
  int64_t next = 5;
  for (int batch = 0; batch < 40; ++batch) {
    std::vector<StreamOffset> added;
    for (auto count = random() % 8; count > 0; --count) {
      if (random() % 5 == 0) next += 3;
      const size_t row_count = random() % 2 == 0 ? 1 : random() % 4;
      added.insert(added.end(), row_count, StreamOffset{next});
      rows.insert(rows.end(), row_count, next);
      ++next;
    }
    offsets.add(added);
  }
  for (int64_t end = 0; end < next + 5; ++end) {
    ASSERT_EQ(offsets.rowsBefore(StreamOffset{end}),
              std::ranges::lower_bound(rows, end) - rows.begin());
  }
}

}  // namespace
}  // namespace gamay

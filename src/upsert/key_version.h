// Keys and comparison values as bytes, and what the key index says of a key. docs/data-folder.md
// has their stored form.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "common/batch.h"
#include "segment/segment.h"
#include "table/upsert_config.h"

namespace gamay {

// Names a row of a partition for good: sealing, reloading and compacting all leave it true.
struct RowRef {
  uint32_t sequence = 0;  // Of its segment.
  RowId arrival = 0;      // How many rows that segment had taken before it.

  friend auto operator<=>(const RowRef&, const RowRef&) = default;
};

// The row that a key had last.
struct KeyVersion {
  RowRef row;
  bool is_tombstone = false;
  std::string_view order;  // Its comparison values.
};

// A byte string for each row of a batch. Two are equal only if the rows' values are.
class EncodedRows {
 public:
  // A null counts as the default value that it holds.
  void encodeKeys(const BatchView& batch, std::span<const size_t> columns);
  // So does it here, unless there are several columns.
  void encodeOrders(const BatchView& batch, std::span<const size_t> columns);

  size_t size() const { return rows_.size(); }
  std::string_view operator[](size_t row) const { return rows_[row]; }

 private:
  void reset(size_t size);

  std::vector<std::string> rows_;  // They keep their memory from batch to batch.
};

// Whether any comparison value that both have is less in `order`.
bool isBefore(std::string_view order, std::string_view other);
// `order`, with each value that it lacks taken from `earlier`.
void fillOrder(std::string_view order, std::string_view earlier, std::string& filled);

inline constexpr double kNoTime = -std::numeric_limits<double>::infinity();
// The first comparison value, or kNoTime if that is no number.
double timeOf(std::string_view order);

// Which keys are forgotten, once a partition has had a row of some time.
class Expiry {
 public:
  Expiry() = default;
  Expiry(KeyLifetimes lifetimes, double latest_time);

  bool covers(const KeyVersion& version) const {
    const double before = version.is_tombstone ? tombstones_before_ : keys_before_;
    return before != kNoTime && timeOf(version.order) < before;
  }

 private:
  double keys_before_ = kNoTime;
  double tombstones_before_ = kNoTime;
};

}  // namespace gamay

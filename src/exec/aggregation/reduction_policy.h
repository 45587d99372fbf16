// Decides how hard one thread should try to combine rows that will be merged again later.
//
// Its table stays within the cache: when full, the groups are passed on and it starts afresh. If
// that combined next to nothing, rows go on unhashed for a while. A sketch of the keys passed on
// shows whether the same ones keep coming back, and then the table may grow as far as memory lets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace gamay {

class DistinctSketch;
class GroupTable;

class ReductionPolicy {
 public:
  // When hashing pays, which depends on what it costs to pass a row on.
  struct Worth {
    double kept_share_max;  // Of the rows, for a table within the cache.
    // How often keys must have been passed on for a larger table, and for a much larger one.
    double repeats_min;
    double repeats_min_past_cache;
  };

  ReductionPolicy(size_t bytes_max, Worth worth);
  ~ReductionPolicy();

  bool hashesRows() const { return rows_to_skip_ == 0; }
  void noteHashed(size_t rows) { rows_hashed_ += rows; }
  void noteSkipped(size_t rows);
  // For rows that a table within the cache has had its try at already.
  void skipUntilKeysRepeat(size_t group_bytes);

  bool isFull(const GroupTable& table) const;
  // After the groups of a table of this size have been passed on.
  void noteEmptied(size_t groups, size_t bytes);

  // For all that is passed on, hashed or not.
  bool wantsKeys() const { return !has_too_many_keys_; }
  void noteKeys(std::span<const uint32_t> hashes);

 private:
  bool growIfKeysRepeat();

  const size_t bytes_max_;
  const Worth worth_;
  size_t groups_max_;
  size_t rows_hashed_ = 0;
  size_t rows_to_skip_ = 0;
  size_t failures_in_a_row_ = 0;

  std::unique_ptr<DistinctSketch> keys_;
  uint64_t key_count_ = 0;
  size_t group_bytes_ = 1;
  bool has_too_many_keys_ = false;
};

}  // namespace gamay

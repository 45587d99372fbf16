// What a scan is told of the keys that a join holds. Every one of them passes, and others may.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "common/bytes.h"
#include "exec/key_codes.h"

namespace gamay {

// Immutable once finished, so threads share it. It works on the codes of exec/key_codes.h.
class KeyFilter {
 public:
  // The numbers travel between nodes.
  enum class Form : uint8_t {
    kRange = 0,   // Whatever lies within the bounds passes.
    kBitmap = 1,  // A bit for each integer within them, so it is exact.
    kBloom = 2,   // Four bits of one word for each key.
  };

  // What is known of the keys before they are added.
  struct Outline {
    Physical physical = Physical::kInteger;
    uint64_t key_count = 0;  // With repeats, and with those of the parts that it will merge with.
    IntegerRange bounds = kAllCodes;
  };

  // Of a bitmap or Bloom filter. With its list, a filter's wire form is a little more.
  static constexpr size_t kBytesMax = size_t{8} << 20;

  // Passes everything, and is finished.
  KeyFilter() = default;
  explicit KeyFilter(const Outline& outline);
  static size_t bytesFor(const Outline& outline);

  // Safe to call from many threads at once. It skips nulls.
  void add(const Vector& keys, Selection rows);
  void finish();

  // Passes what any of the finished `parts` does.
  static std::shared_ptr<const KeyFilter> merge(
      std::span<const std::shared_ptr<const KeyFilter>> parts);

  void write(ByteWriter& out) const;
  // Throws a kCorrupt Failure if the bytes are no filter.
  static std::shared_ptr<const KeyFilter> read(ByteReader& in);

  Form form() const { return form_; }
  Physical physical() const { return physical_; }
  IntegerRange bounds() const { return bounds_; }
  bool passesAll() const { return form_ == Form::kRange && bounds_ == kAllCodes; }
  bool passesNone() const { return bounds_.min > bounds_.max; }
  // The distinct keys, ascending, if they are few.
  const std::optional<std::vector<Value>>& list() const { return list_; }

  // Writes 1 for each code that passes, and 0 for the others.
  void test(std::span<const int64_t> codes, uint8_t* passes) const;
  // For integers: false only if none in `range` is a key. Quick, however wide the range.
  bool mayPassAny(IntegerRange range) const;
  // For integers: a guess at the share of those in `range` that pass.
  double shareOf(IntegerRange range) const;

 private:
  void shape(Form form, size_t word_count);
  void addCodes(std::span<const int64_t> codes);
  void absorb(const KeyFilter& part);
  void settleList();
  // A bitmap's first code, which is a multiple of 64 so that bitmaps merge word by word.
  int64_t firstCode() const { return bounds_.min & ~int64_t{63}; }

  Physical physical_ = Physical::kInteger;
  Form form_ = Form::kRange;
  IntegerRange bounds_ = kAllCodes;
  uint64_t key_count_ = 0;  // Exact for a finished bitmap.
  Buffer<uint64_t> words_;
  std::optional<std::vector<Value>> list_;
  std::mutex adding_to_list_;
};

}  // namespace gamay

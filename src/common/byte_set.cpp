#include "common/byte_set.h"

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/byte_set.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

// A byte's low half picks a row of the set, and its high half a bit of that.
void markWords(const uint8_t* rows, const uint8_t* bytes, size_t word_count, uint64_t* bits) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<uint8_t> tag;
  const hn::RebindToSigned<decltype(tag)> signed_tag;
  const auto lower_rows = hn::LoadDup128(tag, rows);
  const auto upper_rows = hn::LoadDup128(tag, rows + 16);
  const auto bit_of_high =
      hn::Dup128VecFromValues(tag, 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128);
  for (size_t word = 0; word < word_count; ++word, bytes += 64) {
    uint64_t marks = 0;
    for (size_t bit = 0; bit < 64; bit += hn::Lanes(tag)) {
      const auto some = hn::LoadU(tag, bytes + bit);
      const auto lows = hn::And(some, hn::Set(tag, 15));
      const auto row = hn::IfThenElse(
          hn::RebindMask(tag, hn::IsNegative(hn::BitCast(signed_tag, some))),
          hn::TableLookupBytes(upper_rows, lows), hn::TableLookupBytes(lower_rows, lows));
      const auto wanted = hn::TableLookupBytes(bit_of_high, hn::ShiftRight<4>(some));
      marks |= hn::BitsFromMask(tag, hn::TestBit(row, wanted)) << bit;
    }
    bits[word] = marks;
  }
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(markWords);

void ByteSet::mark(std::span<const uint8_t> bytes, uint64_t* bits) const {
  const size_t whole_words = bytes.size() / 64;
  HWY_DYNAMIC_DISPATCH(markWords)(rows_.data(), bytes.data(), whole_words, bits);
  if (bytes.size() % 64 != 0) bits[whole_words] = 0;
  for (size_t i = whole_words * 64; i < bytes.size(); ++i) {
    bits[whole_words] |= uint64_t{contains(bytes[i])} << i % 64;
  }
}

}  // namespace gamay
#endif

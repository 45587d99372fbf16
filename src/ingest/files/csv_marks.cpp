#include "ingest/files/csv_marks.h"

#include <algorithm>

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ingest/files/csv_marks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

void findMarks(std::string_view text, CsvMarks marks, uint64_t* words) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<uint8_t> tag;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t first = 0; first < text.size(); first += 64) {
    uint64_t word = 0;
    if (first + 64 <= text.size()) {
      for (size_t bit = 0; bit < 64; bit += hn::Lanes(tag)) {
        const auto block = hn::LoadU(tag, bytes + first + bit);
        auto found = hn::MaskFalse(tag);
        for (const char mark : marks) {
          found = hn::Or(found, hn::Eq(block, hn::Set(tag, static_cast<uint8_t>(mark))));
        }
        word |= hn::BitsFromMask(tag, found) << bit;
      }
    } else {
      for (size_t bit = 0; first + bit < text.size(); ++bit) {
        if (std::ranges::count(marks, text[first + bit]) > 0) word |= uint64_t{1} << bit;
      }
    }
    words[first / 64] = word;
  }
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {

HWY_EXPORT(findMarks);

void findCsvMarks(std::string_view text, const CsvMarks& marks, uint64_t* words) {
  HWY_DYNAMIC_DISPATCH(findMarks)(text, marks, words);
}

}  // namespace gamay
#endif

#include "common/text_search.h"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>

namespace gamay {
namespace {

// Most texts are short, so wider vectors would not repay choosing them at run time.
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::Full128<uint8_t> kTag;
constexpr size_t kLanes = hn::MaxLanes(kTag);

}  // namespace

// Few places have both the first and the last byte of the part, and only those are compared whole.
size_t findText(std::string_view text, std::string_view part, size_t from) {
  if (part.size() < 2 || text.size() < part.size() - 1 + kLanes) return text.find(part, from);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto firsts = hn::Set(kTag, static_cast<uint8_t>(part.front()));
  const auto lasts = hn::Set(kTag, static_cast<uint8_t>(part.back()));
  const size_t place_count = text.size() - part.size() + 1;
  const auto fits_at = [&](size_t start) {
    return hn::And(hn::Eq(hn::LoadU(kTag, bytes + start), firsts),
                   hn::Eq(hn::LoadU(kTag, bytes + start + part.size() - 1), lasts));
  };
  for (; from < place_count; from += kLanes) {
    while (from + (2 * kLanes) < place_count &&
           hn::AllFalse(kTag, hn::Or(fits_at(from), fits_at(from + kLanes)))) {
      from += 2 * kLanes;
    }
    // The last vector overlaps the one before, so that nothing is read past the text.
    const size_t start = std::min(from, place_count - kLanes);
    for (uint64_t bits = hn::BitsFromMask(kTag, fits_at(start)) >> (from - start); bits != 0;
         bits &= bits - 1) {
      const size_t place = from + std::countr_zero(bits);
      if (text.substr(place).starts_with(part)) return place;
    }
  }
  return std::string_view::npos;
}

}  // namespace gamay

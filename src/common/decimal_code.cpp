#include "common/decimal_code.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "common/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/decimal_code.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gamay::HWY_NAMESPACE {
namespace {

// Near this double, neighbours are 1 apart, in value and in bits. Adding it thus converts to and
// from integers, which AVX2 has no instruction for.
constexpr double kRounder = 0x1.8p52;
constexpr auto kRounderBits = std::bit_cast<uint64_t>(kRounder);

// A division is rounded just as reading the decimal was. Multiplying by a tenth is not.
HWY_INLINE double valueOf(int64_t code, double power, bool is_float) {
  const double value = (std::bit_cast<double>(kRounderBits + code) - kRounder) / power;
  return is_float ? double{static_cast<float>(value)} : value;
}

void decodeSlots(std::span<int64_t> slots, double power, bool is_float) {
  for (int64_t& slot : slots) slot = std::bit_cast<int64_t>(valueOf(slot, power, is_float));
}

bool encodeExactly(std::span<const double> values, double power, bool is_float,
                   int64_t* HWY_RESTRICT codes) {
  // Past this, the bits of a float would be the shorter code.
  const double code_max = is_float ? 0x1p24 : double{DecimalCode::kCodeMax};
  size_t faults = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double scaled = values[i] * power;
    codes[i] = static_cast<int64_t>(std::bit_cast<uint64_t>(scaled + kRounder) - kRounderBits);
    faults += std::abs(scaled) < code_max ? 0 : 1;
    faults += valueOf(codes[i], power, is_float) == values[i] ? 0 : 1;
  }
  return faults == 0;
}

}  // namespace
}  // namespace gamay::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gamay {
namespace {

constexpr std::array<double, DecimalCode::kScaleMax + 1> kPowersOfTen = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

}  // namespace

HWY_EXPORT(decodeSlots);
HWY_EXPORT(encodeExactly);

std::optional<DecimalCode> DecimalCode::fit(std::span<const double> values, bool is_float,
                                            int64_t* codes) {
  constexpr size_t kRound = 256;  // A wrong scale mostly shows within so many.
  for (uint8_t scale = 0; scale <= kScaleMax; ++scale) {
    size_t first = 0;
    while (first < values.size() &&
           HWY_DYNAMIC_DISPATCH(encodeExactly)(
               values.subspan(first, std::min(kRound, values.size() - first)), kPowersOfTen[scale],
               is_float, codes + first)) {
      first += kRound;
    }
    if (first >= values.size()) return DecimalCode(scale, is_float);
  }
  return std::nullopt;
}

double DecimalCode::decode(int64_t code) const {
  decodeAll({&code, 1});
  return std::bit_cast<double>(code);
}

void DecimalCode::decodeAll(std::span<int64_t> slots) const {
  HWY_DYNAMIC_DISPATCH(decodeSlots)(slots, kPowersOfTen[scale_], is_float_);
}

}  // namespace gamay
#endif

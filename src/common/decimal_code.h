// Most real numbers in tables were once short decimals, such as prices. Times a power of ten they
// are small integers, which pack far better than their bits do. The idea is that of ALP (Afroozeh,
// Kuffó and Boncz, 2024), less its exceptions, which would spoil the order of the codes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace gamay {

class DecimalCode {
 public:
  static constexpr uint8_t kScaleMax = 15;
  static constexpr int64_t kCodeMax = int64_t{1} << 50;  // In magnitude.

  DecimalCode() = default;
  // If `is_float`, values are rounded to floats.
  DecimalCode(uint8_t scale, bool is_float) : scale_(scale), is_float_(is_float) {}

  // The one of least scale that gives back all `values` exactly, if any does. Writes their codes.
  static std::optional<DecimalCode> fit(std::span<const double> values, bool is_float,
                                        int64_t* codes);

  uint8_t scale() const { return scale_; }

  // It never descends as the code ascends.
  double decode(int64_t code) const;
  // Puts the bits of each code's double in its place.
  void decodeAll(std::span<int64_t> slots) const;

 private:
  uint8_t scale_ = 0;
  bool is_float_ = false;
};

}  // namespace gamay

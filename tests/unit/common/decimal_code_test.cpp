#include "common/decimal_code.h"

#include <bit>
#include <cmath>
#include <vector>

#include "support/instruction_sets.h"

namespace gamay {
namespace {

using DecimalCodes = KernelTest;
GAMAY_ON_EACH_INSTRUCTION_SET(DecimalCodes);

TEST_P(DecimalCodes, GiveBackEveryValueExactly) {
  for (const bool is_float : {false, true}) {
    std::vector<double> values;
    std::vector<int64_t> cents;
    for (int64_t amount = -50'000; amount < 50'000; amount += 73) {
      const double value = static_cast<double>(amount) / 100;
      values.push_back(is_float ? static_cast<float>(value) : value);
      cents.push_back(amount);
    }
    std::vector<int64_t> slots(values.size());
    const DecimalCode code =
        DecimalCode::fit(values, is_float, slots.data()).value_or(DecimalCode());
    ASSERT_EQ(code.scale(), 2);
    ASSERT_EQ(slots, cents);
    code.decodeAll(slots);
    for (size_t i = 0; i < values.size(); ++i)
      ASSERT_EQ(std::bit_cast<double>(slots[i]), values[i]);
  }
}

TEST_P(DecimalCodes, OneValueThatIsNoShortDecimalRulesThemOut) {
  for (const double odd : {1.0 / 3, 0.1 + 0.2, 1e300, 5e-324, HUGE_VAL}) {
    std::vector<double> values(700, 2.5);
    values.back() = odd;
    std::vector<int64_t> codes(values.size());
    EXPECT_FALSE(DecimalCode::fit(values, /*is_float=*/false, codes.data())) << odd;
  }
}

}  // namespace
}  // namespace gamay

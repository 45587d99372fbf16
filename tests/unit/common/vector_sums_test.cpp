#include "common/vector_sums.h"

#include <array>
#include <vector>

#include "support/instruction_sets.h"

namespace gamay {
namespace {

void sumGrowingVectors() {
  std::vector<float> a;
  std::vector<float> b;
  std::array<float, 3> sums{};
  for (int i = 0; i < 70; ++i) {
    a.push_back(i % 7);
    b.push_back(i % 5);
    sums = {sums[0] + (a[i] * b[i]), sums[1] + ((a[i] - b[i]) * (a[i] - b[i])),
            sums[2] + std::abs(a[i] - b[i])};
    const std::vector<double> wide_a(a.begin(), a.end());
    const std::vector<double> wide_b(b.begin(), b.end());
    for (uint8_t term = 0; term < 3; ++term) {
      EXPECT_EQ(sumOverPairs(PairTerm{term}, a.data(), b.data(), a.size()), sums[term]);
      EXPECT_EQ(sumOverPairs(PairTerm{term}, wide_a.data(), wide_b.data(), a.size()), sums[term]);
    }
  }
}

TEST(VectorSums, TakeEveryElementOnce) { forEachInstructionSet(sumGrowingVectors); }

}  // namespace
}  // namespace gamay

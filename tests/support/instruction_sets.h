// Runs a test's SIMD kernels on every instruction set that this machine has. Link hwy::hwy.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace gamay {

template <typename Body>
void forEachInstructionSet(Body body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
    hwy::SetSupportedTargetsForTest(0);
  }
}

// The same for all the tests of a suite, given to GAMAY_ON_EACH_INSTRUCTION_SET.
class KernelTest : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

#define GAMAY_ON_EACH_INSTRUCTION_SET(Suite)                                       \
  INSTANTIATE_TEST_SUITE_P(AllTargets, Suite,                                      \
                           testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& target) { return hwy::TargetName(target.param); })

}  // namespace gamay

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

}  // namespace gamay

// Keeps the fuzz targets working between runs of the fuzzer, and its findings fixed.
#include <gtest/gtest.h>

#include <fstream>

#include "common/log.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

class FuzzReplay : public testing::TestWithParam<const FuzzTarget*> {
 protected:
  FuzzReplay() { setLogLevel(LogLevel::kError); }
};

// Else the fuzzer would start from inputs that never get past the first check.
TEST_P(FuzzReplay, SeedsAreAccepted) {
  const std::vector<std::string> seeds = GetParam()->seeds();
  ASSERT_FALSE(seeds.empty());
  for (const std::string& seed : seeds)
    EXPECT_EQ(GetParam()->run(seed).message(), "") << testing::PrintToString(seed.substr(0, 300));
}

// Each once ended the process. Its name starts with "accepted" or "refused".
TEST_P(FuzzReplay, FindingsStayFixed) {
  const auto folder = std::filesystem::path("tests/fuzz/findings") / GetParam()->name;
  ASSERT_TRUE(is_directory(folder.parent_path()));
  if (!is_directory(folder)) return;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::ifstream file(entry.path(), std::ios::binary);
    const Status outcome = GetParam()->run(std::string(std::istreambuf_iterator(file), {}));
    EXPECT_EQ(outcome.ok(), entry.path().filename().string().starts_with("accepted"))
        << entry.path() << ": " << outcome.message();
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzReplay,
                         testing::ValuesIn(allTargets().begin(), allTargets().end()),
                         [](const auto& test) { return std::string(test.param->name); });

}  // namespace
}  // namespace gamay::fuzz

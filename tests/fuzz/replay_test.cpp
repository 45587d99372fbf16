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

// The fuzzer's inputs are too short to exhaust a stack.
TEST_P(FuzzReplay, NestingInAnySeedIsBounded) {
  constexpr size_t kLevels = 100'000;
  constexpr size_t kPlacesMax = 40;
  const auto nest = [](char open, char close) {
    return std::string(kLevels, open) + "1" + std::string(kLevels, close);
  };
  const std::map<std::string, std::string> insertions = {
      {"\": ", nest('[', ']') + R"(, "former": )"}, {"(", nest('(', ')')}};
  for (const std::string& seed : GetParam()->seeds()) {
    for (const auto& [place, nested] : insertions) {
      size_t at = seed.find(place);
      for (size_t i = 0; i < kPlacesMax && at != std::string::npos; ++i) {
        const Status outcome = GetParam()->run(std::string(seed).insert(at + place.size(), nested));
        EXPECT_NE(outcome.code(), ErrorCode::kInternal) << outcome.message();
        at = seed.find(place, at + 1);
      }
    }
  }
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

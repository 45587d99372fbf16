#include "cli/progress_bar.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace gamay {
namespace {

// What a command prints if it gets a quarter further at each step.
std::string outputOf(bool is_terminal, std::chrono::milliseconds step) {
  char* bytes = nullptr;
  size_t size = 0;
  std::FILE* const stream = ::open_memstream(&bytes, &size);
  {
    ManualClock clock(WallTime{});
    ProgressBar bar(stream, is_terminal, clock);
    for (uint64_t done = 0; done < 3; ++done, clock.advance(step)) bar.update("Building", done, 4);
  }
  std::fclose(stream);
  std::string output(bytes, size);
  std::free(bytes);
  return output;
}

TEST(ProgressBar, IsSilentForAShortCommand) {
  EXPECT_EQ(outputOf(true, std::chrono::milliseconds(50)), "");
  EXPECT_EQ(outputOf(false, std::chrono::seconds(1)), "");
}

TEST(ProgressBar, RedrawsOneLineOfATerminalAndThenErasesIt) {
  EXPECT_EQ(outputOf(true, std::chrono::seconds(1)),
            "\r\x1b[KBuilding [######                  ] 25%"
            "\r\x1b[KBuilding [############            ] 50%, 0:02 left\r\x1b[K");
}

TEST(ProgressBar, PrintsPlainLinesElsewhere) {
  EXPECT_EQ(outputOf(false, std::chrono::seconds(30)),
            "Building: 25%, 1:30 left\nBuilding: 50%, 1:00 left\n");
}

}  // namespace
}  // namespace gamay

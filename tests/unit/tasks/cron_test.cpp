#include "tasks/cron.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/value_text.h"

namespace gamay {
namespace {

WallTime at(std::string_view text) {
  return WallTime(std::chrono::milliseconds(parseTimestamp(text).value()));
}

TEST(Cron, FindsTheNextTick) {
  // From Wednesday, 2024-01-31 10:15:30.
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"* * * * * ?", "2024-01-31 10:15:31"},
      {"0 * * * * ?", "2024-01-31 10:16:00"},
      {"0 */10 * * * ?", "2024-01-31 10:20:00"},
      {"0 3/20 * ? * *", "2024-01-31 10:23:00"},
      {"10,20 15 10 * * ?", "2024-02-01 10:15:10"},
      {"0 0 22-2 * * ?", "2024-01-31 22:00:00"},
      {"0 0 0 ? * sat-MON", "2024-02-03 00:00:00"},
      {"0 0 0 ? * 1", "2024-02-04 00:00:00"},
      {"0 0 0 31 * ?", "2024-03-31 00:00:00"},
      {"0 0 0 L * ?", "2024-02-29 00:00:00"},
      {"0 0 0 L-2 * ?", "2024-02-27 00:00:00"},
      {"0 0 0 LW MAR ?", "2024-03-29 00:00:00"},
      {"0 0 0 1W JUN ?", "2024-06-03 00:00:00"},
      {"0 0 0 15W JUN ?", "2024-06-14 00:00:00"},
      {"0 0 0 ? * 6L", "2024-02-23 00:00:00"},
      {"0 0 0 ? * FRI#3", "2024-02-16 00:00:00"},
      {"0 0 0 ? JUL WED", "2024-07-03 00:00:00"},
      {"0 0 0 29 2 ? 2025-2030", "2028-02-29 00:00:00"},
  };
  for (const auto& [text, next] : kCases) {
    EXPECT_EQ(valueOrFail(Cron::parse(text)).nextAfter(at("2024-01-31 10:15:30")), at(next))
        << text;
  }
  EXPECT_FALSE(Cron::parse("0 0 0 * * ? 2020")->nextAfter(at("2024-01-31 10:15:30")));
}

TEST(Cron, NamesWhatIsWrong) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"*/5 * * * *", "begins with the second"}, {"60 * * * * ?", "second must be from 0 to 59"},
      {"0 */0 * * * ?", "step of the minute"},   {"0 0 1,,2 * * ?", "hour"},
      {"0 0 0 1 * MON", "write ? for one"},      {"0 0 0 ? * 0", "day of week must be from 1 to 7"},
      {"0 0 0 ? * MON#6", "week after #"},       {"0 0 0 1,L * ?", "day of month"},
      {"0 0 0 30 FEB ?", "never comes"},
  };
  for (const auto& [text, cause] : kCases) {
    EXPECT_THAT(Cron::parse(text).status().message(), testing::HasSubstr(cause)) << text;
  }
}

}  // namespace
}  // namespace gamay

// A date-time column's format, a text to read by it, and a number to read and write.
#include "common/value_text.h"
#include "expr/date_time_format.h"
#include "fuzz/fuzz_target.h"

namespace gamay::fuzz {
namespace {

void parse(std::string_view input) {
  const auto [pattern, text, number_bytes] = splitParts<3>(input);
  for (const TypeId type : {TypeId::kTimestamp, TypeId::kDate})
    std::ignore = parseValue(type, text);
  std::ignore = parseGranularity(pattern);

  const DateTimeFormat format = valueOrFail(DateTimeFormat::parse(pattern));
  int64_t number = 0;
  std::ranges::copy(number_bytes.substr(0, sizeof number), reinterpret_cast<char*>(&number));
  format.toMillis(number);
  format.toMillis(std::string_view(format.fromMillis(number)));
  if (const std::optional<int64_t> instant = format.toMillis(text)) format.fromMillis(*instant);
  format.sortsByTime(TypeId::kString);
}

std::vector<std::string> seeds() {
  constexpr std::string_view kNumber = "\x01\x68\xe5\xcf\x8b\x01";
  return {joinParts({"15:MINUTES:EPOCH", "1888888", kNumber}),
          joinParts({"TIMESTAMP", "2024-02-29 10:00:00.5", kNumber}),
          joinParts({"SIMPLE_DATE_FORMAT", "2024-02-29T10:00:00.123+05:30", kNumber}),
          joinParts({"1:DAYS:SIMPLE_DATE_FORMAT:xxxx-'W'ww-e D tz(Europe/Paris)", "2024-W09-4 60",
                     "\xff\xff\xff\xff\xff\xff\xff\x7f"}),
          joinParts({"SIMPLE_DATE_FORMAT|EEE, d MMM yy hh:mm:ss.SSS a ZZ|America/New_York",
                     "Thu, 29 Feb 24 10:00:00.000 PM +01:00", kNumber})};
}

}  // namespace

const FuzzTarget kDates{"dates", parse, seeds};

}  // namespace gamay::fuzz

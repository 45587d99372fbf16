#include "ingest/logical_text.h"

#include "common/value_text.h"
#include "expr/divisor.h"

namespace gamay {
namespace {

using std::chrono::nanoseconds;

constexpr int64_t kNanosPerSecond = 1'000'000'000;

}  // namespace

void appendIsoInstant(std::string& out, int64_t count, nanoseconds unit) {
  const int64_t units_per_day = nanoseconds(std::chrono::days(1)) / unit;
  appendDate(out, floorDivide(count, units_per_day));
  out += 'T';
  appendTimeOfDay(out, floorModulo(count, units_per_day), unit);
  out += 'Z';
}

void appendTimeOfDay(std::string& out, int64_t count, nanoseconds unit) {
  const int64_t units_per_second = kNanosPerSecond / unit.count();
  const int64_t seconds = count / units_per_second;
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
  const int64_t nanos = count % units_per_second * unit.count();
  if (nanos == 0) return;
  fmt::format_to(std::back_inserter(out), ".{:09}", nanos);
  while (out.ends_with("000")) out.resize(out.size() - 3);
}

void appendUuid(std::string& out, std::span<const char, kUuidBytes> bytes) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) out += '-';
    appendHex(out, {&bytes[i], 1});
  }
}

}  // namespace gamay

// The parts of a time, times as text, and calendar arithmetic.
#include <cmath>

#include "expr/functions/time_arguments.h"
#include "expr/time/time_pattern.h"

namespace gamay {
namespace {

using namespace family;

// `part` is given the local time.
template <typename Part>
void addPart(FunctionRegistry& registry, Part part) {
  const auto make = [part](const CallSite& site) {
    return makeRowKernel<int64_t>(site, [part, zone = zoneArgument(site, 1)](int64_t instant) {
      return static_cast<int32_t>(part(zone.toLocal(instant)));
    });
  };
  registry.overloadsWithConstants({kTime, kText}, 1, kInt, make).elementwise();
}

template <int64_t kUnit, int64_t kPeriod>
constexpr auto kUnitsIntoPeriod = [](int64_t time) { return floorModulo(time, kPeriod) / kUnit; };

void addParts(FunctionRegistry& registry) {
  addPart(registry.define("year(time[, zone])", "The year.", {"year(0, 'America/Lima')", "1969"}),
          [](int64_t time) { return dateOf(dayOfTime(time)).year; });
  addPart(
      registry.define("quarter(time[, zone])", "From 1 to 4.", {"quarter(DATE '2024-04-01')", "2"}),
      [](int64_t time) { return (dateOf(dayOfTime(time)).month + 2) / 3; });
  addPart(registry.define("month(time[, zone])", "From 1 to 12.", {"month(DATE '2024-04-01')", "4"})
              .alias("monthOfYear"),
          [](int64_t time) { return dateOf(dayOfTime(time)).month; });
  addPart(registry
              .define("week(time[, zone])", "The ISO week, from 1 to 53.",
                      {"week(DATE '2021-01-03')", "53"})
              .alias("weekOfYear"),
          [](int64_t time) { return weekOf(dayOfTime(time)); });
  addPart(registry
              .define("yearOfWeek(time[, zone])", "The year that the ISO week belongs to.",
                      {"yearOfWeek(DATE '2021-01-03')", "2020"})
              .alias("yow"),
          [](int64_t time) { return weekYearOf(dayOfTime(time)); });
  addPart(registry.define("day(time[, zone])", "From 1 to 31.", {"day(DATE '2024-02-29')", "29"})
              .alias("dayOfMonth"),
          [](int64_t time) { return dateOf(dayOfTime(time)).day; });
  addPart(registry
              .define("dayOfWeek(time[, zone])", "From 1 for Monday to 7 for Sunday.",
                      {"dayOfWeek(DATE '2024-03-31')", "7"})
              .alias("dow"),
          [](int64_t time) { return weekdayOf(dayOfTime(time)); });
  addPart(registry
              .define("dayOfYear(time[, zone])", "From 1 to 366.",
                      {"dayOfYear(DATE '2024-12-31')", "366"})
              .alias("doy"),
          [](int64_t time) { return dayOfYear(dayOfTime(time)); });
  addPart(registry.define("hour(time[, zone])", "From 0 to 23.", {"hour(0, 'Asia/Tokyo')", "9"}),
          kUnitsIntoPeriod<kMillisPerHour, kMillisPerDay>);
  addPart(registry.define("minute(time[, zone])", "From 0 to 59.", {"minute(0, '+05:30')", "30"}),
          kUnitsIntoPeriod<kMillisPerMinute, kMillisPerHour>);
  addPart(registry.define("second(time[, zone])", "From 0 to 59.", {"second(61500)", "1"}),
          kUnitsIntoPeriod<kMillisPerSecond, kMillisPerMinute>);
  addPart(
      registry.define("millisecond(time[, zone])", "From 0 to 999.", {"millisecond(-1)", "999"}),
      kUnitsIntoPeriod<1, kMillisPerSecond>);
  registry.define("EXTRACT(part FROM time)",
                  "Any of the parts above, in UTC, or `EPOCH` for whole seconds.",
                  {"EXTRACT(DOY FROM DATE '2024-02-01')", "32"});
}

TimePattern patternArgument(const CallSite& site, size_t position) {
  return prepared(TimePattern::compile(site.constants[position]->as<Text>()));
}

Kernel makeToDateTime(const CallSite& site) {
  const TimePattern pattern = patternArgument(site, 1);
  const TimeZone zone = zoneArgument(site, 2);
  return makeRowKernel<int64_t>(
      site, [=](std::string& out, int64_t instant) { pattern.append(out, instant, zone); });
}

Kernel makeFromDateTime(const CallSite& site) {
  const TimePattern pattern = patternArgument(site, 1);
  const Text written = site.constants[1]->as<Text>();
  const TimeZone zone = zoneArgument(site, 2);
  const Value* otherwise = site.constants.size() > 3 ? site.constants[3] : nullptr;
  return makeRowKernel<Text>(site, [=](Text text) {
    if (const std::optional<int64_t> instant = pattern.parse(text, zone)) return *instant;
    if (otherwise != nullptr) return otherwise->as<int64_t>();
    failValue("{} is not a time in the pattern {}", quoteForMessage(text),
              quoteForMessage(written));
  });
}

Kernel makeToIso8601(const CallSite& site) {
  const TimePattern whole = *TimePattern::compile("yyyy-MM-dd'T'HH:mm:ss'Z'");
  const TimePattern precise = *TimePattern::compile("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'");
  return makeRowKernel<int64_t>(site, [=](std::string& out, int64_t instant) {
    (instant % kMillisPerSecond == 0 ? whole : precise).append(out, instant, TimeZone());
  });
}

Kernel makeFromIso8601(const CallSite& site) {
  return makeRowKernel<Text>(site, [pattern = TimePattern::iso8601()](Text text) {
    if (const std::optional<int64_t> instant = pattern.parse(text, TimeZone())) return *instant;
    failValue("{} is not an ISO 8601 time such as 2024-01-02T03:04:05Z", quoteForMessage(text));
  });
}

Kernel makeTimestampAdd(const CallSite& site) {
  const CalendarUnit unit = calendarUnitArgument(site, 0);
  return makeRowKernel<Text, int64_t, int64_t>(site, [=](Text name, int64_t count, int64_t time) {
    if (const std::optional<int64_t> sum = addUnits(unit, count, time)) return *sum;
    failValue("timestampAdd({}, {}, {}) overflows LONG", quoteForMessage(name), count, time);
  });
}

int64_t wholeCount(double count) {
  if (std::abs(count) < 0x1p63 && count == std::trunc(count)) return static_cast<int64_t>(count);
  failValue("an interval is a whole number of months, days or milliseconds, and {} is not", count);
}

Kernel makeTimestampDiff(const CallSite& site) {
  const CalendarUnit unit = calendarUnitArgument(site, 0);
  return makeRowKernel<Text, int64_t, int64_t>(
      site, [=](Text /*unit*/, int64_t from, int64_t to) { return unitsBetween(unit, from, to); });
}

int64_t timeBefore(Text duration, int64_t now) {
  if (const auto millis = parseIsoDuration(duration)) return saturatedSum(now, -*millis);
  failValue("{} is not an ISO 8601 duration in days, hours, minutes and seconds, such as P1DT12H",
            quoteForMessage(duration));
}

// `part` is given the zone's offset in minutes.
KernelFactory offsetPartBy(int64_t (*part)(int64_t)) {
  return [part](const CallSite& site) -> Kernel {
    const auto part_at = [part, zone = zoneArgument(site, 0)](Text /*zone*/, int64_t instant) {
      return part(zone.offsetAt(instant) / kMillisPerMinute);
    };
    if (site.constants.size() > 1) return makeRowKernel<Text, int64_t>(site, part_at);
    return makeRowKernel<Text>(site, [=](Text zone) { return part_at(zone, 0); });
  };
}

KernelFactory eachElement(size_t position, const KernelFactory& make_kernel) {
  return [=](const CallSite& site) { return makeElementwiseKernel(make_kernel, site, position); };
}

void addOffsetPartsOfArrays(FunctionRegistry& registry, int64_t (*part)(int64_t)) {
  registry.overloadsWithConstants({kText, kTime.array()}, 2, kInt.array(),
                                  eachElement(1, offsetPartBy(part)), 0b10);
  registry.overload(
      {kText.array()}, kInt.array(),
      eachElement(0, rowsBy<Text>([part](Text zone) {
                    return part(prepared(TimeZone::named(zone)).offsetAt(0) / kMillisPerMinute);
                  })));
}

}  // namespace

void registerDateTimeFunctions(FunctionRegistry& registry) {
  registry.startFamily("Dates and times");
  registry.define("now()", "When the query began. It is one value on every server.",
                  {"year(now()) > 2024", "true"});
  registry
      .define("ago(duration)", "`now()` less an ISO 8601 duration.",
              {"timestampDiff('minute', ago('PT1H30M'), now())", "90"})
      .variant("from")
      .overload<Text, int64_t>(&timeBefore);
  registry
      .define("agoMV(durations)", "The same for each element of an array, in milliseconds.",
              {"arrayElementAt(agoMV(ARRAY['PT1S']), 1) - fromTimestamp(now())", "-1000"})
      .overloadsWithConstants({kText.array(), kLong}, 2, kLong.array(),
                              eachElement(0, rowsBy<Text, int64_t>(&timeBefore)));
  addParts(registry);

  registry
      .define(
          "toDateTime(time, pattern[, zone])", "Writes a time in a pattern.",
          {"toDateTime(0, 'EEE d MMM yyyy, h:mm a', 'Asia/Kolkata')", "Thu 1 Jan 1970, 5:30 AM"})
      .overloadsWithConstants({kTime, kText, kText}, 2, kText, makeToDateTime)
      .elementwise();
  registry
      .define("fromDateTime(text, pattern[, zone[, default]])",
              "Reads a time. A text that does not fit gives `default`, or else an error.",
              {"toEpochSeconds(fromDateTime('02/01/1970', 'dd/MM/yyyy'))", "86400"})
      .overloadsWithConstants({kText, kText, kText, kLong}, 2, kLong, makeFromDateTime)
      .elementwise();
  registry
      .define("toIso8601(time)", "Writes a time in ISO 8601, in UTC.",
              {"toIso8601(1500)", "1970-01-01T00:00:01.500Z"})
      .overload({kTime}, kText, makeToIso8601)
      .elementwise();
  registry
      .define("fromIso8601(text)", "Reads a time in ISO 8601.",
              {"fromIso8601('1970-01-01T01:00:01+01:00')", "1000"})
      .overload({kText}, kLong, makeFromIso8601)
      .elementwise();
  registry
      .define("toTimestamp(millis)", "Milliseconds since the epoch, as a TIMESTAMP.",
              {"toTimestamp(0) = TIMESTAMP '1970-01-01T00:00:00Z'", "true"})
      .overload<int64_t>([](int64_t millis) { return Timestamp{millis}; })
      .elementwise();
  registry
      .define("fromTimestamp(time)", "A TIMESTAMP's milliseconds since the epoch.",
              {"fromTimestamp(TIMESTAMP '1970-01-01T00:00:02Z')", "2000"})
      .overload<Timestamp>([](Timestamp time) { return static_cast<int64_t>(time); })
      .elementwise();

  registry
      .define("timestampAdd(unit, count, time)",
              "Adds units, in UTC. A day that the month lacks becomes its last.",
              {"day(timestampAdd(MONTH, 1, DATE '2024-01-31'))", "29"})
      .alias("dateAdd")
      .overloadsWithConstants({kText, kLong, kTime}, 3, kLong, makeTimestampAdd, 0b110)
      .elementwise(2);
  registry
      .define("plusInterval(time, count, unit)",
              "The same, as `time + INTERVAL` does it: a DATE plus days or months is a DATE.",
              {"plusInterval(DATE '2024-01-31', 1, 'MONTH')", "2024-02-29"})
      .variant("count")
      .overload<double>(&wholeCount);
  registry
      .define("timestampDiff(unit, from, to)", "`to` less `from`, in whole units, in UTC.",
              {"timestampDiff(MONTH, DATE '2024-01-15', DATE '2024-03-14')", "1"})
      .alias("dateDiff")
      .overloadsWithConstants({kText, kTime, kTime}, 3, kLong, makeTimestampDiff, 0b110)
      .elementwise(1);

  registry
      .define("timestampDiffMVReverse(unit, from, times)", "The same, to each element of an array.",
              {"timestampDiffMVReverse('second', 1000, ARRAY[3000, 0])", "[2, -1]"})
      .alias("dateDiffMVReverse")
      .overloadsWithConstants({kText, kTime, kTime.array()}, 3, kLong.array(),
                              eachElement(2, makeTimestampDiff), 0b100);

  const auto hours = [](int64_t minutes) { return minutes / 60; };
  const auto other_minutes = [](int64_t minutes) { return minutes % 60; };
  registry
      .define("timezoneHour(zone[, time])",
              "The hours of a zone's offset from UTC, by default at the epoch.",
              {"timezoneHour('Europe/Paris', DATE '2024-07-01')", "2"})
      .overloadsWithConstants({kText, kTime}, 1, kInt, offsetPartBy(hours), 0b10);
  registry
      .define("timezoneMinute(zone[, time])", "The minutes beyond those hours.",
              {"timezoneMinute('Asia/Kolkata')", "30"})
      .overloadsWithConstants({kText, kTime}, 1, kInt, offsetPartBy(other_minutes), 0b10);
  addOffsetPartsOfArrays(registry.define("timezoneHourMV(zones), timezoneHourMV(zone, times)",
                                         "`timezoneHour` for each element of an array.",
                                         {"timezoneHourMV(ARRAY['Asia/Tokyo', 'UTC'])", "[9, 0]"}),
                         hours);
  addOffsetPartsOfArrays(
      registry.define("timezoneMinuteMV(zones), timezoneMinuteMV(zone, times)",
                      "The same for `timezoneMinute`.",
                      {"timezoneMinuteMV('Asia/Kathmandu', ARRAY[0, 1700000000000])", "[30, 45]"}),
      other_minutes);
}

}  // namespace gamay

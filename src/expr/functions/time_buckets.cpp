// Putting times in buckets, and converting them between units and formats.
#include <absl/strings/ascii.h>

#include <array>

#include "expr/functions/bucket_size.h"
#include "expr/functions/time_arguments.h"

namespace gamay {
namespace {

using namespace family;
using std::chrono::nanoseconds;

template <CalendarUnit kUnit>
Kernel makeDateTruncTo(const CallSite& site) {
  const nanoseconds in = fixedUnitArgument(site, 2);
  const TimeZone zone = zoneArgument(site, 3);
  const nanoseconds out = site.constants.size() > 4 ? fixedUnitArgument(site, 4) : in;
  if (zone.isUtc() && in == kMillisecond && out == kMillisecond) {
    return makeRowKernel<Text, int64_t>(site, [](Text, int64_t t) { return startOf<kUnit>(t); });
  }
  const UnitConversion to_millis(in, kMillisecond);
  const UnitConversion from_millis(kMillisecond, out);
  return makeRowKernel<Text, int64_t>(site, [=](Text /*unit*/, int64_t time) {
    const int64_t instant = to_millis(time);
    const int64_t offset = zone.offsetAt(instant);
    const int64_t local = startOf<kUnit>(saturatedSum(instant, offset));
    return from_millis(kUnit < CalendarUnit::kDay ? saturatedSum(local, -offset)
                                                  : zone.toInstant(local, offset));
  });
}

Kernel makeDateTrunc(const CallSite& site) {
  constexpr std::array kFactories = {
      makeDateTruncTo<CalendarUnit::kMillisecond>, makeDateTruncTo<CalendarUnit::kSecond>,
      makeDateTruncTo<CalendarUnit::kMinute>,      makeDateTruncTo<CalendarUnit::kHour>,
      makeDateTruncTo<CalendarUnit::kDay>,         makeDateTruncTo<CalendarUnit::kWeek>,
      makeDateTruncTo<CalendarUnit::kMonth>,       makeDateTruncTo<CalendarUnit::kQuarter>,
      makeDateTruncTo<CalendarUnit::kYear>};
  return kFactories[static_cast<size_t>(calendarUnitArgument(site, 0))](site);
}

// At least 1.
int64_t millisOf(TimeStep step) {
  return std::max<int64_t>(UnitConversion(step.unit, kMillisecond)(step.count), 1);
}

// Finds the start of an instant's bucket. Without a zone, buckets are counted from the epoch. With
// one they follow its clocks, and start afresh with each larger unit: days with each month.
class Buckets {
 public:
  Buckets(TimeStep step, std::optional<TimeZone> zone) : zone_(zone), width_(millisOf(step)) {
    if (step.unit == kMillisecond) start_of_period_ = startOf<CalendarUnit::kSecond>;
    if (step.unit == std::chrono::seconds(1)) start_of_period_ = startOf<CalendarUnit::kMinute>;
    if (step.unit == std::chrono::minutes(1)) start_of_period_ = startOf<CalendarUnit::kHour>;
    if (step.unit == std::chrono::hours(1)) start_of_period_ = startOf<CalendarUnit::kDay>;
    if (step.unit == std::chrono::days(1)) start_of_period_ = startOf<CalendarUnit::kMonth>;
  }

  int64_t operator()(int64_t instant) const {
    if (!zone_) return width_.multiple(instant);
    const int64_t offset = zone_->offsetAt(instant);
    const int64_t local = saturatedSum(instant, offset);
    const int64_t period = start_of_period_(local);
    return zone_->toInstant(period + width_.multiple(local - period), offset);
  }

 private:
  std::optional<TimeZone> zone_;
  Divisor width_;
  int64_t (*start_of_period_)(int64_t) = startOf<CalendarUnit::kMillisecond>;
};

// Reads the values of one DateTimeFormat.
class FormatReader {
 public:
  explicit FormatReader(DateTimeFormat format)
      : format_(std::move(format)), to_millis_(format_.step().unit, kMillisecond) {}

  template <typename T>
  int64_t exactly(T time) const {
    const std::optional<int64_t> millis = format_.toMillis(time);
    if (millis) return *millis;
    failValue("{} is not a time in the format {}", quoteForMessage(fmt::to_string(time)),
              quoteForMessage(format_.text()));
  }

  int64_t operator()(Text time) const { return exactly(time); }
  int64_t operator()(int64_t time) const {
    if (format_.hasPattern()) return exactly(time);
    return to_millis_(saturatedProduct(time, format_.step().count));
  }

 private:
  DateTimeFormat format_;
  UnitConversion to_millis_;
};

DateTimeFormat formatArgument(const CallSite& site, size_t position) {
  return prepared(DateTimeFormat::parse(site.constants[position]->as<Text>()));
}

template <typename T, bool kWritesText>
Kernel makeDateTimeConvert(const CallSite& site) {
  const FormatReader read(formatArgument(site, 1));
  const DateTimeFormat out = formatArgument(site, 2);
  std::optional<TimeZone> zone;
  if (out.hasPattern()) zone = out.zone();
  if (site.constants.size() > 4) zone = zoneArgument(site, 4);
  const Buckets bucket_of(prepared(parseGranularity(site.constants[3]->as<Text>())), zone);
  if constexpr (kWritesText) {
    // Neighbouring rows are mostly in one bucket.
    return makeRowKernel<T>(site, [=, last = int64_t{0}, last_text = out.fromMillis(0)](
                                      std::string& text, T time) mutable {
      if (const int64_t bucket = bucket_of(read(time)); bucket != last) {
        last = bucket;
        last_text.clear();
        out.appendMillis(last_text, bucket);
      }
      text += last_text;
    });
  } else {
    const UnitConversion to_units(kMillisecond, out.step().unit);
    const Divisor step(out.step().count);
    return makeRowKernel<T>(site, [=](T time) {
      const int64_t units = to_units(bucket_of(read(time)));
      return step.value() == 1 ? units : step.quotient(units);
    });
  }
}

int64_t stepArgument(const CallSite& site, size_t position) {
  return millisOf(prepared(parseGranularity(site.constants[position]->as<Text>())));
}

template <typename T>
Kernel makeWindowHop(const CallSite& site) {
  constexpr int64_t kWindowsMax = 100'000;
  const FormatReader read(formatArgument(site, 1));
  const DateTimeFormat format = formatArgument(site, 2);
  const Divisor hop(stepArgument(site, 3));
  const int64_t width = stepArgument(site, 4);
  if (hop.quotient(width) > kWindowsMax) {
    failValue("a window can be at most {} hops wide, not {}", kWindowsMax, hop.quotient(width));
  }
  if (format.hasPattern() != (site.result_type.physical() == Physical::kText)) {
    failValue("the format {} does not give {}", quoteForMessage(format.text()),
              site.result_type.name());
  }
  const UnitConversion to_units(kMillisecond, format.step().unit);
  const Divisor step(format.step().count);
  return makeArrayKernel<T>(site, [=, text = std::string()](Vector& out, T time) mutable {
    const int64_t instant = read(time);
    const int64_t too_early = saturatedSum(instant, -width);
    for (int64_t start = hop.multiple(instant); start > too_early;
         start = saturatedSum(start, -hop.value())) {
      if (format.hasPattern()) {
        text.clear();
        format.appendMillis(text, start);
        out.push(Text(text));
      } else {
        out.push(step.quotient(to_units(start)));
      }
    }
  });
}

// "1d12h" is ISO 8601's "P1DT12H".
Kernel makeDateBin(const CallSite& site) {
  const Text period = site.constants[0]->as<Text>();
  std::string duration = "P" + absl::AsciiStrToUpper(period);
  if (!duration.ends_with('D')) duration.insert(duration.find_last_of("PD") + 1, "T");
  const int64_t millis = parseIsoDuration(duration).value_or(0);
  if (millis <= 0) {
    failValue("{} is not a width of time such as '15m' or '1d12h'", quoteForMessage(period));
  }
  return makeRowKernel<Text, int64_t, int64_t>(
      site, [width = Divisor(millis)](Text /*width*/, int64_t time, int64_t origin) {
        int64_t distance = 0;
        if (__builtin_sub_overflow(time, origin, &distance)) return time;
        return origin + width.multiple(distance);
      });
}

template <typename T>
Kernel makeTimeToMillis(const CallSite& site) {
  const FormatReader reader(formatArgument(site, 1));
  return makeRowKernel<T>(site, [=](T time) { return reader.exactly(time); });
}

Kernel makeTimeConvert(const CallSite& site) {
  const nanoseconds from = fixedUnitArgument(site, 1);
  const std::optional<CalendarUnit> unit = findCalendarUnit(site.constants[2]->as<Text>());
  if (!unit || *unit <= CalendarUnit::kDay) {
    return makeRowKernel<int64_t>(site, UnitConversion(from, fixedUnitArgument(site, 2)));
  }
  return makeRowKernel<int64_t>(site, [to = *unit, to_millis = UnitConversion(from, kMillisecond)](
                                          int64_t t) { return unitsBetween(to, 0, to_millis(t)); });
}

// Pinot's names for the conversions between milliseconds and one larger unit.
struct EpochNames {
  int64_t millis;
  Text to, to_rounded, to_bucket, from, from_bucket;
  FunctionExample to_example, rounded_example, bucket_example, from_example, from_bucket_example;
};

#define GAMAY_EPOCH_NAMES(Unit, millis, count, rounded, bucket, ten)                              \
  EpochNames {                                                                                    \
    millis, "toEpoch" #Unit "(time)", "toEpoch" #Unit "Rounded(time, n)",                         \
        "toEpoch" #Unit "Bucket(time, n)", "fromEpoch" #Unit "(count)",                           \
        "fromEpoch" #Unit "Bucket(count, n)", {"toEpoch" #Unit "(1613472303000)", #count},        \
        {"toEpoch" #Unit "Rounded(1613472303000, 10)", #rounded},                                 \
        {"toEpoch" #Unit "Bucket(1613472303000, 10)", #bucket}, {"fromEpoch" #Unit "(10)", #ten}, \
    {                                                                                             \
      "fromEpoch" #Unit "Bucket(2, 5)", #ten                                                      \
    }                                                                                             \
  }

void addEpochFunctions(FunctionRegistry& registry, const EpochNames& names) {
  const Divisor unit(names.millis);
  registry.define(names.to, "Whole units since the epoch.", names.to_example)
      .overload({kTime}, kLong, rowsBy<int64_t>([=](int64_t time) { return unit.quotient(time); }))
      .elementwise();
  registry.define(names.to_rounded, "The same, cut to a multiple of n.", names.rounded_example)
      .overload({kTime, kLong}, kLong,
                rowsBy<int64_t, int64_t>([=, size = BucketSize()](int64_t t, int64_t n) mutable {
                  return size.of(n).multiple(unit.quotient(t));
                }))
      .elementwise();
  registry.define(names.to_bucket, "The same, divided by n.", names.bucket_example)
      .overload({kTime, kLong}, kLong,
                rowsBy<int64_t, int64_t>([=, size = BucketSize()](int64_t t, int64_t n) mutable {
                  return size.of(n).quotient(unit.quotient(t));
                }))
      .elementwise();
  registry.define(names.from, "The milliseconds in that many units.", names.from_example)
      .overload<int64_t>([=](int64_t count) { return saturatedProduct(count, unit.value()); })
      .elementwise();
  registry.define(names.from_bucket, "The same, times n.", names.from_bucket_example)
      .overload<int64_t, int64_t>([=](int64_t count, int64_t n) {
        return saturatedProduct(saturatedProduct(count, n), unit.value());
      })
      .elementwise();
}

}  // namespace

void registerTimeBucketFunctions(FunctionRegistry& registry) {
  registry.startFamily("Time buckets and units");
  registry
      .define("dateTrunc(unit, time[, inUnit[, zone[, outUnit]]])",
              "The start of the millisecond, second, minute, hour, day, week (Monday), month, "
              "quarter or year. The result is in `outUnit`, by default `inUnit`.",
              {"dateTrunc('day', 1711843200, 'SECONDS', 'Europe/Paris')", "1711839600"})
      .overloadsWithConstants({kText, kTime, kText, kText, kText}, 2, kLong, makeDateTrunc, 0b10)
      .elementwise(1);

  registry
      .define("dateTimeConvert(time, inFormat, outFormat, granularity[, zone])",
              "Converts between [a schema's formats](tables.md#schema), giving the start of a "
              "bucket as a STRING for a pattern, and else as a LONG (in the standard dialect, a "
              "TIMESTAMP for that format). With `zone`, or a pattern as `outFormat`, "
              "buckets follow the zone's clocks and start afresh in each larger unit. Otherwise "
              "they count from the epoch.",
              {"dateTimeConvert(1711844200000, '1:MILLISECONDS:EPOCH', "
               "'1:MINUTES:SIMPLE_DATE_FORMAT:HH:mm', '15:MINUTES')",
               "00:15"})
      .overloadsWithConstants({kLong, kText, kText, kText, kText}, 4, kLong,
                              makeDateTimeConvert<int64_t, false>)
      .overloadsWithConstants({kText, kText, kText, kText, kText}, 4, kLong,
                              makeDateTimeConvert<Text, false>)
      .variant("text")
      .overloadsWithConstants({kLong, kText, kText, kText, kText}, 4, kText,
                              makeDateTimeConvert<int64_t, true>)
      .overloadsWithConstants({kText, kText, kText, kText, kText}, 4, kText,
                              makeDateTimeConvert<Text, true>);

  registry.define(
      "dateTimeConvertWindowHop(time, inFormat, outFormat, hop, width)",
      "The starts of the windows that hold a time, latest first. One starts at each hop, "
      "and is at most 100,000 hops wide.",
      {"dateTimeConvertWindowHop(50, '1:MINUTES:EPOCH', '1:MINUTES:EPOCH', '15:MINUTES', "
       "'30:MINUTES')",
       "[45, 30]"});
  for (const Type result : {kLong, kText}) {
    if (result == kText) registry.variant("text");
    registry
        .overloadsWithConstants({kLong, kText, kText, kText, kText}, 5, result.array(),
                                makeWindowHop<int64_t>)
        .overloadsWithConstants({kText, kText, kText, kText, kText}, 5, result.array(),
                                makeWindowHop<Text>);
  }
  registry
      .define(
          "dateBin(width, time, origin)",
          "Moves a time towards `origin`, to a whole number of widths such as `'1d12h'` from it.",
          {"fromTimestamp(dateBin('15m', 2000000, 60000))", "1860000"})
      .overloadsWithConstants({kText, kTime, kTime}, 3, kTime, makeDateBin, 0b110);

  registry
      .define("timeToMillis(time, format)",
              "The epoch milliseconds that a value stands for in a schema's format.",
              {"timeToMillis('01/02/1970', 'SIMPLE_DATE_FORMAT|MM/dd/yyyy')", "86400000"})
      .overloadsWithConstants({kLong, kText}, 2, kLong, makeTimeToMillis<int64_t>)
      .overloadsWithConstants({kText, kText}, 2, kLong, makeTimeToMillis<Text>);
  registry
      .define("timeConvert(count, fromUnit, toUnit)",
              "Changes the unit, towards zero. `toUnit` may be WEEKS, MONTHS or YEARS since the "
              "epoch too.",
              {"timeConvert(90, 'MINUTES', 'HOURS')", "1"})
      .overloadsWithConstants({kLong, kText, kText}, 3, kLong, makeTimeConvert);

  addEpochFunctions(registry, GAMAY_EPOCH_NAMES(Seconds, kMillisPerSecond, 1613472303, 1613472300,
                                                161347230, 10000));
  addEpochFunctions(
      registry, GAMAY_EPOCH_NAMES(Minutes, kMillisPerMinute, 26891205, 26891200, 2689120, 600000));
  addEpochFunctions(registry,
                    GAMAY_EPOCH_NAMES(Hours, kMillisPerHour, 448186, 448180, 44818, 36000000));
  addEpochFunctions(registry,
                    GAMAY_EPOCH_NAMES(Days, kMillisPerDay, 18674, 18670, 1867, 864000000));
}

}  // namespace gamay

#include "ingest/job/segment_naming.h"

#include <fmt/ranges.h>

#include "common/checksum.h"
#include "segment/consuming_segment.h"
#include "segment/segment_writer.h"
#include "segment/table_spec.h"

namespace gamay {
namespace {

// The extremes of the time column, which a segment's name holds.
class TimeRange {
 public:
  void widen(const Vector& times) {
    withPhysicalType(times.type().physical(), [&]<typename T>() {
      const auto [min, max] = std::ranges::minmax(std::span(times.values<T>(), times.size()));
      if (min_.isNull() || min < min_.as<T>()) min_ = Value::of(times.type(), min);
      if (max_.isNull() || max > max_.as<T>()) max_ = Value::of(times.type(), max);
    });
  }

  std::string minText() const { return nameTextOf(min_); }
  std::string maxText() const { return nameTextOf(max_); }

 private:
  static std::string nameTextOf(const Value& time) {
    static constexpr size_t kBytesMax = 32;
    if (time.isNull()) return "";
    if (time.type().physical() == Physical::kInteger) return fmt::to_string(time.as<int64_t>());
    return toNameText(time.as<std::string_view>().substr(0, kBytesMax));
  }

  Value min_;
  Value max_;
};

Result<std::string> nameFor(const SegmentFromFile& request, const TimeRange& times,
                            const ConversionCounts& counts) {
  const SegmentNaming& naming = request.naming;
  std::vector<std::string> parts = {naming.prefix, times.minText(), times.maxText(), naming.suffix};
  // Times from the clock would give the file a new name each time, and a repeated job would double
  // it.
  if (naming.with_time_range && counts.times_supplied > 0) {
    parts = {naming.prefix, fmt::format("{:016x}", checksumOf(request.bytes)), naming.suffix};
  }
  std::erase(parts, "");
  std::string name = fmt::to_string(fmt::join(parts, "_"));
  GAMAY_RETURN_IF_ERROR(checkObjectName(name).withContext("the segment's name"));
  return name;
}

}  // namespace

std::vector<std::string> BuiltSegment::warnings() const { return file.warnings(); }

Result<BuiltSegment> buildSegmentFromFile(const SegmentFromFile& request, const Clock& clock,
                                          WritableFile& output) {
  const SegmentSpec spec = segmentSpecFor(request.schema, request.config);
  ConsumingSegment rows(spec);
  TimeRange times;
  const auto take = [&](const BatchView& batch, const ReadProgress& /*progress*/) {
    if (!rows.hasRoomFor(batch)) {
      fail(ErrorCode::kInvalidArgument, "the file has too many values for one segment; split it");
    }
    rows.append(batch);
    if (spec.time_column && request.naming.with_time_range)
      times.widen(*batch.columns[*spec.time_column]);
  };
  GAMAY_ASSIGN_OR_RETURN(DataFileSummary summary,
                         readDataFile(*inputOfBytes(request.bytes), request.reader, request.schema,
                                      request.config, clock, take));
  GAMAY_ASSIGN_OR_RETURN(std::string name, nameFor(request, times, summary.counts));
  GAMAY_ASSIGN_OR_RETURN(WrittenSegment written,
                         writeSegment(rows, rows.rowCount(), spec, std::move(name), output));
  return BuiltSegment{std::move(written.info), std::move(summary)};
}

}  // namespace gamay

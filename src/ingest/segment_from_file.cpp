#include "ingest/segment_from_file.h"

#include <future>

#include "segment/row_stage.h"
#include "segment/segment_writer.h"
#include "segment/table_spec.h"

namespace gamay {
namespace {

void widenTimeRange(const Vector& times, Selection rows, FilePart& part) {
  withPhysicalType(times.type().physical(), [&]<typename T>() {
    T min = times.at<T>(rows[0]);
    T max = min;
    for (size_t i = 1; i < rows.size; ++i) {
      min = std::min(min, times.at<T>(rows[i]));
      max = std::max(max, times.at<T>(rows[i]));
    }
    if (part.time_min.isNull() || min < part.time_min.as<T>()) {
      part.time_min = Value::of(times.type(), min);
    }
    if (part.time_max.isNull() || max > part.time_max.as<T>()) {
      part.time_max = Value::of(times.type(), max);
    }
  });
}

// Gathers a file's batches into parts, and writes each on another thread while the next fills.
class PartCutter {
 public:
  explicit PartCutter(const SegmentsFromFile& request)
      : request_(request), spec_(segmentSpecFor(request.schema, request.config)) {}

  void add(const BatchView& batch, const ConversionCounts& counts) {
    // A full part waits for a further row, since until then it may be the last.
    if (rows_.memoryBytes() >= request_.part_bytes || !rows_.hasRoomFor(batch)) storePart();
    if (!rows_.hasRoomFor(batch)) {
      fail(ErrorCode::kInvalidArgument, "its lists have too many values for one segment");
    }
    rows_.append(batch);
    if (spec_.time_column) widenTimeRange(*batch.columns[*spec_.time_column], batch.rows, part_);
    part_.has_supplied_times = counts.times_supplied > 0;
  }

  void finish() {
    part_.is_last = true;
    storePart();
    waitUntilStored();
  }

 private:
  void storePart() {
    waitUntilStored();
    auto store = [this, part = part_, rows = rows_.take()]() mutable {
      // Taken out of the closure, which lives until the result is collected.
      const std::unique_ptr<const Segment> full = std::move(rows);
      return request_.store(part, [&](std::string name, WritableFile& output) {
        return write(*full, std::move(name), output);
      });
    };
    stored_ = std::async(std::launch::async, std::move(store));
    part_ = {.number = part_.number + 1};
  }

  Result<SegmentInfo> write(const Segment& rows, std::string name, WritableFile& output) const {
    GAMAY_ASSIGN_OR_RETURN(WrittenSegment written,
                           writeSegment(rows, rows.rowCount(), spec_, std::move(name), output));
    return std::move(written.info);
  }

  void waitUntilStored() {
    if (stored_.valid()) failIfError(stored_.get());
  }

  const SegmentsFromFile& request_;
  const SegmentSpec spec_;
  FilePart part_;
  RowStage rows_{spec_};
  std::future<Status> stored_;  // Last, since destroying it waits for a thread that uses the rest.
};

}  // namespace

Result<DataFileSummary> buildSegmentsFromFile(const SegmentsFromFile& request, const Clock& clock) {
  return catchFailure([&] {
    PartCutter parts(request);
    const auto take = [&](const BatchView& batch, const ReadProgress& progress) {
      parts.add(batch, progress.counts);
      if (request.on_progress) failIfError(request.on_progress(progress.bytes_read));
    };
    DataFileSummary summary = valueOrFail(
        readDataFile(request.file, request.reader, request.schema, request.config, clock, take));
    parts.finish();
    return summary;
  });
}

}  // namespace gamay

#include "server/table_survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/bits.h"
#include "segment/sealed_segment.h"

namespace gamay {
namespace {

// Of each column, over all the segments that store no statistics.
constexpr uint64_t kSketchedRowsMax = 1 << 18;
constexpr size_t kSketchedRunRows = 1024;
constexpr size_t kHistogramRows = 1024;
// With more segments, some stand for those around them.
constexpr uint64_t kHistogramsMax = 64;
constexpr size_t kSampleTextBytesMax = 256;

struct Part {
  const PinnedSegment& rows;
  const SealedSegment* sealed = nullptr;
  uint64_t live_count = 0;
  std::vector<RowId> sampled;
  uint64_t histogram_rows = 0;  // Those that its histograms stand for.
};

uint64_t liveCountOf(const PinnedSegment& rows) {
  if (!rows.live_rows) return rows.row_count;
  return std::min<uint64_t>(countBits(*rows.live_rows), rows.row_count);
}

// Turns ascending positions among the rows that count into those rows.
void findLiveRows(const LiveRows& live, std::vector<RowId>& positions) {
  size_t word = 0;
  size_t before_word = 0;
  for (RowId& position : positions) {
    while (before_word + std::popcount(live[word]) <= position) {
      before_word += std::popcount(live[word++]);
    }
    uint64_t bits = live[word];
    for (size_t skipped = before_word; skipped < position; ++skipped) bits &= bits - 1;
    position = static_cast<RowId>((word * 64) + std::countr_zero(bits));
  }
}

void pickSample(std::span<Part> parts, const TableStatistics& table) {
  auto part = parts.begin();
  uint64_t first_row = 0;
  for (size_t i = 0; i < table.sample_rows; ++i) {
    const size_t row = samplePosition(i, table.sample_rows, table.row_count);
    while (row >= first_row + part->live_count) first_row += (part++)->live_count;
    part->sampled.push_back(static_cast<RowId>(row - first_row));
  }
  for (Part& each : parts) {
    if (each.rows.live_rows) findLiveRows(*each.rows.live_rows, each.sampled);
  }
}

void pickHistograms(std::span<Part> parts, uint64_t row_count) {
  uint64_t waiting = 0;
  for (Part& part : parts) {
    waiting += part.live_count;
    if (parts.size() <= kHistogramsMax || waiting >= row_count / kHistogramsMax ||
        &part == &parts.front() || &part == &parts.back()) {
      part.histogram_rows = std::exchange(waiting, 0);
    }
  }
}

// Takes one segment after another into a column's statistics.
class ColumnSurvey {
 public:
  // It reads that share of the rows of a segment that stores no statistics.
  ColumnSurvey(const Field& field, double sketched_share)
      : field_(field),
        sketched_share_(sketched_share),
        result_{.id = columnIdFor(field.name), .type = field.type, .sample = Vector(field.type)},
        values_(field.type) {}

  void add(const Part& part) {
    const Column* column = part.rows.segment->findColumn(result_.id);
    if (column == nullptr || column->type() != field_.type) return addAbsent(part);
    const double null_share =
        part.sealed != nullptr ? addStored(*part.sealed) : addRead(*column, part);
    const double null_count = null_share * static_cast<double>(part.live_count);
    result_.null_count += static_cast<uint64_t>(std::llround(null_count));
    if (field_.type.is_array) return;
    if (part.histogram_rows > 0) {
      histograms_.push_back({histogramOf(*column, part),
                             static_cast<double>(part.histogram_rows) * (1 - null_share)});
    }
    column->forReading().read(part.sampled, /*with_nulls=*/true, values_);
    addToSample();
  }

  ColumnStatistics finish(bool follows_growth) && {
    result_.histogram = Histogram::merge(histograms_);
    // Where most of the values that were read differ, so do those of the rows that were not.
    const auto of_half = static_cast<double>(read_sketches_[1].estimate());
    DistinctSketch& read = read_sketches_[0];
    read.merge(read_sketches_[1].bytes());
    const auto distinct = static_cast<double>(read.estimate());
    if (follows_growth && of_half > 0) {
      const double power = std::clamp(std::log2(distinct / of_half), 0.0, 1.0);
      const double all =
          std::min(distinct * std::pow(1 + (unread_count_ / read_count_), power), valuesPossible());
      result_.unsketched_count = static_cast<uint64_t>(std::max(all - distinct, 0.0));
    } else if (2 * distinct > read_count_) {
      result_.unsketched_count = static_cast<uint64_t>(unread_count_ * distinct / read_count_);
    }
    result_.sketch.merge(read.bytes());
    return std::move(result_);
  }

 private:
  double valuesPossible() const {
    if (integers_.min > integers_.max) return read_count_ + unread_count_;
    return static_cast<double>(integers_.max) - static_cast<double>(integers_.min) + 1;
  }

  void addAbsent(const Part& part) {
    result_.null_count += part.live_count;
    if (field_.type.is_array) return;
    for (size_t i = 0; i < part.sampled.size(); ++i) {
      result_.sample.pushValue(field_.default_value);
      result_.sample.markLastNull();
    }
  }

  // These two return the share of nulls.
  double addStored(const SealedSegment& segment) {
    const std::string_view sketch = segment.section(result_.id, SectionKind::kDistinctSketch);
    if (!sketch.empty()) result_.sketch.merge(sketch);
    const auto info = std::ranges::find(segment.info().columns, result_.id, &ColumnInfo::id);
    return static_cast<double>(info->null_count) / segment.rowCount();
  }

  double addRead(const Column& column, const Part& part) {
    const size_t row_count = part.rows.row_count;
    const auto stride = static_cast<size_t>(kSketchedRunRows / sketched_share_);
    size_t read = 0;
    size_t null_count = 0;
    std::vector<RowId> rows;
    for (size_t first = 0; first < row_count; first += stride) {
      rows.resize(std::min(kSketchedRunRows, row_count - first));
      std::iota(rows.begin(), rows.end(), first);
      column.read(rows, /*with_nulls=*/true, values_);
      const Vector& flat = field_.type.is_array ? values_.elements() : values_;
      withPhysicalType(field_.type.physical(), [&]<typename T>() {
        DistinctSketch& sketch = read_sketches_[run_count_++ % 2];
        for (size_t i = 0; i < flat.size(); ++i) {
          const T value = flat.at<T>(i);
          sketch.add(value);
          if constexpr (std::is_same_v<T, int64_t>)
            integers_ = {std::min(integers_.min, value), std::max(integers_.max, value)};
        }
      });
      if (values_.nulls() != nullptr)
        null_count += std::count(values_.nulls(), values_.nulls() + rows.size(), 1);
      read += rows.size();
    }
    read_count_ += static_cast<double>(read);
    unread_count_ += static_cast<double>(row_count - read);
    return static_cast<double>(null_count) / static_cast<double>(read);
  }

  Histogram histogramOf(const Column& column, const Part& part) {
    if (part.sealed != nullptr) {
      const std::string_view stored = part.sealed->section(result_.id, SectionKind::kHistogram);
      if (!stored.empty()) return Histogram::decode(stored, field_.type.physical());
    }
    // The first and last rows are among them, since a stream's times ascend.
    std::vector<RowId> rows(std::min<size_t>(kHistogramRows, part.rows.row_count));
    for (size_t i = 1; i < rows.size(); ++i) {
      rows[i] = samplePosition(i, rows.size(), part.rows.row_count);
    }
    rows.back() = part.rows.row_count - 1;
    column.forReading().read(rows, /*with_nulls=*/true, values_);
    return Histogram::of(values_);
  }

  void addToSample() {
    const Type type = field_.type;
    if (type.physical() != Physical::kText || type == TypeId::kBigDecimal) {
      return result_.sample.append(values_, Selection::first(values_.size()));
    }
    for (size_t row = 0; row < values_.size(); ++row) {
      result_.sample.push(values_.at<std::string_view>(row).substr(0, kSampleTextBytesMax));
      if (values_.isNull(row)) result_.sample.markLastNull();
    }
  }

  const Field& field_;
  const double sketched_share_;
  ColumnStatistics result_;
  Vector values_;
  std::vector<Histogram::Part> histograms_;
  std::array<DistinctSketch, 2> read_sketches_;  // Of every other run of rows.
  size_t run_count_ = 0;
  IntegerRange integers_{INT64_MAX, INT64_MIN};
  double read_count_ = 0;
  double unread_count_ = 0;
};

}  // namespace

TableStatistics surveyTable(std::span<const PinnedSegment> segments, const Schema& schema,
                            bool follows_growth) {
  TableStatistics table;
  std::vector<Part> parts;
  uint64_t unsealed_rows = 0;
  for (const PinnedSegment& rows : segments) {
    const Part part{rows, dynamic_cast<const SealedSegment*>(rows.segment.get()),
                    liveCountOf(rows)};
    if (part.live_count == 0) continue;
    parts.push_back(part);
    table.row_count += part.live_count;
    if (part.sealed == nullptr) unsealed_rows += rows.row_count;
  }
  table.sample_rows = static_cast<uint32_t>(
      std::min<uint64_t>(TableStatistics::sampleRowsFor(schema.fields.size()), table.row_count));
  pickSample(parts, table);
  pickHistograms(parts, table.row_count);

  const uint64_t sketched_rows = follows_growth ? kSketchedRowsMax / 8 : kSketchedRowsMax;
  const double sketched_share = static_cast<double>(sketched_rows) /
                                static_cast<double>(std::max(unsealed_rows, sketched_rows));
  for (const Field& field : schema.fields) {
    ColumnSurvey survey(field, sketched_share);
    for (const Part& part : parts) survey.add(part);
    table.columns.push_back(std::move(survey).finish(follows_growth));
  }
  return table;
}

}  // namespace gamay

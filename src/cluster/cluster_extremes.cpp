#include "cluster/cluster_extremes.h"

#include <algorithm>
#include <numeric>

#include "common/batch.h"
#include "common/checksum.h"
#include "common/hash.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

// These keep a record small, and a filter quick.
constexpr size_t kTextBytesMax = 40;
constexpr size_t kHashesMax = 1024;

uint64_t codeOf(int64_t integer) { return integer; }
uint64_t codeOf(double real) { return orderedCode(real); }
uint64_t codeOf(std::string_view text) { return checksumOf(text); }

int64_t withValue(int64_t hash, auto value) {
  return static_cast<int64_t>(mixBits((static_cast<uint64_t>(hash) * 31) + codeOf(value) + 1));
}

template <typename T>
void widen(ColumnExtremes& extremes, Type type, T value) {
  if (extremes.min.isNull() || value < extremes.min.as<T>()) extremes.min = Value::of(type, value);
  if (extremes.max.isNull() || value > extremes.max.as<T>()) extremes.max = Value::of(type, value);
}

void shorten(ColumnExtremes& extremes) {
  const Type type = extremes.min.type();
  if (type.physical() != Physical::kText) return;
  extremes.min = Value::of(type, extremes.min.as<std::string_view>().substr(0, kTextBytesMax));
  if (const auto max = extremes.max.as<std::string_view>(); max.size() > kTextBytesMax)
    extremes.max = aboveAllWithPrefix(type, max.substr(0, kTextBytesMax));
}

}  // namespace

ColumnId hashColumnOf(const ClusteringConfig& clustering) {
  int64_t hash = 0;
  for (const ColumnReference& column : clustering.columns)
    hash = withValue(hash, static_cast<int64_t>(columnIdFor(column.name)));
  return static_cast<ColumnId>(hash);
}

void hashRows(const ClusteringConfig& clustering, const Segment& segment,
              std::span<const RowId> rows, std::vector<int64_t>& hashes) {
  hashes.assign(rows.size(), 0);
  for (const ColumnReference& name : clustering.columns) {
    const Column& column = *segment.findColumn(columnIdFor(name.name));
    Vector values(column.type());
    column.read(rows, /*with_nulls=*/false, values);
    withPhysicalType(column.type().physical(), [&]<typename T>() {
      for (size_t i = 0; i < rows.size(); ++i) hashes[i] = withValue(hashes[i], values.at<T>(i));
    });
  }
}

std::vector<ColumnExtremes> observeClustering(
    const ClusteringConfig& clustering, const Segment& segment, RowId row_count,
    const std::function<bool(std::string_view)>& is_ignored) {
  std::vector<ColumnExtremes> all;
  for (const ColumnReference& name : clustering.columns) {
    const Column* column = segment.findColumn(columnIdFor(name.name));
    if (column == nullptr || row_count == 0 || is_ignored(name.name)) continue;
    all.push_back({.column = columnIdFor(name.name), .lacks_nulls = !column->mayHaveNulls()});
  }
  const bool has_hash = clustering.layout == ClusteringConfig::Layout::kHash &&
                        all.size() == clustering.columns.size();
  ColumnExtremes of_hash{.column = hashColumnOf(clustering), .lacks_nulls = true};
  std::vector<RowId> rows;
  std::vector<int64_t> hashes;
  for (RowId first = 0; first < row_count; first += kBatchRows) {
    rows.resize(std::min<size_t>(kBatchRows, row_count - first));
    std::iota(rows.begin(), rows.end(), first);
    for (ColumnExtremes& extremes : all) {
      const Column& column = *segment.findColumn(extremes.column);
      Vector values(column.type());
      column.read(rows, /*with_nulls=*/false, values);
      withPhysicalType(column.type().physical(), [&]<typename T>() {
        for (size_t i = 0; i < rows.size(); ++i) widen(extremes, column.type(), values.at<T>(i));
      });
    }
    if (has_hash) hashRows(clustering, segment, rows, hashes);
    for (const int64_t hash : hashes) widen(of_hash, TypeId::kLong, hash);
  }
  std::ranges::for_each(all, shorten);
  if (has_hash) all.push_back(std::move(of_hash));
  return all;
}

void addHashTest(const ClusteringConfig& clustering, RowCondition& condition) {
  if (clustering.layout != ClusteringConfig::Layout::kHash) return;
  std::vector<int64_t> hashes = {0};
  for (const ColumnReference& column : clustering.columns) {
    const auto term = std::ranges::find_if(
        condition.terms, [id = columnIdFor(column.name)](const RowCondition& each) {
          return each.test.column == id && each.test.isLookup() && !each.test.nulls_pass;
        });
    if (term == condition.terms.end() || hashes.size() * term->test.ranges->size() > kHashesMax)
      return;
    for (const int64_t hash : std::exchange(hashes, {})) {
      for (const ValueRange& point : *term->test.ranges) {
        withPhysicalType(point.low.type().physical(), [&]<typename T>() {
          hashes.push_back(withValue(hash, point.low.as<T>()));
        });
      }
    }
  }
  std::ranges::sort(hashes);
  ColumnTest test{hashColumnOf(clustering), false, std::vector<ValueRange>()};
  for (const int64_t hash : hashes)
    test.ranges->push_back({Value::of(TypeId::kLong, hash), Value::of(TypeId::kLong, hash)});
  condition.terms.push_back({RowCondition::Kind::kTest, {}, std::move(test)});
}

ValueBounds recordedBoundsOf(const SegmentFile& file, ColumnId column) {
  const auto own = std::ranges::find(file.cluster_extremes, column, &ColumnExtremes::column);
  if (own != file.cluster_extremes.end()) return {own->min, own->max, !own->lacks_nulls};
  if (file.time_extremes && file.time_extremes->column == column)
    return {file.time_extremes->min, file.time_extremes->max};
  return {};
}

}  // namespace gamay

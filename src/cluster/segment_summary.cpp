#include "cluster/segment_summary.h"

#include <numeric>
#include <set>

#include "cluster/cluster_extremes.h"
#include "common/batch.h"
#include "table/association_config.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

// These keep a record small. A segment past one is not pruned in that way.
constexpr size_t kSeenPartitionsMax = 256;
constexpr size_t kTimeBytesMax = 100;

// Visits each value or element that the column stores at least once, the default in a null's place
// included, until `visit` returns false. Texts are valid only during their visit.
template <typename T>
void visitValues(const Column& column, RowId row_count, const auto& visit) {
  if (const std::optional<Dictionary> dictionary = column.dictionary()) {
    for (uint32_t id = 0; id < dictionary->size; ++id) {
      if (!visit(dictionary->at<T>(id))) return;
    }
    return;
  }
  Vector batch(column.type());
  std::vector<RowId> rows;
  for (RowId first = 0; first < row_count; first += kBatchRows) {
    rows.resize(std::min<size_t>(kBatchRows, row_count - first));
    std::iota(rows.begin(), rows.end(), first);
    column.read(rows, /*with_nulls=*/false, batch);
    const Vector& values = column.type().is_array ? batch.elements() : batch;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!visit(values.at<T>(i))) return;
    }
  }
}

template <typename T>
void observeTimes(const Column& column, const Field& field, SegmentFile& file) {
  const bool sorts_by_time = field.format.sortsByTime(field.type);
  ColumnExtremes extremes{columnIdFor(field.name)};
  const auto note_instant = [&](T time) {
    const std::optional<int64_t> millis = field.format.toMillis(time);
    if (!millis) return;
    file.time_min_ms = std::min(*millis, file.time_min_ms.value_or(*millis));
    file.time_max_ms = std::max(*millis, file.time_max_ms.value_or(*millis));
  };
  visitValues<T>(column, file.row_count, [&](T time) {
    Value& min = extremes.min;
    Value& max = extremes.max;
    if (min.isNull() || time < min.as<T>()) min = Value::of(field.type, time);
    if (max.isNull() || time > max.as<T>()) max = Value::of(field.type, time);
    if (!sorts_by_time) note_instant(time);
    return true;
  });
  note_instant(extremes.min.as<T>());
  note_instant(extremes.max.as<T>());
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (std::max(extremes.min.as<T>().size(), extremes.max.as<T>().size()) > kTimeBytesMax) return;
  }
  file.time_extremes = std::move(extremes);
}

void observePartitions(const Column& column, const PartitionedColumn& partitioned,
                       SegmentFile& file) {
  const PartitionFunction& function = partitioned.function;
  const Type type = column.type().element();
  const size_t enough = std::min<size_t>(function.partitionCount(), kSeenPartitionsMax + 1);
  std::set<int32_t> seen;
  withPhysicalType(type.physical(), [&]<typename T>() {
    visitValues<T>(column, file.row_count, [&](T value) {
      seen.insert(function.partitionOf(type, value));
      return seen.size() < enough;
    });
  });
  if (seen.size() > kSeenPartitionsMax) return;
  file.partitions.push_back({.column = partitioned.column.name,
                             .function = std::string(function.name()),
                             .partition_count = function.partitionCount(),
                             .settings_checksum = function.settingsChecksum(),
                             .partitions = {seen.begin(), seen.end()}});
}

// A transform can give such a column values later, so a broker must not prune by it.
bool holdsOnlyNulls(const SegmentInfo& info, std::string_view name) {
  const auto column = std::ranges::find(info.columns, columnIdFor(name), &ColumnInfo::id);
  return column != info.columns.end() && info.row_count > 0 && column->null_count == info.row_count;
}

bool isHiddenColumn(const ColumnInfo& column) {
  if (column.name.starts_with(kAssociatedPrefix)) return column.id == columnIdFor(column.name);
  return TruncatedTime::named(column.name) && column.id == columnIdFor(column.name) &&
         column.type == TypeId::kTimestamp;
}

}  // namespace

SegmentFile describeSegmentFile(std::string file_name, const SegmentInfo& info, const Segment& rows,
                                const TableDefinition& table) {
  SegmentFile file{.name = std::move(file_name),
                   .size_bytes = info.size_bytes,
                   .checksum = info.checksum,
                   .row_count = info.row_count};
  if (const std::optional<size_t> position = table.schema.find(table.config.time_column)) {
    const Field& field = table.schema.fields[*position];
    const Column* column = rows.findColumn(columnIdFor(field.name));
    if (column != nullptr && file.row_count > 0) {
      if (field.type.physical() == Physical::kText) {
        observeTimes<std::string_view>(*column, field, file);
      } else {
        observeTimes<int64_t>(*column, field, file);
      }
      if (holdsOnlyNulls(info, field.name)) file.time_extremes.reset();
    }
  }
  for (const PartitionedColumn& partitioned : table.config.pruning.partitioned_columns) {
    const Column* column = rows.findColumn(columnIdFor(partitioned.column.name));
    if (column == nullptr || holdsOnlyNulls(info, partitioned.column.name)) continue;
    observePartitions(*column, partitioned, file);
  }
  if (table.config.clustering) {
    file.cluster_extremes =
        observeClustering(*table.config.clustering, rows, file.row_count,
                          [&](std::string_view name) { return holdsOnlyNulls(info, name); });
  }
  return file;
}

Status checkFitsSchema(const SegmentInfo& info, const Schema& schema) {
  for (const ColumnInfo& column : info.columns) {
    const std::optional<size_t> position = schema.find(column.name);
    if (!position && isHiddenColumn(column)) continue;
    if (!position || column.id != columnIdFor(column.name)) {
      return makeError(
          ErrorCode::kInvalidArgument,
          "segment {} has a column {}, which schema {} lacks: add it, or build the segment again",
          info.name, column.name, schema.name);
    }
    if (const Type expected = schema.fields[*position].type; column.type != expected) {
      return makeError(ErrorCode::kInvalidArgument,
                       "column {} is {} in segment {} but {} in schema {}: build the segment again",
                       column.name, column.type.name(), info.name, expected.name(), schema.name);
    }
  }
  return {};
}

const SeenPartitions* findSeenPartitions(const SegmentFile& file, const PartitionedColumn& column) {
  const PartitionFunction& function = column.function;
  const auto found = std::ranges::find_if(file.partitions, [&](const SeenPartitions& seen) {
    return seen.column == column.column.name && seen.function == function.name() &&
           seen.partition_count == function.partitionCount() &&
           seen.settings_checksum == function.settingsChecksum();
  });
  return found == file.partitions.end() ? nullptr : &*found;
}

}  // namespace gamay

// cluster/statistics_service.h against statistics.thrift.
#pragma once

#include <statistics_types.h>

#include "cluster/statistics_service.h"
#include "cluster/wire/rpc_mappings.h"
#include "common/batch_codec.h"

namespace gamay {

GAMAY_MAP_STRUCT(StatisticsRequest, GAMAY_FIELD(route));

template <>
struct Mapping<TableStatistics> {
  using Wire = wire::TableStatistics;

  static void write(const TableStatistics& ours, Wire& wire) {
    wire.row_count = static_cast<int64_t>(ours.row_count);
    Batch sample;
    sample.row_count = ours.sample_rows;
    for (const ColumnStatistics& column : ours.columns) {
      wire::ColumnStatistics& sent = wire.columns.emplace_back();
      copyCounts(std::true_type(), column, sent);
      sent.sketch = column.sketch.bytes();
      sent.histogram = column.histogram.encode();
      if (column.type.is_array) continue;
      sample.columns.emplace_back(column.type)
          .append(column.sample, Selection::first(ours.sample_rows));
    }
    wire.sample = encodeBatch(sample);
  }

  static void read(TableStatistics& ours, const Wire& wire) {
    Batch sample = valueOrFail(decodeBatch(wire.sample));
    ours.row_count = static_cast<uint64_t>(wire.row_count);
    ours.sample_rows = static_cast<uint32_t>(sample.row_count);
    auto values = sample.columns.begin();
    for (const wire::ColumnStatistics& sent : wire.columns) {
      ColumnStatistics& column = ours.columns.emplace_back();
      copyCounts(std::false_type(), column, sent);
      ByteReader::require(column.null_count <= ours.row_count, "more nulls than rows");
      column.sketch.merge(sent.sketch);
      column.histogram = Histogram::decode(sent.histogram, column.type.physical());
      if (column.type.is_array) continue;
      ByteReader::require(values != sample.columns.end() && values->type() == column.type,
                          "a sample of other columns");
      column.sample = std::move(*values++);
    }
  }

 private:
  static void copyCounts(auto writing, auto& ours, auto& wire) {
    GAMAY_FIELD(id) GAMAY_FIELD(type) GAMAY_FIELD(null_count) GAMAY_FIELD(unsketched_count)
  }
};

}  // namespace gamay

// What the record of a clustered table's segment says of its rows: the extremes of each clustering
// column and, for a layout by hash, those of the hash of them all, as if that were a column.
#pragma once

#include <span>
#include <vector>

#include "cluster/records.h"
#include "segment/row_condition.h"
#include "table/clustering_config.h"

namespace gamay {

ColumnId hashColumnOf(const ClusteringConfig& clustering);
// Of each of `rows`, in which a null counts as the value in its place. Records rely on it.
void hashRows(const ClusteringConfig& clustering, const Segment& segment,
              std::span<const RowId> rows, std::vector<int64_t>& hashes);

std::vector<ColumnExtremes> observeClustering(
    const ClusteringConfig& clustering, const Segment& segment, RowId row_count,
    const std::function<bool(std::string_view)>& is_ignored);

// Adds a test of the hash, where `condition` leaves each column a few values.
void addHashTest(const ClusteringConfig& clustering, RowCondition& condition);

// By all the extremes that the record has.
ValueBounds recordedBoundsOf(const SegmentFile& file, ColumnId column);

}  // namespace gamay

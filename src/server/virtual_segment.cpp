#include "server/virtual_segment.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "cluster/segment_summary.h"
#include "planner/plan.h"
#include "planner/virtual_columns.h"
#include "segment/constant_column.h"
#include "segment/remote_rows.h"

namespace gamay {
namespace {

class ComputedColumn : public Column {
 public:
  explicit ComputedColumn(VirtualColumn column)
      : type_(virtualColumns()[static_cast<size_t>(column)].type) {}

  Type type() const final { return type_; }
  bool mayHaveNulls() const final { return false; }
  void readNullBits(size_t /*first_word*/, std::span<uint64_t> words) const final {
    std::ranges::fill(words, 0);
  }

 private:
  const Type type_;
};

class RowIdColumn final : public ComputedColumn {
 public:
  RowIdColumn() : ComputedColumn(VirtualColumn::kDocId) {}

  void read(std::span<const RowId> rows, bool /*with_nulls*/, Vector& out) const override {
    std::ranges::copy(rows, out.resetFlat<int64_t>(rows.size()));
  }
};

// "column_partition", for each partition that the rows hold of each partitioned column.
class PartitionsColumn final : public ComputedColumn {
 public:
  // The arguments must outlive it.
  PartitionsColumn(const PinnedSegment& rows, const TableDefinition& table)
      : ComputedColumn(VirtualColumn::kPartitionId), rows_(rows), table_(table) {}

  void read(std::span<const RowId> rows, bool /*with_nulls*/, Vector& out) const override {
    std::call_once(once_, [this] { findPartitions(); });
    uint32_t* offsets = out.resetOffsets(rows.size());
    auto* elements = out.mutableElements().resetFlat<std::string_view>(rows.size() * texts_.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      std::ranges::copy(texts_, elements + offsets[i]);
      offsets[i + 1] = offsets[i] + static_cast<uint32_t>(texts_.size());
    }
  }

 private:
  // It may take a pass over a column, so only a query that asks pays.
  void findPartitions() const {
    const SegmentFile file =
        describeSegmentFile("", {.row_count = rows_.row_count}, *rows_.segment, table_);
    for (const SeenPartitions& seen : file.partitions) {
      for (const int32_t partition : seen.partitions) {
        texts_.push_back(fmt::format("{}_{}", seen.column, partition));
      }
    }
    if (texts_.empty()) texts_.emplace_back();  // Grouping by an empty array would lose the rows.
  }

  const PinnedSegment& rows_;
  const TableDefinition& table_;
  mutable std::once_flag once_;
  mutable std::vector<std::string> texts_;
};

std::string_view hostName() {
  static const std::string kName = [] {
    std::array<char, 256> name{};
    return std::string(gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost");
  }();
  return kName;
}

class VirtualSegment final : public Segment {
 public:
  VirtualSegment(PinnedSegment stored, std::string_view name,
                 std::shared_ptr<const TableDefinition> table)
      : stored_(std::move(stored)),
        table_(std::move(table)),
        segment_name_(Value::of(TypeId::kString, name)),
        host_name_(Value::of(TypeId::kString, hostName())),
        partitions_(stored_, *table_) {}

  RowId rowCount() const override { return stored_.row_count; }

  const Column* findColumn(ColumnId id) const override {
    const Column* stored = stored_.segment->findColumn(id);
    const std::optional<VirtualColumn> column = findVirtualColumn(id);
    if (stored != nullptr || !column) return stored;
    const std::array<const Column*, 4> columns = {&row_ids_, &segment_name_, &host_name_,
                                                  &partitions_};
    return columns[static_cast<size_t>(*column)];
  }

 private:
  const PinnedSegment stored_;
  const std::shared_ptr<const TableDefinition> table_;
  RowIdColumn row_ids_;
  ConstantColumn segment_name_;
  ConstantColumn host_name_;
  PartitionsColumn partitions_;
};

}  // namespace

bool readsVirtualColumns(const PlanNode& node) {
  const auto* scan = std::get_if<ScanNode>(&node.operation);
  if (scan == nullptr) return std::ranges::any_of(node.inputs, readsVirtualColumns);
  return std::ranges::any_of(scan->columns, [](const ScanColumn& column) {
    return findVirtualColumn(column.id).has_value();
  });
}

void addVirtualColumns(PinnedRows& rows, const std::shared_ptr<const TableDefinition>& table) {
  const auto add_partitioned = [table](FetchRequest& request) {
    for (const PartitionedColumn& partitioned : table->config.pruning.partitioned_columns)
      request.columns.push_back(columnIdFor(partitioned.column.name));
  };
  for (size_t i = 0; i < rows.segments.size(); ++i) {
    wrapRows(rows.segments[i], add_partitioned,
             [table, name = std::string(rows.names[i])](PinnedSegment& pinned) {
               pinned.segment = std::make_shared<VirtualSegment>(pinned, name, table);
             });
  }
}

}  // namespace gamay

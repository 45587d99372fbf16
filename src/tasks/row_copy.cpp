#include "tasks/row_copy.h"

#include <numeric>

#include "cluster/computed_columns.h"
#include "segment/table_spec.h"

namespace gamay {

std::shared_ptr<const Segment> withAllColumns(const TaskAttempt& attempt,
                                              std::shared_ptr<const SealedSegment> input) {
  return std::make_shared<ComputedColumns>(attempt.table().definition, attempt.clock())
      ->complete(PinnedSegment::whole(std::move(input)));
}

PinnedSegment openWithAllColumns(TaskAttempt& attempt, const TableState& table,
                                 const SegmentState& segment) {
  if (table.definition->lake) return attempt.openLake(table, segment);
  return PinnedSegment::whole(
      std::make_shared<ComputedColumns>(table.definition, attempt.clock())
          ->complete(PinnedSegment::whole(attempt.openOf(table, inputOf(segment)))));
}

void forEachBatch(RowId row_count, const std::function<void(std::span<const RowId>)>& visit) {
  std::vector<RowId> rows;
  for (RowId first = 0; first < row_count; first += kBatchRows) {
    rows.resize(std::min<size_t>(kBatchRows, row_count - first));
    std::iota(rows.begin(), rows.end(), first);
    visit(rows);
  }
}

void forEachBatch(std::span<const RowId> rows,
                  const std::function<void(std::span<const RowId>)>& visit) {
  for (size_t first = 0; first < rows.size(); first += kBatchRows)
    visit(rows.subspan(first, std::min(kBatchRows, rows.size() - first)));
}

RowReader::RowReader(const Schema& schema) : batch_(schema.types()) {
  for (const Field& field : schema.fields) ids_.push_back(columnIdFor(field.name));
}

BatchView RowReader::read(const Segment& segment, std::span<const RowId> rows) {
  for (size_t i = 0; i < ids_.size(); ++i) {
    segment.findColumn(ids_[i])->read(rows, /*with_nulls=*/true, batch_.columns[i]);
  }
  batch_.row_count = rows.size();
  return batch_.view();
}

OutputWriter::OutputWriter(TaskAttempt& attempt, const TableDefinition& table)
    : attempt_(attempt),
      table_(table),
      spec_(segmentSpecFor(table.schema, table.config)),
      stage_(spec_),
      memory_(attempt.memory(), MemoryUse::kIngestion) {}

void OutputWriter::append(const BatchView& rows) {
  attempt_.checkLease();
  stage_.append(rows);
  row_count_ += rows.rows.size;
  failIfError(memory_.resize(stage_.memoryBytes()));
}

SegmentFile OutputWriter::store(const std::string& name, const SectionSource& sections) {
  SegmentFile file = attempt_.store(table_, [&](WritableFile& output) -> Result<SegmentInfo> {
    const std::unique_ptr<const Segment> rows = stage_.take();
    GAMAY_ASSIGN_OR_RETURN(WrittenSegment written,
                           writeSegment(*rows, rows->rowCount(), spec_, name, output, sections));
    return std::move(written.info);
  });
  row_count_ = 0;
  failIfError(memory_.resize(0));
  return file;
}

SegmentFile rewriteKeeping(TaskAttempt& attempt, const TaskInput& input, const Segment& segment,
                           std::span<const RowId> rows, const SectionSource& sections) {
  const TableDefinition& table = *attempt.table().definition;
  RowReader reader(table.schema);
  OutputWriter writer(attempt, table);
  forEachBatch(rows,
               [&](std::span<const RowId> some) { writer.append(reader.read(segment, some)); });
  SegmentFile file = writer.store(input.segment, sections);
  file.marks = fileOf(attempt, input).marks;
  // Retention goes by it, and an empty file has none.
  if (!file.time_max_ms) file.time_max_ms = fileOf(attempt, input).time_max_ms;
  return file;
}

void noteRebuilt(SegmentFile& file, const SegmentFile& rebuilt) {
  file.rebuilt_from = std::exchange(file.name, rebuilt.name);
  file.checksum = rebuilt.checksum;
  file.size_bytes = rebuilt.size_bytes;
}

const SegmentFile& fileOf(const TaskAttempt& attempt, const TaskInput& input) {
  return attempt.table().findSegment(input.segment)->record.file.value();
}

}  // namespace gamay

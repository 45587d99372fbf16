// Copying rows from a task's inputs into new segments. Everything here throws a Failure.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/batch.h"
#include "segment/row_stage.h"
#include "segment/segment_writer.h"
#include "tasks/task_type.h"

namespace gamay {

// The rows of an input as queries see them: with every column of the schema.
std::shared_ptr<const Segment> withAllColumns(const TaskAttempt& attempt,
                                              std::shared_ptr<const SealedSegment> input);

// The same for a segment of any table, which it opens. That of a lake table has remote rows.
PinnedSegment openWithAllColumns(TaskAttempt& attempt, const TableState& table,
                                 const SegmentState& segment);

// Calls `visit` with the numbers of all rows, a batch at a time.
void forEachBatch(RowId row_count, const std::function<void(std::span<const RowId>)>& visit);
// The same for only these rows.
void forEachBatch(std::span<const RowId> rows,
                  const std::function<void(std::span<const RowId>)>& visit);

// Reads batches that have the schema's columns in order, and their nulls.
class RowReader {
 public:
  explicit RowReader(const Schema& schema);

  // `rows` ascend. The batch borrows from the segment, and lasts until the next call.
  BatchView read(const Segment& segment, std::span<const RowId> rows);

 private:
  std::vector<ColumnId> ids_;
  Batch batch_;
};

// Gathers rows in memory that it reserves, and stores them as segments of one table.
class OutputWriter {
 public:
  // Its arguments must outlive it.
  OutputWriter(TaskAttempt& attempt, const TableDefinition& table);

  size_t rowCount() const { return row_count_; }
  size_t memoryBytes() const { return stage_.memoryBytes(); }
  bool hasRoomFor(const BatchView& rows) const { return stage_.hasRoomFor(rows); }

  void append(const BatchView& rows);
  // Of the rows since the last call, which may be none.
  SegmentFile store(const std::string& name, const SectionSource& sections = {});

 private:
  TaskAttempt& attempt_;
  const TableDefinition& table_;
  const SegmentSpec spec_;
  RowStage stage_;
  size_t row_count_ = 0;
  MemoryReservation memory_;
};

// Stores a new file for the input, with its name and marks but only these rows, which ascend.
// `segment` is from withAllColumns().
SegmentFile rewriteKeeping(TaskAttempt& attempt, const TaskInput& input, const Segment& segment,
                           std::span<const RowId> rows, const SectionSource& sections = {});

// Has a record's file name `rebuilt`, which has the same rows. Its times and partitions stay as
// recorded, so neither routing nor retention changes.
void noteRebuilt(SegmentFile& file, const SegmentFile& rebuilt);

// What the input's record said of its file when the attempt began.
const SegmentFile& fileOf(const TaskAttempt& attempt, const TaskInput& input);

}  // namespace gamay

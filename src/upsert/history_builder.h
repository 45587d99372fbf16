// Makes a segment's RowHistory from its KeyLog a batch at a time, so that ending it takes no pass.
#pragma once

#include <span>
#include <vector>

#include "common/bytes.h"
#include "upsert/key_log.h"
#include "upsert/row_history.h"

namespace gamay {

class HistoryBuilder {
 public:
  // Takes the rows that it lacks. If the log has been cut short, it begins again.
  void follow(const KeyLog& log);
  // VersionMerger::checksums() of the log's next rows, if the table merges them. Each replica
  // merges with its own copy of a row, so one that had other values would else hand them on for
  // ever.
  void noteMerges(std::span<const uint32_t> checksums);
  size_t memoryBytes() const { return merges_.capacity() * sizeof(uint32_t); }
  // `time_before` is the latest time of the segments before it.
  RowHistory finish(double time_before) &&;

 private:
  void add(RowRef row, const std::optional<KeyLog::Entry>& entry);

  RowHistory history_;
  ByteWriter digested_;           // The checksum of the earlier rows, then the later ones in full.
  std::vector<uint32_t> merges_;  // By arrival.
};

}  // namespace gamay

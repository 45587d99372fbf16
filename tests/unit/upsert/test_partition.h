// One partition's stream and files, and replicas that are driven by hand as a consumer would.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/fake_file_system.h"
#include "table/upsert_config.h"
#include "upsert/keyed_partition.h"

namespace gamay {

// A JSON array with a value for each column, in the schema's order.
using TestRow = std::string;

struct TestPartition {
  // `columns` is "name TYPE, ...", ending with the time column ts. `keys` are the members of the
  // table's config that it needs, and `primary_key` a JSON array.
  TestPartition(std::string_view columns, std::string_view keys,
                std::string_view primary_key = R"(["k"])");

  // Drops what may go from one file, or the file itself. Returns how many rows that was.
  uint32_t compact(size_t file);

  Schema schema;
  SegmentSpec spec;
  UpsertRules rules;
  std::vector<TestRow> stream;
  std::vector<size_t> starts = {0};  // By sequence, where each segment starts in the stream.
  DurableFiles durable;
};

class TestReplica {
 public:
  explicit TestReplica(TestPartition& partition, size_t memory_bytes = size_t{64} << 20);

  // Reads on to `position`, by default the stream's end, in one batch unless that is declined.
  void read(std::optional<size_t> position = std::nullopt);
  void add(const std::vector<TestRow>& rows);
  // Ends its segment where the partition says or else where it is, and begins the next.
  EndedHistory end();
  // Also makes its file the durable one, and follows that.
  void seal();
  // Takes the durable files, beginning again after them if it must. Returns false if it had to.
  bool follow();
  // Follows, and waits until its checkpoint has the durable keys.
  void checkpoint();
  void cutPower();
  void loseDisk();

  // Those that count, sorted.
  std::vector<TestRow> rows(bool with_every_version = false) const;
  std::vector<TestRow> rowsOf(const PartitionSnapshot& snapshot) const;

  void limitMergedBytes(size_t bytes) { merged_bytes_max_ = bytes; }
  size_t declinedCount() const { return declined_count_; }

  size_t position() const { return position_; }
  KeyedPartition& keys() { return *keys_; }
  FakeFileSystem& files() { return files_; }
  MemoryBudget& memory() { return memory_; }
  uint64_t overflowCount() const { return overflow_count_; }

 private:
  void start();
  void begin(uint32_t sequence);

  TestPartition& partition_;
  FakeFileSystem files_;
  MemoryBudget memory_;
  std::unique_ptr<KeyedPartition> keys_;
  uint32_t sequence_ = 0;
  size_t position_ = 0;
  std::shared_ptr<ConsumingSegment> rows_;
  std::vector<size_t> offsets_;  // Of those rows.
  uint64_t overflow_count_ = 0;
  size_t merged_bytes_max_ = SIZE_MAX;
  size_t declined_count_ = 0;
};

}  // namespace gamay

// Finds the latest version of each key of one partition.
//
// A segment's keys are in a KeyLog until it is durable, and then move to the KeyStore in one step.
// So the store never knows of a row that could be lost, and it is all that a restart needs.
#pragma once

#include <deque>
#include <future>
#include <memory>

#include "common/memory_budget.h"
#include "segment/segment_spec.h"
#include "upsert/key_log.h"
#include "upsert/key_store.h"
#include "upsert/versioned_segment.h"

namespace gamay {

// For one thread, though it saves on another. If the store fails, catchUp() throws a Failure, and
// when next called opens the store again or, if it is damaged, builds it anew.
class UpsertKeyIndex {
 public:
  UpsertKeyIndex(FileSystem& files, Path folder, MemoryBudget& memory)
      : files_(files), folder_(std::move(folder)), memory_(memory) {}

  // Each log is for the segment after that of the one before.
  KeyLog& beginLog(uint32_t sequence);
  void dropLastLog() { logs_.pop_back(); }
  // Drops every log and closes the store, whose checkpoint is checked again when it is next used.
  void close();

  // Takes one step towards the store having the keys of all the durable ones among `segments`.
  // Returns whether find() can be used, as it can while keys are being saved from their log.
  bool catchUp(const VersionedSegments& segments, const SegmentSpec& spec,
               const UpsertRules& rules);
  // A version may be out of date, if its row has gone or is superseded. Valid until the next call.
  Result<std::span<const std::optional<KeyVersion>>> find(const EncodedRows& keys);

  size_t memoryBytes() const;
  bool isSaving() const { return saving_.valid(); }
  // The rows that it has had to read from segments' files.
  uint64_t rebuiltRowCount() const { return rebuilt_row_count_; }

 private:
  void openStore(const VersionedSegments& segments);
  void check(const Status& outcome);
  bool finishSaving();
  void rebuildSome(const VersionedSegments& segments, uint32_t sequence, const SegmentSpec& spec,
                   const UpsertRules& rules);

  FileSystem& files_;
  const Path folder_;
  MemoryBudget& memory_;

  std::deque<std::unique_ptr<KeyLog>> logs_;  // Oldest first.
  std::unique_ptr<KeyStore> store_;
  bool is_damaged_ = false;
  uint32_t next_sequence_ = 0;  // The store has the keys of the segments before it,
  RowId next_arrival_ = 0;      // and those of its rows before this one.
  std::future<Status> saving_;  // Of the first log.
  uint64_t rebuilt_row_count_ = 0;

  std::vector<std::optional<KeyVersion>> found_;
  TextArena found_orders_;
};

}  // namespace gamay

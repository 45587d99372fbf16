// Keeps the sealed segments that a server holds of one table in step with their records.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cluster/cluster_state.h"
#include "server/segment_loader.h"
#include "server/served_table.h"

namespace gamay {

// Numbers the rounds in which a server acts on the metadata, from 1.
using PassNumber = uint64_t;

// For the reconciling thread. No call waits for a file, or takes a pass over the table.
class SegmentCopies {
 public:
  SegmentCopies(InstanceId server, TableId table, SegmentCache& cache, SegmentLoader& loader,
                ServedTable& served)
      : server_(std::move(server)),
        table_(table),
        cache_(cache),
        loader_(loader),
        served_(served) {}

  // Begins to load the segment, or unloads it. `segment` is nullptr if it has no record.
  void converge(const std::string& name, const SegmentState* segment, PassNumber pass);
  // Loads it again, unless it is served in that way already: from the deep store, or from a copy.
  void moveIfNeeded(const std::string& name, bool stays_in_deep_store);
  // Serves what was loaded, and goes on with what was not.
  void takeOutcome(LoadOutcome outcome, const SegmentState* segment, PassNumber pass);
  // Tries again the files that could not be loaded, once their time has come.
  void retryRefused();

  // What it serves or has refused. While a new file is being loaded, that is still the old one.
  std::optional<ReplicaRecord> replicaOf(const std::string& name) const;
  // Whether it has yet to find out if the segment's replica record, from the last run, still holds.
  bool isChecking(const std::string& name) const;
  bool isCheckingAny() const { return checking_count_ > 0; }
  // The earliest pass that asked for a file which is neither served nor refused yet.
  std::optional<PassNumber> oldestUnfinished() const;

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  struct Copy {
    std::optional<ReplicaRecord> replica;
    bool is_loading = false;
    bool is_checking = false;
    bool is_remote = false;
    uint8_t failure_count = 0;
    ErrorCode failure_code = ErrorCode::kOk;
    std::string failed_file;  // Unless it is empty, it is tried again at `retry_at`.
    SteadyTime retry_at;
    PassNumber asked_in = 0;  // 0 unless this is the file's first loading.
  };

  void endLoading(Copy& copy);
  void settle(Copy& copy, ReplicaRecord replica);
  void refuse(const Load& load, Copy& copy, const Status& cause);
  void retryLater(const Load& load, Copy& copy, std::chrono::milliseconds longest);

  const InstanceId server_;
  const TableId table_;
  SegmentCache& cache_;
  SegmentLoader& loader_;
  ServedTable& served_;

  std::unordered_map<std::string, Copy> copies_;  // By segment.
  std::multimap<SteadyTime, std::string> retries_;
  std::map<PassNumber, size_t> unfinished_counts_;
  size_t checking_count_ = 0;
};

}  // namespace gamay

// The calls that minions make on the leading controller. Repeating either is harmless.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/task_record.h"

namespace gamay {

struct LeaseRequest {
  InstanceId minion;
  // Any other lease in its name is from before a restart, or its reply was lost, and is revoked.
  std::vector<LeaseId> held;
  bool wants_work = false;
};

struct Lease {
  TaskRecord task;
  SubtaskRecord subtask;
};

struct LeaseReply {
  std::optional<Lease> lease;
};

struct NewSegment {
  TableId table{};  // The task's, or the other half of its hybrid table.
  std::string name;
  SegmentFile file;  // Already in the deep store.
  bool is_moved = false;
};

struct NewFile {
  std::string segment;  // One of the inputs.
  SegmentFile file;     // It may be the present one, with other marks.
};

// What a subtask asks to have applied. It must fit in one commit.
struct SubtaskOutcome {
  static constexpr size_t kSegmentsMax = 1000;

  // A swap: queries see all of `removed` until they see all of `added`.
  std::vector<std::string> removed;  // Some of the inputs.
  std::vector<NewSegment> added;
  // Each keeps its record, and so its name, servers and place in the stream. Queries go from the
  // old file to the new as servers load it.
  std::vector<NewFile> rewritten;
  // In place of all those: segments made from data files, with their names, files and sources. They
  // are committed as a job's are.
  std::vector<SegmentRecord> loaded;
  std::string summary;
};

struct SubtaskReport {
  std::string task;
  uint32_t subtask = 0;
  LeaseId lease = 0;
  std::optional<SubtaskOutcome> outcome;
  // Without an outcome.
  std::string error;
  bool may_retry = false;
};

class TaskService {
 public:
  virtual ~TaskService() = default;

  virtual Result<LeaseReply> leaseSubtask(const LeaseRequest& request) = 0;
  // Ends the attempt. kConflict if the lease was revoked: then nothing of it is applied.
  virtual Status reportSubtask(const SubtaskReport& report) = 0;
};

}  // namespace gamay

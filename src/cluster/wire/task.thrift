// The stored form of cluster/task_record.h and the messages of cluster/task_service.h, under the
// rules of records.thrift.
include "records.thrift"

namespace cpp gamay.wire

struct TaskRecord {
  1: string name
  2: string type
  3: i64 table
  4: string table_name
  5: string settings_json
  6: bool is_atomic
  7: bool is_ad_hoc
  8: i32 subtask_count
  9: i32 attempts_max
  10: i64 timeout_ms
  11: i64 created_ms
  12: list<binary> warnings
  13: string minion_tag
}

struct TaskInput {
  1: string segment
  2: string file_name
}

struct SubtaskPlan {
  1: list<TaskInput> inputs
  2: map<string, binary> details
}

struct SubtaskRecord {
  1: i32 number
  2: SubtaskPlan plan
  3: i8 phase
  4: i32 attempt_count
  5: string minion
  6: i64 lease
  7: i64 started_ms
  8: i64 changed_ms
  9: i64 not_before_ms
  10: binary error
  11: bool has_timed_out
  12: binary summary
  13: list<records.SegmentRecord> loaded
  14: list<i64> swapped_tables
}

struct LeaseRequest {
  1: string minion
  2: list<i64> held
  3: bool wants_work
}

struct Lease {
  1: TaskRecord task
  2: SubtaskRecord subtask
}

struct LeaseReply {
  1: optional Lease lease
}

struct NewSegment {
  1: i64 table
  2: string name
  3: records.SegmentFile file
  4: bool is_moved
}

struct NewFile {
  1: string segment
  2: records.SegmentFile file
}

struct SubtaskOutcome {
  1: list<string> removed
  2: list<NewSegment> added
  3: list<NewFile> rewritten
  4: list<records.SegmentRecord> loaded
  5: binary summary
}

struct SubtaskReport {
  1: string task
  2: i32 subtask
  3: i64 lease
  4: optional SubtaskOutcome outcome
  5: binary error
  6: bool may_retry
}

// cluster/task_record.h and cluster/task_service.h against task.thrift.
#pragma once

#include <task_types.h>

#include "cluster/task_service.h"
#include "cluster/wire/record_mappings.h"

namespace gamay {

template <>
struct Mapping<SubtaskPhase> : EnumMapping<SubtaskPhase, SubtaskPhase::kCancelled> {};

// clang-format off
GAMAY_MAP_STRUCT(TaskRecord,
    GAMAY_FIELD(name) GAMAY_FIELD(type) GAMAY_FIELD(table) GAMAY_FIELD(table_name)
    GAMAY_FIELD(settings_json) GAMAY_FIELD(is_atomic) GAMAY_FIELD(is_ad_hoc)
    GAMAY_FIELD(subtask_count) GAMAY_FIELD(attempts_max) GAMAY_FIELD(timeout_ms)
    GAMAY_FIELD(created_ms) GAMAY_FIELD(warnings) GAMAY_FIELD(minion_tag));
GAMAY_MAP_STRUCT(TaskInput, GAMAY_FIELD(segment) GAMAY_FIELD(file_name));
GAMAY_MAP_STRUCT(SubtaskPlan, GAMAY_FIELD(inputs) GAMAY_FIELD(details));
GAMAY_MAP_STRUCT(SubtaskRecord,
    GAMAY_FIELD(number) GAMAY_FIELD(plan) GAMAY_FIELD(phase) GAMAY_FIELD(attempt_count)
    GAMAY_FIELD(minion) GAMAY_FIELD(lease) GAMAY_FIELD(started_ms) GAMAY_FIELD(changed_ms)
    GAMAY_FIELD(not_before_ms) GAMAY_FIELD(error) GAMAY_FIELD(has_timed_out) GAMAY_FIELD(summary)
    GAMAY_FIELD(loaded) GAMAY_FIELD(swapped_tables));

GAMAY_MAP_STRUCT(LeaseRequest, GAMAY_FIELD(minion) GAMAY_FIELD(held) GAMAY_FIELD(wants_work));
GAMAY_MAP_STRUCT(Lease, GAMAY_FIELD(task) GAMAY_FIELD(subtask));
GAMAY_MAP_STRUCT(LeaseReply, GAMAY_OPTIONAL_FIELD(lease));
GAMAY_MAP_STRUCT(NewSegment,
    GAMAY_FIELD(table) GAMAY_FIELD(name) GAMAY_FIELD(file) GAMAY_FIELD(is_moved));
GAMAY_MAP_STRUCT(NewFile, GAMAY_FIELD(segment) GAMAY_FIELD(file));
GAMAY_MAP_STRUCT(SubtaskOutcome,
    GAMAY_FIELD(removed) GAMAY_FIELD(added) GAMAY_FIELD(rewritten) GAMAY_FIELD(loaded)
    GAMAY_FIELD(summary));
GAMAY_MAP_STRUCT(SubtaskReport,
    GAMAY_FIELD(task) GAMAY_FIELD(subtask) GAMAY_FIELD(lease) GAMAY_OPTIONAL_FIELD(outcome)
    GAMAY_FIELD(error) GAMAY_FIELD(may_retry));
// clang-format on

}  // namespace gamay

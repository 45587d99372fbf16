#include "query/system_tables.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include "cluster/task_record.h"
#include "common/database_name.h"
#include "common/value_text.h"
#include "query/rejected_row_survey.h"
#include "query/relations.h"
#include "query/segment_survey.h"
#include "query/stream_survey.h"

namespace gamay {
namespace {

using Cell = GivenTable::Cell;
using enum TypeId;

constexpr size_t kRejectedRowsPerTable = 1000;

Cell when(bool is_known, Cell cell) { return is_known ? cell : std::nullopt; }

std::string joined(const std::vector<std::string>& names) {
  return fmt::to_string(fmt::join(names, ", "));
}

template <typename Visit>
void forEachTable(const SystemContext& context, Action action, Visit visit) {
  for (const auto& [name, table] : context.state.tables) {
    if (context.user.may(action, name)) visit(*table, table->definition->config);
  }
}

void listTables(const SystemContext& context, GivenTable& out) {
  constexpr auto kNull = std::nullopt;
  for (const ListedRelation& relation : listRelations(context.state, context.user)) {
    const std::string_view database = databaseOf(relation.name);
    if (relation.halves.empty()) {
      out.add({relation.name, database, relation.typeName(), kNull, kNull, kNull, kNull, kNull,
               kNull, kNull, kNull});
    }
    for (const TableState* table : relation.halves) {
      const TableDefinition& definition = *table->definition;
      const auto [segment_count, row_count, bytes] = totalsOf(*table);
      const std::string_view state = definition.is_disabled       ? "DISABLED"
                                     : definition.pause.is_paused ? "PAUSED"
                                                                  : "ENABLED";
      out.add({relation.name, database, tableTypeName(definition.config.type), state, segment_count,
               table->unserved.size(), row_count, bytes, definition.config.replication,
               GivenTable::nullIfEmpty(definition.config.time_column), definition.created_ms});
    }
  }
}

void listColumns(const SystemContext& context, GivenTable& out) {
  for (const ListedRelation& relation : listRelations(context.state, context.user)) {
    const Result<std::vector<ListedColumn>> columns = columnsOf(relation, context.outlines);
    if (!columns.ok()) continue;
    int position = 0;
    for (const ListedColumn& column : *columns) {
      const Field* field = column.field;
      const bool is_stored = field != nullptr;
      const std::string default_text = is_stored ? formatValue(field->default_value) : "";
      out.add({relation.name, ++position, column.name, column.type.name(), column.roleName(),
               when(is_stored, default_text),
               is_stored && std::ranges::count(relation.schema->primary_key, column.name) > 0});
    }
  }
}

void listSegments(const SystemContext& context, GivenTable& out) {
  constexpr std::array kPhases = {"CONSUMING", "SEALING", "STAGED", "SEALED"};
  forEachTable(context, Action::kDescribe, [&](const TableState& table, const TableConfig& config) {
    for (const auto& [name, segment] : table.segments) {
      const SegmentRecord& record = segment->record;
      if (!table.isVisible(record)) continue;
      const SegmentFile none;
      const SegmentFile& file = record.file ? *record.file : none;
      const auto serves = [](const auto& replica) {
        return replica.second.state != ReplicaState::kError;
      };
      out.add({config.name, tableTypeName(config.type), record.name,
               kPhases.at(static_cast<size_t>(record.phase)),
               when(record.file.has_value(), file.row_count),
               when(record.file.has_value(), file.size_bytes), file.time_min_ms, file.time_max_ms,
               joined(record.servers), std::ranges::count_if(segment->replicas, serves),
               record.created_ms, segment->refusal()});
    }
  });
}

void listIndexes(const SystemContext& context, GivenTable& out) {
  forEachTable(context, Action::kDescribe, [&](const TableState& table, const TableConfig& config) {
    std::map<std::pair<std::string, std::string>, uint64_t> sizes;
    for (const SegmentInfo& segment : surveySegments(context.member, table)) {
      for (const ColumnInfo& column : segment.columns) {
        for (const SectionSize& section : column.sections) {
          sizes[{column.name, indexNameOf(section)}] += section.bytes;
        }
      }
    }
    for (const auto& [key, bytes] : sizes) {
      out.add({config.name, tableTypeName(config.type), key.first, key.second, bytes});
    }
  });
}

void listConsumers(const SystemContext& context, GivenTable& out) {
  constexpr auto kNull = std::nullopt;
  forEachTable(context, Action::kDescribe, [&](const TableState& table, const TableConfig& config) {
    if (!config.stream) return;
    for (const auto& [server, reply] : surveyStream(context.member, context.state, table).replies) {
      const std::string& fault = reply.ok() ? reply->stall_reason : reply.status().message();
      if (!reply.ok() || (reply->consumers.empty() && !fault.empty())) {
        out.add(
            {config.name, kNull, kNull, server, kNull, kNull, kNull, kNull, kNull, kNull, fault});
        continue;
      }
      for (const ConsumerStatus& consumer : reply->consumers) {
        const StreamOffset latest = consumer.upstream_offset.value_or(StreamOffset{});
        out.add({config.name,
                 GivenTable::nullIfEmpty(
                     config.stream->topics.at(topicIndexOf(consumer.partition)).name),
                 partitionInTopic(consumer.partition), server, consumer.segment,
                 format_as(consumer.offset),
                 when(consumer.upstream_offset.has_value(), format_as(latest)), consumer.lag(),
                 when(consumer.last_consumed_ms > 0, consumer.last_consumed_ms),
                 consumer.rejections.count, GivenTable::nullIfEmpty(consumer.stall_reason)});
      }
    }
  });
}

void listRejectedRows(const SystemContext& context, GivenTable& out) {
  forEachTable(context, Action::kRead, [&](const TableState& table, const TableConfig& config) {
    if (!config.stream) return;
    const RejectedRowSurvey survey =
        surveyRejectedRows(context.member, table, {kRejectedRowsPerTable});
    for (const auto& [segment, cause] : survey.unavailable) {
      fail(ErrorCode::kUnavailable, "the rejected rows of {} cannot be read: {}", segment, cause);
    }
    for (const SurveyedRejection& each : survey.rows) {
      out.add({config.name, GivenTable::nullIfEmpty(each.topic), each.partition,
               format_as(each.row.offset), each.segment, each.row.cause, each.shown_text,
               each.is_binary, each.row.size_bytes});
    }
  });
}

void listTasks(const SystemContext& context, GivenTable& out) {
  for (const auto& [name, task] : context.state.tasks) {
    const TaskRecord& record = task->record;
    if (!task->isWhole() || !context.user.may(Action::kDescribe, record.table_name)) continue;
    out.add({record.name, record.type, TableName::parse(record.table_name).bare, stateNameOf(*task),
             record.subtask_count, task->count(SubtaskPhase::kCompleted),
             task->count(SubtaskPhase::kFailed), record.created_ms,
             when(task->isFinished(), task->changed_ms),
             GivenTable::nullIfEmpty(task->firstError())});
  }
}

void listNodes(const SystemContext& context, GivenTable& out) {
  context.user.requireMonitor();
  for (const auto& [id, node] : context.state.nodes) {
    const NodeRecord& record = node->record;
    out.add({id, absl::AsciiStrToUpper(roleName(record.role)), record.host,
             when(record.port != 0, record.port), context.state.instances.contains(id),
             context.state.leader == id, record.is_enabled, joined(record.tags)});
  }
}

void listQueries(const SystemContext& context, GivenTable& out) {
  for (const InstanceId& id : context.state.instancesOf(Role::kBroker)) {
    BrokerService* broker = context.member.peers().broker(id);
    if (broker == nullptr) continue;
    // In this order, one that finishes meanwhile is in both lists, rather than in neither.
    const std::vector<ListedQuery> running = valueOrFail(broker->listQueries());
    const std::vector<ListedQuery> finished = valueOrFail(broker->listFinishedQueries());
    const auto add = [&](const ListedQuery& query, bool is_finished) {
      if (!context.user.mayMonitor() && query.user != context.user.name) return;
      const std::string_view state = !is_finished          ? "RUNNING"
                                     : query.error.empty() ? "FINISHED"
                                                           : "FAILED";
      out.add({query.request_id, id, GivenTable::nullIfEmpty(query.user), state, query.started_ms,
               static_cast<double>(query.elapsed_micros) / 1000, query.sql,
               GivenTable::nullIfEmpty(query.tables), when(is_finished, query.row_count),
               when(is_finished, query.docs_scanned), GivenTable::nullIfEmpty(query.error)});
    };
    for (const ListedQuery& query : finished) add(query, /*is_finished=*/true);
    for (const ListedQuery& query : running) {
      if (std::ranges::count(finished, query.request_id, &ListedQuery::request_id) > 0) continue;
      add(query, /*is_finished=*/false);
    }
  }
}

// clang-format off
const std::vector<GivenTableSpec> kSystemTables = {
    {"tables", listTables,
     {{"table_name", kString}, {"database_name", kString}, {"table_type", kString},
      {"state", kString}, {"segments", kLong}, {"unserved_segments", kLong}, {"sealed_rows", kLong},
      {"bytes", kLong}, {"replication", kInt}, {"time_column", kString},
      {"created_at", kTimestamp}}},
    {"columns", listColumns,
     {{"table_name", kString}, {"ordinal", kInt}, {"column_name", kString}, {"data_type", kString},
      {"role", kString}, {"default_value", kString}, {"is_primary_key", kBoolean}}},
    {"segments", listSegments,
     {{"table_name", kString}, {"table_type", kString}, {"segment_name", kString},
      {"state", kString}, {"row_count", kLong}, {"bytes", kLong}, {"min_time", kTimestamp},
      {"max_time", kTimestamp}, {"servers", kString}, {"served_replicas", kInt},
      {"created_at", kTimestamp}, {"error", kString}}},
    {"indexes", listIndexes,
     {{"table_name", kString}, {"table_type", kString}, {"column_name", kString},
      {"index_type", kString}, {"bytes", kLong}}},
    {"consumers", listConsumers,
     {{"table_name", kString}, {"topic", kString}, {"partition_id", kInt}, {"server", kString},
      {"segment_name", kString}, {"current_offset", kLong}, {"latest_offset", kLong},
      {"lag", kLong}, {"last_consumed_at", kTimestamp}, {"rejected_messages", kLong},
      {"stall_reason", kString}}},
    {"rejected_rows", listRejectedRows,
     {{"table_name", kString}, {"topic", kString}, {"partition_id", kInt},
      {"message_offset", kLong}, {"segment_name", kString}, {"cause", kString},
      {"message", kString}, {"is_hex", kBoolean}, {"message_bytes", kLong}}},
    {"tasks", listTasks,
     {{"task_name", kString}, {"task_type", kString}, {"table_name", kString}, {"state", kString},
      {"subtasks", kInt}, {"completed", kInt}, {"failed", kInt}, {"created_at", kTimestamp},
      {"finished_at", kTimestamp}, {"error", kString}}},
    {"nodes", listNodes,
     {{"node_id", kString}, {"role", kString}, {"host", kString}, {"port", kInt},
      {"is_live", kBoolean}, {"is_leader", kBoolean}, {"is_enabled", kBoolean}, {"tags", kString}}},
    {"queries", listQueries,
     {{"request_id", kLong}, {"broker", kString}, {"user_name", kString}, {"state", kString},
      {"started_at", kTimestamp}, {"elapsed_ms", kDouble}, {"sql", kString}, {"tables", kString},
      {"result_rows", kLong}, {"scanned_rows", kLong}, {"error", kString}}},
};
// clang-format on

}  // namespace

GivenTable GivenTableSpec::make(const SystemContext* context) const {
  GivenTable table(columns);
  if (context != nullptr && fill != nullptr) fill(*context, table);
  return table;
}

const GivenTableSpec* findSpec(std::span<const GivenTableSpec> specs, std::string_view name) {
  const auto found = std::ranges::find_if(
      specs, [&](const GivenTableSpec& spec) { return absl::EqualsIgnoreCase(spec.name, name); });
  return found == specs.end() ? nullptr : &*found;
}

std::vector<std::string> systemTableNames() {
  std::vector<std::string> names(kSystemTables.size());
  std::ranges::transform(kSystemTables, names.begin(), &GivenTableSpec::name);
  return names;
}

GivenTable makeSystemTable(std::string_view name, const SystemContext* context) {
  if (const GivenTableSpec* spec = findSpec(kSystemTables, name)) return spec->make(context);
  fail(ErrorCode::kUnknownTable, "there is no system table {}; there are: {}",
       quoteForMessage(name), joined(systemTableNames()));
}

}  // namespace gamay

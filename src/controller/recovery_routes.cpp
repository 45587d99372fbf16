// Running retention now, bringing back what was deleted, and backups of the metadata.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "controller/deletion.h"
#include "controller/leader_forwarding.h"
#include "controller/rest.h"
#include "controller/retention.h"
#include "controller/swap_admin.h"

namespace gamay {
namespace {

constexpr std::string_view kRetentionTask = "RetentionManager";

HttpResponse listTasks(ControllerContext& /*context*/, const HttpRequest& /*request*/) {
  return jsonReply(Json::array({kRetentionTask}));
}

HttpResponse runTask(ControllerContext& context, const HttpRequest& request) {
  if (const std::string_view task = requiredParameter(request, "taskname");
      task != kRetentionTask) {
    fail(ErrorCode::kNotFound, "there is no periodic task {}: the only one is {}",
         quoteForMessage(task), kRetentionTask);
  }
  const auto state = context.editor.read();
  std::vector<const TableState*> tables;
  if (const auto name = request.queryParameter("tableName")) {
    tables = selectTables(*state, *name, typeParameter(request));
  } else {
    for (const auto& entry : state->tables) tables.push_back(entry.second.get());
  }
  size_t count = 0;
  for (const TableState* table : tables) {
    count += applyRetention(context.editor, table->definition->id, context.clock.now(),
                            Leniency::kStrict);
  }
  awaitBrokers(context);
  context.janitor.sweepNow();
  return jsonReply({{"Log Request Id", "api-" + idText(randomId())},
                    {"Controllers notified", true},
                    {"segmentsDeleted", count}});
}

HttpResponse listDeletedSegments(ControllerContext& context, const HttpRequest& request) {
  constexpr std::array<std::string_view, 4> kCauses = {"REQUEST", "RETENTION", "REPLACED",
                                                       "REVERTED"};
  const auto state = context.editor.read();
  Json segments = Json::array();
  for (const TableState* table : selectTables(*state, request)) {
    for (const auto& deleted : recoverableSegments(*state, *table, context.clock.now())) {
      segments.push_back({{"tableName", table->definition->name},
                          {"segmentName", deleted.segment.name},
                          {"totalDocs", deleted.segment.file->row_count},
                          {"sizeInBytes", deleted.segment.file->size_bytes},
                          {"cause", kCauses.at(static_cast<size_t>(deleted.cause))},
                          {"deletedAtMs", deleted.deleted_ms},
                          {"expiresAtMs", deleted.expires_ms}});
    }
  }
  return jsonReply({{"segments", segments}});
}

HttpResponse restoreSegments(ControllerContext& context, const HttpRequest& request) {
  const TableId table = selectOneTable(*context.editor.read(), request).definition->id;
  return jsonReply(
      {{"restored", recoverSegments(context, table, request.queryParameters("segments"))}});
}

HttpResponse listDeletedTables(ControllerContext& context, const HttpRequest& /*request*/) {
  Json tables = Json::array();
  for (const auto& deleted : recoverableTables(*context.editor.read(), context.clock.now())) {
    tables.push_back({{"tableName", deleted.name},
                      {"id", idText(deleted.table.id)},
                      {"deletedAtMs", deleted.deleted_ms},
                      {"expiresAtMs", deleted.expires_ms}});
  }
  return jsonReply({{"tables", tables}});
}

// Those that the request's name, type and id select, oldest deletion first. Never empty.
std::vector<DeletedTableRecord> selectDeletedTables(const ClusterState& state,
                                                    const HttpRequest& request, WallTime now) {
  const TableName wanted = TableName::parse(request.pathParameter("table"));
  const std::optional<TableType> type = typeParameter(request);
  const std::optional<std::string_view> id = request.queryParameter("id");
  std::vector<DeletedTableRecord> tables = recoverableTables(state, now);
  std::erase_if(tables, [&](const DeletedTableRecord& deleted) {
    const TableName name = TableName::parse(deleted.name);
    return name.bare != wanted.bare || (wanted.type && wanted.type != name.type) ||
           (type && type != name.type) || (id && *id != idText(deleted.table.id));
  });
  if (tables.empty()) {
    fail(ErrorCode::kNotFound, "no such deleted table {} is kept; see /deleted/tables",
         quoteForMessage(request.pathParameter("table")));
  }
  return tables;
}

HttpResponse restoreTables(ControllerContext& context, const HttpRequest& request) {
  std::vector<std::string> names;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const WallTime now = context.clock.now();
    std::vector<DeletedTableRecord> tables = selectDeletedTables(state, request, now);
    // The last deletion took one table, or both halves of one.
    const int64_t last_ms = tables.back().deleted_ms;
    std::erase_if(tables, [&](const auto& deleted) { return deleted.deleted_ms != last_ms; });
    recoverTables(state, transaction, tables, now);
    names.clear();
    for (const DeletedTableRecord& deleted : tables) names.push_back(deleted.name);
  });
  std::ranges::sort(names);
  return jsonReply({{"restored", names}});
}

HttpResponse eraseDeletedTables(ControllerContext& context, const HttpRequest& request) {
  size_t count = 0;
  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    for (const auto& deleted : selectDeletedTables(state, request, context.clock.now())) {
      transaction.remove(paths::deletedTable(deleted.table.id), kAnyVersion);
    }
    count = transaction.ops().size();
  });
  context.janitor.sweepNow();
  return statusReply(fmt::format("Erased {} deleted tables", count));
}

HttpResponse listBackupNames(ControllerContext& context, const HttpRequest& /*request*/) {
  Json reply = {{"backups", Json::array()}};
  for (const BackupName& name : valueOrFail(listBackups(context.deep_store))) {
    reply["backups"].push_back(name.text());
  }
  const Status failure = context.janitor.backups().failure();
  if (!failure.ok()) reply["failure"] = failure.message();
  return jsonReply(reply);
}

HttpResponse takeBackup(ControllerContext& context, const HttpRequest& /*request*/) {
  return jsonReply({{"backup", context.janitor.backups().backUpNow().text()}});
}

}  // namespace

void addRecoveryRoutes(Routes& routes) {
  routes.add("GET", "/periodictask/names", Need::kMonitor, listTasks);
  routes.add("GET", "/periodictask/run", Need::kAdmin, onLeader<runTask>);
  routes.add("GET", "/deleted/segments/{table}", Need::kDescribe, listDeletedSegments);
  routes.add("POST", "/deleted/segments/{table}/restore", Need::kManage, restoreSegments);
  routes.add("GET", "/deleted/tables", Need::kMonitor, listDeletedTables);
  routes.add("DELETE", "/deleted/tables/{table}", Need::kManage, eraseDeletedTables);
  routes.add("POST", "/deleted/tables/{table}/restore", Need::kManage, restoreTables);
  routes.add("GET", "/backups", Need::kMonitor, onLeader<listBackupNames>);
  routes.add("POST", "/backups", Need::kAdmin, takeBackup);
}

}  // namespace gamay

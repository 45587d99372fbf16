#include "query/command_context.h"

#include <absl/strings/ascii.h>
#include <thread>

#include "cluster/cluster_view.h"
#include "cluster/lake_overlay.h"
#include "cluster/lake_tables.h"
#include "cluster/member.h"
#include "common/database_name.h"
#include "common/log_event.h"
#include "planner/option_resolver.h"
#include "sql/parser.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kLakeWaitDefault(20);

}  // namespace

CommandContext::CommandContext(const CommandEnvironment& environment, const QueryRequest& asked)
    : CommandEnvironment(environment),
      request(asked),
      user(*asked.user),
      statement(sql::parseStatement(asked.sql)),
      options(
          resolveOptions(statement, asked.options,
                         asked.multistage_route ? Dialect::kMultiStage : Dialect::kSingleStage)) {}

std::shared_ptr<const ClusterState> CommandContext::state() const {
  const std::shared_ptr<const ClusterState> with_lake = lake.state();
  return with_lake ? with_lake : member.view().state();
}

std::string CommandContext::fullName(std::string_view written) const {
  return nameInDatabase(written, options.database);
}

Patience CommandContext::patience() const {
  return {start + std::min<std::chrono::milliseconds>(options.timeout.value_or(kLakeWaitDefault),
                                                      std::chrono::days(1)),
          [this, asker = std::this_thread::get_id()] {
            return std::this_thread::get_id() != asker || check().ok();
          }};
}

void CommandContext::readLakeTable(const std::string& name) const {
  LakeNames names;
  addLakeTables(*state(), name, *User::unrestricted(), names);
  lake.awaitFresh(names, start, patience());
}

std::shared_ptr<const TableState> CommandContext::findLakeTable(const std::string& name) const {
  readLakeTable(name);
  const std::shared_ptr<const ClusterState> now = state();
  const LakeSourceState* source = findSourceOfTable(*now, name);
  if (source == nullptr) return nullptr;
  const TableState* table =
      now->findTable(lakeTableIdOf(source->record, absl::AsciiStrToLower(name)));
  return table != nullptr ? now->tables.at(table->definition->name) : nullptr;
}

DefinitionService& CommandContext::definitions() const {
  DefinitionService* service = valueOrFail(member.leader())->definitions();
  if (service == nullptr) fail(ErrorCode::kUnsupported, "the controller keeps no definitions");
  return *service;
}

void CommandContext::awaitDone(const std::function<Result<ChangeReply>()>& ask,
                               std::string_view if_timed_out) const {
  for (;;) {
    const Result<ChangeReply> reply = ask();
    failIfError(asQueryError(reply.status()));
    if (!reply->is_pending) return;
    failIfError(check());
    if (options.timeout && std::chrono::steady_clock::now() - start > *options.timeout)
      fail(ErrorCode::kTimeout, "{}", if_timed_out);
  }
}

GivenTable CommandContext::report(std::string_view what, std::string_view name, bool drops,
                                  const Result<ChangeReply>& reply) const {
  failIfError(asQueryError(reply.status()));
  const char* outcome = drops ? (reply->is_changed ? "dropped" : "does not exist")
                              : (reply->is_changed ? "created" : "already exists");
  const std::string status = fmt::format("{} {} {}", what, name, outcome);
  if (reply->is_changed) logEvent(LogLevel::kInfo, status, {{"user", user.name}});
  GivenTable table = statusTable(status);
  for (const std::string& warning : reply->warnings) table.add({"warning: " + warning});
  return table;
}

Status asQueryError(const Status& status) {
  if (status.code() == ErrorCode::kNotFound) return {ErrorCode::kUnknownTable, status.message()};
  const bool is_refusal = status.code() == ErrorCode::kAlreadyExists ||
                          status.code() == ErrorCode::kInvalidArgument ||
                          status.code() == ErrorCode::kConflict;
  return is_refusal ? Status(ErrorCode::kSqlValidation, status.message()) : status;
}

GivenTable statusTable(std::string_view status) {
  GivenTable table({std::pair("status", TypeId::kString)});
  table.add({status});
  return table;
}

}  // namespace gamay

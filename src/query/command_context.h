// What carrying out a statement that is no query may use. Everything here throws a Failure.
#pragma once

#include <functional>

#include "cluster/definition_service.h"
#include "planner/given_tables.h"
#include "planner/planner.h"
#include "query/coordinator.h"
#include "query/query_client.h"
#include "sql/syntax.h"
#include "storage/patience.h"
#include "storage/read_permissions.h"

namespace gamay {

class LakeTables;
class RoutingSnapshot;

// The broker's part. All of it must outlive the statement.
struct CommandEnvironment {
  ClusterMember& member;
  MemoryBudget& memory;
  LakeTables& lake;
  const ReadPermissions& permissions;
  QueryCheck check;
  std::function<std::shared_ptr<const RoutingSnapshot>()> routing;
  // As a part of the statement.
  std::function<QueryResult(const QueryRequest&)> run_query;
};

struct CommandContext : CommandEnvironment {
  CommandContext(const CommandEnvironment& environment, const QueryRequest& asked);

  // With the lake tables that have been read.
  std::shared_ptr<const ClusterState> state() const;
  std::string fullName(std::string_view written) const;
  Patience patience() const;
  // Reads a lake table, if `name` is one or a view of some.
  void readLakeTable(const std::string& name) const;
  // The table that `name` is, once it has been read. nullptr unless it is a lake table.
  std::shared_ptr<const TableState> findLakeTable(const std::string& name) const;

  DefinitionService& definitions() const;
  // Calls `ask` until its reply is not pending. Each call waits for a short while at most.
  void awaitDone(const std::function<Result<ChangeReply>()>& ask,
                 std::string_view if_timed_out) const;
  GivenTable report(std::string_view what, std::string_view name, bool drops,
                    const Result<ChangeReply>& reply) const;

  const QueryRequest& request;
  const User& user;
  const sql::Statement statement;
  const QueryOptions options;
  const std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

// In the codes that a query's client knows.
Status asQueryError(const Status& status);
GivenTable statusTable(std::string_view status);

// In lake_commands.cpp.
GivenTable runLakeCommand(const CommandContext& context);
// In copy_commands.cpp.
GivenTable insertRows(const CommandContext& context);
GivenTable copyRowsOut(const CommandContext& context);

}  // namespace gamay

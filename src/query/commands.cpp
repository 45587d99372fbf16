#include "query/commands.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "cluster/cluster_view.h"
#include "cluster/definition_service.h"
#include "cluster/member.h"
#include "common/database_name.h"
#include "common/log_event.h"
#include "common/value_text.h"
#include "planner/given_tables.h"
#include "planner/option_resolver.h"
#include "query/relations.h"
#include "query/routing.h"
#include "query/table_ddl.h"
#include "query/user_catalog.h"
#include "query/view_listing.h"
#include "query/view_storage.h"
#include "sql/parser.h"

namespace gamay {
namespace {

using Kind = sql::TableCommand::Kind;
using enum TypeId;

// In the codes that a query's client knows.
Status asQueryError(const Status& status) {
  if (status.code() == ErrorCode::kNotFound) return {ErrorCode::kUnknownTable, status.message()};
  const bool is_refusal = status.code() == ErrorCode::kAlreadyExists ||
                          status.code() == ErrorCode::kInvalidArgument ||
                          status.code() == ErrorCode::kConflict;
  return is_refusal ? Status(ErrorCode::kSqlValidation, status.message()) : status;
}

// Each function throws a Failure.
class Command {
 public:
  Command(const QueryRequest& request, const RoutingSnapshot& stored, ClusterMember& member,
          const QueryCheck& check)
      : request_(request),
        user_(*request.user),
        stored_(stored),
        member_(member),
        check_(check),
        state_(member.view().state()),
        statement_(sql::parseStatement(request.sql)),
        options_(resolveOptions(
            statement_, request.options,
            request.multistage_route ? Dialect::kMultiStage : Dialect::kSingleStage)) {}

  GivenTable run() const {
    if (statement_.view_command) return changeView();
    const sql::TableCommand& command = *statement_.table_command;
    if (command.kind == Kind::kShowDatabases) return showDatabases();
    if (command.kind == Kind::kShowMaterializedViews)
      return listMaterializedViews(stored_, *state_, user_);
    if (command.kind == Kind::kShowTables)
      return showTables(command.name.empty() ? options_.database : command.name);
    const std::string name = nameInDatabase(command.name, options_.database);
    if (command.kind == Kind::kDescribe) return describe(name);
    return command.kind == Kind::kShowCreate ? showCreate(name) : changeTable(command, name);
  }

 private:
  DefinitionService& definitions() const {
    DefinitionService* service = valueOrFail(member_.leader())->definitions();
    if (service == nullptr) fail(ErrorCode::kUnsupported, "the controller keeps no definitions");
    return *service;
  }

  GivenTable report(std::string_view what, std::string_view name, bool drops,
                    const Result<ChangeReply>& reply) const {
    failIfError(asQueryError(reply.status()));
    const char* outcome = drops ? (reply->is_changed ? "dropped" : "does not exist")
                                : (reply->is_changed ? "created" : "already exists");
    const std::string status = fmt::format("{} {} {}", what, name, outcome);
    if (reply->is_changed) logEvent(LogLevel::kInfo, status, {{"user", user_.name}});
    GivenTable table({std::pair("status", kString)});
    table.add({status});
    for (const std::string& warning : reply->warnings) table.add({"warning: " + warning});
    return table;
  }

  GivenTable changeView() const {
    const sql::ViewCommand& command = *statement_.view_command;
    user_.require(Action::kManage, nameInDatabase(command.name, options_.database));
    const QueryRequest without_extras{.user = request_.user};
    const UserCatalog catalog(stored_, without_extras, member_);
    ViewChange change = planViewChange(statement_, options_, catalog);
    if (command.kind == sql::ViewCommand::Kind::kRefresh) return refresh(change);
    // The controller refuses a name that a table has.
    if (command.is_materialized && !change.drops &&
        stored_.findTable(change.view.name) == nullptr) {
      change.view.materialization->config_json = configOf(command.settings);
      materialize(change.view, catalog, stored_);
    }
    return report(command.is_materialized ? "materialized view" : "view", change.view.name,
                  change.drops, definitions().changeView(change));
  }

  // Each call waits for a short while at most.
  GivenTable refresh(ViewChange& change) const {
    const auto start = std::chrono::steady_clock::now();
    change.refresh_id = randomId() | 1;
    for (;;) {
      const Result<ChangeReply> reply = definitions().changeView(change);
      failIfError(asQueryError(reply.status()));
      if (!reply->is_pending) break;
      failIfError(check_());
      if (options_.timeout && std::chrono::steady_clock::now() - start > *options_.timeout) {
        fail(ErrorCode::kTimeout,
             "the view was not current within timeoutMs; minions go on building it");
      }
    }
    GivenTable table({std::pair("status", kString)});
    table.add({fmt::format("materialized view {} is current", change.view.name)});
    return table;
  }

  GivenTable changeTable(const sql::TableCommand& command, const std::string& name) const {
    user_.require(Action::kManage, name);
    const bool drops = command.kind == Kind::kDrop;
    const TableChange change{name, drops ? "" : bundleOf(command, name), command.is_optional};
    // The controller does not learn who asks.
    if (!drops) {
      for (const std::string& dimension : dimensionsIn(change.bundle_json))
        user_.require(Action::kRead, dimension);
    }
    return report("table", name, drops, definitions().changeTable(change));
  }

  GivenTable showDatabases() const {
    GivenTable table({std::pair("database_name", kString)});
    for (const std::string& name : listDatabases(*state_, user_)) table.add({name});
    return table;
  }

  GivenTable showTables(std::string_view database) const {
    GivenTable table({{"table_name", kString}, {"table_type", kString}});
    if (absl::EqualsIgnoreCase(database, kSystemDatabase)) {
      for (const std::string_view name : systemTableNames()) table.add({name, "SYSTEM"});
    }
    for (const ListedRelation& relation : listRelations(*state_, user_)) {
      if (absl::EqualsIgnoreCase(databaseOf(relation.name),
                                 database.empty() ? kDefaultDatabase : database)) {
        table.add({withoutDatabase(relation.name), relation.typeName()});
      }
    }
    return table;
  }

  // With a suffix, only that half.
  ListedRelation find(const std::string& name) const {
    user_.require(Action::kDescribe, name);
    for (ListedRelation& relation : listRelations(*state_, user_)) {
      if (absl::EqualsIgnoreCase(relation.name, name)) return relation;
      std::erase_if(relation.halves, [&](const TableState* half) {
        return !absl::EqualsIgnoreCase(half->definition->name, name);
      });
      if (!relation.halves.empty()) return relation;
    }
    fail(ErrorCode::kUnknownTable, "unknown table {}", quoteForMessage(name));
  }

  GivenTable describe(const std::string& name) const {
    const UserCatalog outlines(stored_);
    GivenTable table({{"column_name", kString}, {"data_type", kString}, {"role", kString}});
    if (const auto system = outlines.findTable(name); system != nullptr && system->rows) {
      for (const CatalogColumn& column : system->columns)
        table.add({column.name, column.type.name(), std::nullopt});
      return table;
    }
    for (const ListedColumn& column : valueOrFail(columnsOf(find(name), outlines))) {
      table.add({column.name, column.type.name(), column.roleName()});
    }
    return table;
  }

  GivenTable showCreate(const std::string& name) const {
    const ListedRelation relation = find(name);
    if (relation.kind == ListedRelation::Kind::kLogicalTable) {
      fail(ErrorCode::kUnsupported, "a logical table has no statement: see /logicalTables/{}",
           relation.name);
    }
    GivenTable table({std::pair("statement", kString)});
    for (const TableState* half : relation.halves) {
      table.add({createStatementOf(*half->definition, relation.halves.size() > 1)});
    }
    if (relation.view != nullptr) table.add({createStatementOf(*relation.view)});
    return table;
  }

  const QueryRequest& request_;
  const User& user_;
  const RoutingSnapshot& stored_;
  ClusterMember& member_;
  const QueryCheck& check_;
  const std::shared_ptr<const ClusterState> state_;
  const sql::Statement statement_;
  const QueryOptions options_;
};

}  // namespace

QueryResult runCommand(const QueryRequest& request, const RoutingSnapshot& routing,
                       ClusterMember& member, MemoryBudget& memory, const QueryCheck& check) {
  QueryResult result{.multistage = request.multistage_route};
  result.status = catchFailure([&] {
    const std::shared_ptr<const CatalogTable> table =
        Command(request, routing, member, check).run().finish("");
    for (const CatalogColumn& column : table->columns) {
      result.column_names.push_back(column.name);
      result.column_types.push_back(column.type);
    }
    result.batches.emplace_back(result.column_types).append(table->rows->view());
    result.row_count = table->rows->row_count;
    result.memory = std::make_unique<MemoryReservation>(memory, MemoryUse::kQuery);
  });
  return result;
}

}  // namespace gamay

#include "query/commands.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "cluster/lake_tables.h"
#include "common/database_name.h"
#include "common/value_text.h"
#include "query/relations.h"
#include "query/routing.h"
#include "query/table_ddl.h"
#include "query/user_catalog.h"
#include "query/view_listing.h"
#include "query/view_storage.h"

namespace gamay {
namespace {

using Kind = sql::TableCommand::Kind;
using enum TypeId;

// Each function throws a Failure.
class Command {
 public:
  explicit Command(const CommandContext& context)
      : context_(context),
        user_(context.user),
        statement_(context.statement),
        options_(context.options) {}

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
    if (command.kind == Kind::kRefresh) return refreshTable(name);
    return command.kind == Kind::kShowCreate ? showCreate(name) : changeTable(command, name);
  }

 private:
  GivenTable changeView() const {
    const sql::ViewCommand& command = *statement_.view_command;
    user_.require(Action::kManage, nameInDatabase(command.name, options_.database));
    const QueryRequest without_extras{.user = context_.request.user};
    const UserCatalog catalog(stored_, without_extras, context_.member);
    ViewChange change = planViewChange(statement_, options_, catalog);
    if (command.kind == sql::ViewCommand::Kind::kRefresh) return refreshView(change);
    // The controller refuses a name that a table has.
    if (command.is_materialized && !change.drops &&
        stored_.findTable(change.view.name) == nullptr) {
      change.view.materialization->config_json = configOf(command.settings);
      materialize(change.view, catalog, stored_);
    }
    return context_.report(command.is_materialized ? "materialized view" : "view", change.view.name,
                           change.drops, context_.definitions().changeView(change));
  }

  GivenTable refreshView(ViewChange& change) const {
    change.refresh_id = randomId() | 1;
    context_.awaitDone([&] { return context_.definitions().changeView(change); },
                       "the view was not current within timeoutMs; minions go on building it");
    return statusTable(fmt::format("materialized view {} is current", change.view.name));
  }

  GivenTable refreshTable(const std::string& name) const {
    user_.require(Action::kManage, name);
    if (const LakeSourceState* source = findSourceOfTable(*state_, name)) {
      const LakeChange change{
          LakeChange::Action::kRefresh,
          {.name = source->record.name, .is_catalog = source->record.is_catalog}};
      failIfError(asQueryError(context_.definitions().changeLake(change).status()));
      context_.readLakeTable(name);
    } else {
      const ListedRelation relation = find(name);
      const auto clustered = std::ranges::find_if(relation.halves, [](const TableState* half) {
        return half->definition->config.clustering != nullptr;
      });
      if (clustered == relation.halves.end())
        fail(ErrorCode::kSqlValidation,
             "{} is neither a lake table nor clustered, so it is always current", name);
      context_.awaitDone(
          [&] { return context_.definitions().awaitClustering({(*clustered)->definition->id}); },
          "the table was not clustered within timeoutMs; minions go on with it");
    }
    return statusTable(fmt::format("table {} is current", name));
  }

  GivenTable changeTable(const sql::TableCommand& command, const std::string& name) const {
    user_.require(Action::kManage, name);
    const bool drops = command.kind == Kind::kDrop;
    if (const LakeSourceState* source = findLakeSource(*state_, name); drops && source != nullptr) {
      const LakeChange change{LakeChange::Action::kDrop, {.name = name}, command.is_optional};
      return context_.report("table", name, drops, context_.definitions().changeLake(change));
    }
    const TableChange change{name, drops ? "" : bundleOf(command, name), command.is_optional};
    // The controller does not learn who asks.
    if (!drops) {
      for (const std::string& dimension : dimensionsIn(change.bundle_json))
        user_.require(Action::kRead, dimension);
    }
    return context_.report("table", name, drops, context_.definitions().changeTable(change));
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
    if (const LakeSourceState* catalog = findLakeSource(*state_, database);
        catalog != nullptr && catalog->record.is_catalog) {
      std::vector<std::string> names = context_.lake.listCatalog(*catalog, context_.patience());
      std::ranges::sort(names);
      for (const std::string& name : names) {
        if (user_.may(Action::kDescribe, fmt::format("{}.{}", database, name)))
          table.add({name, "EXTERNAL"});
      }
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
    const bool may_know = user_.may(Action::kDescribe, name);
    const std::shared_ptr<const TableState> lake =
        may_know ? context_.findLakeTable(name) : nullptr;
    const std::shared_ptr<const RoutingSnapshot> routing = context_.routing();
    const UserCatalog outlines(*routing);
    GivenTable table({{"column_name", kString}, {"data_type", kString}, {"role", kString}});
    if (const auto system = outlines.findTable(name); system != nullptr && system->rows) {
      for (const CatalogColumn& column : system->columns)
        table.add({column.name, column.type.name(), std::nullopt});
      return table;
    }
    const ListedRelation relation =
        lake ? ListedRelation{.schema = &lake->definition->schema} : find(name);
    for (const ListedColumn& column : valueOrFail(columnsOf(relation, outlines))) {
      table.add({column.name, column.type.name(), column.roleName()});
    }
    return table;
  }

  GivenTable showCreate(const std::string& name) const {
    GivenTable table({std::pair("statement", kString)});
    if (const LakeSourceState* source = findLakeSource(*state_, name)) {
      user_.require(Action::kDescribe, name);
      table.add({createStatementOf(*source)});
      return table;
    }
    const ListedRelation relation = find(name);
    if (relation.kind == ListedRelation::Kind::kLogicalTable) {
      fail(ErrorCode::kUnsupported, "a logical table has no statement: see /logicalTables/{}",
           relation.name);
    }
    for (const TableState* half : relation.halves) {
      table.add({createStatementOf(*half->definition, relation.halves.size() > 1)});
    }
    if (relation.view != nullptr) table.add({createStatementOf(*relation.view)});
    return table;
  }

  const CommandContext& context_;
  const User& user_;
  const sql::Statement& statement_;
  const QueryOptions& options_;
  const std::shared_ptr<const ClusterState> state_ = context_.state();
  const std::shared_ptr<const RoutingSnapshot> routing_ = context_.routing();
  const RoutingSnapshot& stored_ = *routing_;
};

GivenTable carryOut(const CommandContext& context) {
  if (context.statement.lake_command) return runLakeCommand(context);
  LakeNames names;
  addLakeTables(*context.state(), context.statement, context.options.database, context.user, names);
  context.lake.awaitFresh(names, context.start, context.patience());
  return Command(context).run();
}

}  // namespace

QueryResult runCommand(const QueryRequest& request, const CommandEnvironment& environment) {
  QueryResult result{.multistage = request.multistage_route};
  result.status = catchFailure([&] {
    const std::shared_ptr<const CatalogTable> table = carryOut({environment, request}).finish("");
    for (const CatalogColumn& column : table->columns) {
      result.column_names.push_back(column.name);
      result.column_types.push_back(column.type);
    }
    result.batches.emplace_back(result.column_types).append(table->rows->view());
    result.row_count = table->rows->row_count;
    result.memory = std::make_unique<MemoryReservation>(environment.memory, MemoryUse::kQuery);
  });
  return result;
}

}  // namespace gamay

// CREATE, DROP and SHOW for external tables, catalogs and side indexes.
#include <absl/strings/ascii.h>

#include "cluster/associations.h"
#include "cluster/lake_sides.h"
#include "cluster/lake_tables.h"
#include "common/value_text.h"
#include "query/command_context.h"
#include "query/table_ddl.h"
#include "sql/lake_command.h"

namespace gamay {
namespace {

using Kind = sql::LakeCommand::Kind;
using enum LakeChange::Action;
using enum TypeId;

void checkAssociations(const CommandContext& context, const TableConfig& config,
                       const Schema& schema) {
  for (const AssociationConfig& association : associationsOf(config)) {
    context.user.require(Action::kRead, association.table);
    context.readLakeTable(association.table);
    failIfError(resolveAssociation(*context.state(), schema, 0, association)
                    .status()
                    .withContext("associatedColumns"));
  }
}

// It is read first, so that a mistake shows now and not in the first query.
GivenTable createSource(const CommandContext& context, const sql::LakeCommand& command) {
  const bool is_catalog = command.kind == Kind::kCreateCatalog;
  const std::string name = is_catalog ? command.name : context.fullName(command.name);
  context.user.require(Action::kManage, is_catalog ? name + ".*" : name);
  LakeSourceState source{{randomId(), name, is_catalog, configOf(command.settings)}};
  const bool is_taken = findLakeSource(*context.state(), name) != nullptr && !command.replaces;
  const Status checked = catchFailure([&] {
    source.config = LakeConfig::parse(source.record.config_json, is_catalog);
    if (is_taken) return;
    const auto snapshot = context.lake.probe(source, context.patience());
    if (snapshot)
      checkAssociations(context, source.config.tableConfigOf(name),
                        snapshot->schema->toSchema(name));
  });
  failIfError(asQueryError(checked));
  Result<ChangeReply> reply = context.definitions().changeLake(
      {command.replaces ? kReplace : kCreate, source.record, command.is_optional});
  if (reply.ok()) {
    for (const IgnoredKey& key : source.config.ignored)
      reply->warnings.push_back(fmt::format("{} is ignored: {}", key.path, key.reason));
  }
  return context.report(is_catalog ? "catalog" : "table", name, /*drops=*/false, reply);
}

GivenTable dropCatalog(const CommandContext& context, const sql::LakeCommand& command) {
  context.user.require(Action::kManage, command.name + ".*");
  const LakeChange change{kDrop, {.name = command.name, .is_catalog = true}, command.is_optional};
  return context.report("catalog", command.name, /*drops=*/true,
                        context.definitions().changeLake(change));
}

GivenTable showCatalogs(const CommandContext& context) {
  GivenTable table({{"catalog_name", kString}, {"catalog_type", kString}});
  const std::shared_ptr<const ClusterState> state = context.state();
  for (const auto& [key, source] : state->lake_sources) {
    if (source->record.is_catalog && context.user.may(Action::kDescribe, key + ".*"))
      table.add(
          {source->record.name, source->config.catalog == CatalogKind::kHive ? "hive" : "iceberg"});
  }
  return table;
}

[[noreturn]] void failAsNoLakeTable(std::string_view name) {
  fail(ErrorCode::kSqlValidation,
       "{} is no lake table; the indexes of Gamay's own tables are in their configs",
       quoteForMessage(name));
}

std::shared_ptr<const TableState> requireLakeTable(const CommandContext& context,
                                                   const std::string& name) {
  std::shared_ptr<const TableState> table = context.findLakeTable(name);
  if (!table) failAsNoLakeTable(name);
  return table;
}

GivenTable changeIndex(const CommandContext& context, const sql::LakeCommand& command) {
  const std::string name = context.fullName(command.name);
  context.user.require(Action::kManage, name);
  const bool drops = command.kind == Kind::kDropIndex;
  LakeIndex index{command.index, absl::AsciiStrToLower(name)};
  if (!drops) {
    const std::shared_ptr<const TableState> table = requireLakeTable(context, name);
    const LakeColumn* column =
        table->definition->lake->schema->find(columnIdFor(command.columns.front()));
    if (column == nullptr)
      fail(ErrorCode::kUnknownColumn, "unknown column {} in table {}",
           quoteForMessage(command.columns.front()), quoteForMessage(name));
    index.column = column->field.name;
    index.kind = sideIndexFor(command.index_kind, column->field.type);
  }
  const std::shared_ptr<const ClusterState> state = context.state();
  const LakeSourceState* source = findSourceOfTable(*state, name);
  if (source == nullptr) failAsNoLakeTable(name);
  const LakeChange change{
      drops ? kDropIndex : kAddIndex,
      {.name = source->record.name, .is_catalog = source->record.is_catalog, .indexes = {index}},
      command.is_optional};
  return context.report("index", command.index, drops, context.definitions().changeLake(change));
}

GivenTable showIndexes(const CommandContext& context, const std::string& name) {
  context.user.require(Action::kDescribe, name);
  const std::shared_ptr<const TableState> lake = requireLakeTable(context, name);
  for (const AssociationConfig& association : associationsOf(lake->definition->config))
    context.readLakeTable(association.table);
  const std::shared_ptr<const ClusterState> state = context.state();
  const TableState* storage = findSideStorage(*state, *lake->definition);
  GivenTable table({{"index_name", kString},
                    {"column_name", kString},
                    {"index_type", kString},
                    {"indexed_files", kLong},
                    {"files", kLong},
                    {"size_bytes", kLong}});
  for (const SideSpec& side : sidesOf(*state, *lake->definition)) {
    uint64_t count = 0;
    uint64_t bytes = 0;
    for (const auto& [path, segment] : lake->segments) {
      const SegmentFile* file =
          storage != nullptr ? side.findFor(*segment->record.file.value().lake->file, *storage)
                             : nullptr;
      if (file == nullptr) continue;
      ++count;
      bytes += file->size_bytes;
    }
    table.add(
        {side.name, side.column_name, nameOf(side.kind), count, lake->segments.size(), bytes});
  }
  return table;
}

}  // namespace

GivenTable runLakeCommand(const CommandContext& context) {
  const sql::LakeCommand& command = *context.statement.lake_command;
  switch (command.kind) {
    case Kind::kCreateTable:
    case Kind::kCreateCatalog:
      return createSource(context, command);
    case Kind::kDropCatalog:
      return dropCatalog(context, command);
    case Kind::kCreateIndex:
    case Kind::kDropIndex:
      return changeIndex(context, command);
    case Kind::kShowIndexes:
      return showIndexes(context, context.fullName(command.name));
    case Kind::kInsert:
      return insertRows(context);
    case Kind::kCopy:
      return copyRowsOut(context);
    default:
      return showCatalogs(context);
  }
}

}  // namespace gamay

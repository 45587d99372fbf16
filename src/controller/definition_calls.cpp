#include "controller/definition_calls.h"

#include <absl/strings/match.h>

#include "common/value_text.h"
#include "controller/definitions.h"
#include "controller/deletion.h"
#include "controller/file_builds.h"
#include "controller/lake_definitions.h"
#include "controller/loader.h"
#include "controller/table_bundle.h"
#include "controller/view_definitions.h"
#include "controller/view_keeper.h"

namespace gamay {
namespace {

// As SQL names them: in any case.
std::vector<const TableState*> tablesNamed(const ClusterState& state, std::string_view name) {
  std::vector<const TableState*> tables;
  for (const auto& [name_with_type, table] : state.tables) {
    if (absl::EqualsIgnoreCase(name_with_type, name) ||
        absl::EqualsIgnoreCase(table->definition->config.name, name)) {
      tables.push_back(table.get());
    }
  }
  return tables;
}

ChangeReply createTable(ControllerContext& context, const TableChange& change) {
  const TableBundle bundle = parseBundle(context, change.bundle_json, *User::unrestricted());
  ChangeReply reply;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    reply.is_changed = tablesNamed(state, change.name).empty();
    if (reply.is_changed) return addBundle(state, transaction, bundle, context.clock.now());
    if (!change.is_optional)
      fail(ErrorCode::kAlreadyExists, "table {} already exists", change.name);
  });
  for (const IgnoredKey& key : bundle.ignored) {
    reply.warnings.push_back(fmt::format("{} is ignored: {}", key.path, key.reason));
  }
  return reply;
}

// The schema goes too, unless it has another name or another user.
ChangeReply dropTables(ControllerContext& context, const TableChange& change) {
  ChangeReply reply;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const std::vector<const TableState*> tables = tablesNamed(state, change.name);
    reply.is_changed = !tables.empty();
    if (tables.empty() && change.is_optional) return;
    if (tables.empty())
      fail(ErrorCode::kNotFound, "there is no table {}", quoteForMessage(change.name));
    for (const TableState* table : tables) {
      deleteTableRecord(state, transaction, *table->definition, {.now = context.clock.now()});
    }
    const std::string& schema = tables.front()->definition->config.name;
    const auto keeps_schema = [&](const auto& entry) {
      return entry.second->definition->config.schema_name == schema &&
             std::ranges::count(tables, entry.second.get()) == 0;
    };
    if (state.findSchema(schema) != nullptr && std::ranges::none_of(state.tables, keeps_schema)) {
      dropSchema(state, transaction, schema, tables);
    }
  });
  context.janitor.sweepNow();
  return reply;
}

}  // namespace

Result<ChangeReply> DefinitionCalls::changeView(const ViewChange& change) {
  return catchFailure([&] {
    ChangeReply reply;
    if (change.refresh_id != 0) {
      reply.is_pending = !context_.view_keeper->refresh(change.view.name, change.refresh_id);
    } else {
      context_.editor.edit([&](const ClusterState& state, Transaction& transaction) {
        applyViewChange(state, transaction, change);
        reply.is_changed = !transaction.ops().empty();
      });
      context_.view_keeper->wake();
    }
    if (!reply.is_pending) awaitBrokers(context_);
    return reply;
  });
}

Result<ChangeReply> DefinitionCalls::changeTable(const TableChange& change) {
  return catchFailure(
      [&] { return (change.bundle_json.empty() ? dropTables : createTable)(context_, change); });
}

Result<ChangeReply> DefinitionCalls::changeLake(const LakeChange& change) {
  return catchFailure([&] {
    ChangeReply reply;
    editAndAwait(context_, [&](const ClusterState& state, Transaction& transaction) {
      applyLakeChange(state, transaction, change);
      reply.is_changed = !transaction.ops().empty();
    });
    context_.view_keeper->wake();
    return reply;
  });
}

Result<ChangeReply> DefinitionCalls::awaitClustering(const ClusteringWait& wait) {
  return catchFailure([&] {
    const ChangeReply reply{.is_pending = !context_.view_keeper->awaitClustering(wait.table)};
    if (!reply.is_pending) awaitBrokers(context_);
    return reply;
  });
}

Result<StagedRows> DefinitionCalls::insertRows(const RowInsertion& insertion) {
  return catchFailure([&] {
    StagedRows staged;
    if (insertion.commits) {
      context_.loader->commit(insertion.table, insertion.staged);
      return staged;
    }
    const std::shared_ptr<const ClusterState> state = context_.editor.read();
    const BuildSegmentRequest build{.batch_config = {{"inputFormat", "parquet"}},
                                    .content = insertion.parquet};
    staged.segments =
        buildOnMinion(context_, *requireTable(*state, insertion.table).definition, build).segments;
    for (const SegmentRecord& segment : staged.segments)
      context_.janitor.hold(insertion.table, segment.file.value().name, idText(insertion.id));
    return staged;
  });
}

}  // namespace gamay

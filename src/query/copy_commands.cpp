// INSERT INTO ... SELECT and COPY ... TO. Both stream a query's rows out as Parquet.
#include <absl/strings/match.h>

#include <set>

#include "common/log_event.h"
#include "common/value_text.h"
#include "common/view_database.h"
#include "lake/files/parquet_export.h"
#include "lake/lake_read.h"
#include "lake/store/lake_store.h"
#include "query/command_context.h"
#include "query/table_ddl.h"
#include "sql/lake_command.h"
#include "storage/file_store.h"
#include "storage/string_file.h"
#include "table/config_document.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kTimeoutDefault = std::chrono::hours(1);
constexpr uint64_t kPartBytesMax = 64 << 20;

// Hands on the rows of the statement's query as they come.
class RowStream final : public QueryClient {
 public:
  using Take = std::function<void(const Batch&)>;

  explicit RowStream(const CommandContext& context) : context_(context) {
    options_ = fmt::format("timeoutMs={};{}", kTimeoutDefault.count(), context.request.options);
    for (const auto* settings :
         {&context.statement.option_clauses, &context.statement.set_statements}) {
      for (const sql::Setting& setting : *settings) {
        if ((setting.key + setting.value).find(';') != std::string::npos) {
          fail(ErrorCode::kSqlValidation, "here the setting {} cannot hold a semicolon",
               quoteForMessage(setting.key));
        }
        options_ += fmt::format(";{}={}", setting.key, setting.value);
      }
    }
    // Pinot's dialects would stop after ten rows, and hide nulls.
    options_ += ";dialect=standard;skipUnavailableServers=false;getCursor=false";
  }

  QueryResult describe() { return ask(/*only_describes=*/true); }

  // Fails unless they are of those types. Returns their count.
  uint64_t run(std::vector<Type> types, Take take) {
    types_ = std::move(types);
    take_ = std::move(take);
    const QueryResult result = ask(/*only_describes=*/false);
    failIfError(takeRows(result, result.batches, context_.check));
    return result.row_count;
  }

 private:
  QueryResult ask(bool only_describes) {
    QueryResult result = context_.run_query({.sql = context_.statement.lake_command->query,
                                             .options = options_,
                                             .request_id = context_.request.request_id,
                                             .client = this,
                                             .user = context_.request.user,
                                             .only_describes = only_describes});
    failIfError(result.status);
    return result;
  }

  bool hasLeft() override { return !context_.check().ok(); }
  bool takesRowsEarly(const QueryResult& /*result*/) override { return true; }
  Status takeRows(const QueryResult& result, std::span<const Batch> rows,
                  const QueryCheck& /*check*/) override {
    if (result.column_types != types_)
      return {ErrorCode::kSqlRuntime, "a table's columns have just changed; try again"};
    return catchFailure([&] { std::ranges::for_each(rows, take_); });
  }

  const CommandContext& context_;
  std::string options_;
  std::vector<Type> types_;
  Take take_;
};

void requireDistinct(std::span<const std::string> names) {
  std::set<ColumnId> seen;
  for (const std::string& name : names) {
    if (!seen.insert(columnIdFor(name)).second)
      fail(ErrorCode::kSqlValidation, "two columns are called {}; give one an alias",
           quoteForMessage(name));
  }
}

GivenTable reportRows(const CommandContext& context, std::string_view deed, uint64_t count) {
  logEvent(LogLevel::kInfo, fmt::format("{} {} rows", deed, count), {{"user", context.user.name}});
  GivenTable table({std::pair("rows", TypeId::kLong)});
  table.add({count});
  return table;
}

std::shared_ptr<const TableDefinition> findTarget(const ClusterState& state,
                                                  const std::string& name) {
  if (findSourceOfTable(state, name) != nullptr)
    fail(ErrorCode::kSqlValidation, "{} is an external table, which Gamay never writes", name);
  bool has_stream = false;
  std::shared_ptr<const TableDefinition> offline;
  for (const auto& [name_with_type, table] : state.tables) {
    const TableConfig& config = table->definition->config;
    if (table->definition->lake || isInViewDatabase(name) ||
        (!absl::EqualsIgnoreCase(config.name, name) &&
         !absl::EqualsIgnoreCase(name_with_type, name))) {
      continue;
    }
    if (!config.stream) offline = table->definition;
    has_stream = has_stream || config.stream;
  }
  if (offline && has_stream)
    fail(ErrorCode::kSqlValidation,
         "{} is a hybrid table, where newer offline rows hide older streamed ones; if that is "
         "meant, insert into {}",
         name, offline->name);
  if (offline) return offline;
  if (has_stream)
    fail(ErrorCode::kSqlValidation,
         "INSERT needs an OFFLINE table, and {} takes its rows from its stream", name);
  fail(ErrorCode::kUnknownTable, "unknown table {}", quoteForMessage(name));
}

// As the schema spells them.
std::vector<std::string> targetColumns(const sql::LakeCommand& command, const QueryResult& rows,
                                       const Schema& schema) {
  std::vector<std::string> names = command.columns.empty() ? rows.column_names : command.columns;
  if (names.size() != rows.column_names.size())
    fail(ErrorCode::kSqlValidation, "INSERT lists {} columns, and its query gives {}", names.size(),
         rows.column_names.size());
  for (std::string& name : names) {
    const std::optional<size_t> position = schema.find(name);
    if (!position)
      fail(ErrorCode::kUnknownColumn, "unknown column {} in table {}{}", quoteForMessage(name),
           quoteForMessage(command.name),
           command.columns.empty() ? "; without a list, columns are matched by name" : "");
    name = schema.fields[*position].name;
  }
  requireDistinct(names);
  return names;
}

void requireOutsideLakes(const ClusterState& state, std::string_view target) {
  const auto require = [&](std::string_view table, std::string_view uri) {
    const Result<std::string> location = resolveLocation(LakeStore::locationOf(uri));
    if (location.ok() && isWithin(target, *location))
      fail(ErrorCode::kSqlValidation, "that is within the lake table {}, which Gamay never writes",
           table);
  };
  for (const auto& [key, source] : state.lake_sources) {
    if (!source->record.is_catalog) require(source->record.name, source->config.uri);
  }
  for (const auto& [name, table] : state.tables) {
    if (table->definition->lake)
      require(table->definition->config.name, table->definition->lake->location);
  }
}

// For a catalog's tables, whose locations are not known until they are read.
void requireOutsideTableFolders(FileStore& files, const std::string& target) {
  const auto is_metadata = [](std::string_view location) {
    return location.ends_with(".metadata.json") || location.ends_with(".metadata.json.gz") ||
           absl::StrContains(location, "/_delta_log/") || location.ends_with("/hoodie.properties");
  };
  for (size_t end = target.rfind('/'); end > 0 && target[end - 1] != '/';
       end = target.rfind('/', end - 1)) {
    const std::string folder = target.substr(0, end);
    for (const std::string_view name : {"metadata", "_delta_log", ".hoodie"}) {
      // What cannot be listed is absent, or beyond the file roots.
      const auto found = files.list({childLocation(folder, name), false, is_metadata});
      if (found.ok() && !found->empty())
        fail(ErrorCode::kSqlValidation,
             "that is within the lake table at {}, which Gamay never writes", folder);
    }
  }
}

S3Properties s3PropertiesOf(const sql::LakeCommand& command) {
  ConfigDocument document(configOf(command.settings));
  S3Properties properties;
  for (const auto& [key, value] : document.root().textMap()) {
    if (!isS3Property(key))
      fail(ErrorCode::kSqlValidation, "COPY has no setting {}", quoteForMessage(key));
    properties[key] = value;
  }
  return properties;
}

}  // namespace

GivenTable insertRows(const CommandContext& context) {
  const sql::LakeCommand& command = *context.statement.lake_command;
  const std::string name = context.fullName(command.name);
  context.user.require(Action::kWrite, name);
  const std::shared_ptr<const TableDefinition> table = findTarget(*context.state(), name);
  RowStream stream(context);
  const QueryResult columns = stream.describe();
  const std::vector<std::string> names = targetColumns(command, columns, table->schema);

  RowInsertion all{.table = table->id, .id = randomId(), .commits = true};
  StringFile part;
  std::optional<ParquetExport> writer;
  MemoryReservation memory(context.memory, MemoryUse::kQuery);
  const auto send = [&](const RowInsertion& insertion) {
    Result<StagedRows> staged = context.definitions().insertRows(insertion);
    failIfError(asQueryError(staged.status()));
    return std::move(staged->segments);
  };
  const auto send_part = [&] {
    writer.value().finish();
    writer.reset();
    std::ranges::move(send({all.table, all.id, part.take()}), std::back_inserter(all.staged));
  };
  stream.run(columns.column_types, [&](const Batch& rows) {
    if (rows.row_count == 0) return;
    if (!writer) writer.emplace(names, columns.column_types, part);
    writer->add(rows);
    failIfError(memory.resize(2 * writer->bytes()));
    if (writer->bytes() >= std::min<uint64_t>(kPartBytesMax, context.memory.limitBytes() / 16))
      send_part();
  });
  if (writer) send_part();
  failIfError(context.check());
  if (!all.staged.empty()) send(all);
  uint64_t count = 0;
  for (const SegmentRecord& segment : all.staged) count += segment.file.value().row_count;
  return reportRows(context, "inserted", count);
}

GivenTable copyRowsOut(const CommandContext& context) {
  const sql::LakeCommand& command = *context.statement.lake_command;
  if (!context.user.is_admin) context.user.refuse("write files");
  RowStream stream(context);
  uint64_t count = 0;
  const Status outcome = catchFailure([&] {
    const std::string target = valueOrFail(resolveLocation(command.target));
    if (!target.ends_with(".parquet"))
      fail(ErrorCode::kSqlValidation, "the file's name must end in .parquet");
    failIfError(context.permissions.check(target));
    const QueryResult columns = stream.describe();
    requireDistinct(columns.column_names);
    requireOutsideLakes(*context.state(), target);
    FileStore files(s3PropertiesOf(command), &context.permissions);
    requireOutsideTableFolders(files, target);
    const Status opened = files.open(target).status();
    if (opened.ok()) fail(ErrorCode::kAlreadyExists, "{} already exists", target);
    if (opened.code() != ErrorCode::kNotFound) failIfError(opened);
    failIfError(files.write(target, [&](WritableFile& output) {
      return catchFailure([&] {
        ParquetExport writer(columns.column_names, columns.column_types, output);
        count = stream.run(columns.column_types, [&](const Batch& rows) { writer.add(rows); });
        writer.finish();
      });
    }));
  });
  failIfError(asQueryError(outcome));
  return reportRows(context, "exported", count);
}

}  // namespace gamay

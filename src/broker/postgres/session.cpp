#include "broker/postgres/session.h"

#include <absl/strings/ascii.h>

#include "access/user_directory.h"
#include "broker/postgres/catalog_tables.h"
#include "broker/postgres/parameters.h"
#include "broker/postgres/translation.h"
#include "common/limits.h"
#include "common/log_event.h"
#include "common/value_text.h"
#include "exec/query_resources.h"
#include "planner/row_expression.h"

namespace gamay::pg {
namespace {

constexpr size_t kUnsentBytesMax = size_t{8} << 20U;
constexpr size_t kPreparedBytesMax = size_t{16} << 20U;
constexpr size_t kBytesPerPrepared = 1024;
constexpr size_t kPortalsMax = 32;
// Pools keep connections idle for long. A client that takes no output has less time.
constexpr std::chrono::hours kIdleTimeMax(24);
constexpr std::chrono::minutes kWriteTimeMax(2);

bool startsWithAny(const Pieces& statement, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return statement.front().is(word); });
}

bool givesRows(const Pieces& statement) {
  return !statement.empty() &&
         !startsWithAny(statement, {"ABORT", "BEGIN", "COMMIT", "COPY", "CREATE", "DEALLOCATE",
                                    "DISCARD", "DROP", "END", "INSERT", "REFRESH", "RELEASE",
                                    "RESET", "ROLLBACK", "SAVEPOINT", "SET", "START"});
}

std::string_view sqlStateOf(const Status& error) {
  switch (error.code()) {
    case ErrorCode::kSqlSyntax:
      return "42601";
    case ErrorCode::kSqlValidation:
    case ErrorCode::kInvalidArgument:
      return "42000";
    case ErrorCode::kUnknownTable:
      return "42P01";
    case ErrorCode::kUnknownColumn:
      return "42703";
    case ErrorCode::kAccessDenied:
      return "42501";
    case ErrorCode::kAlreadyExists:
      return "42P05";
    case ErrorCode::kNotFound:
      return "42704";
    case ErrorCode::kUnsupported:
      return "0A000";
    case ErrorCode::kSqlRuntime:
      return "22000";
    case ErrorCode::kCancelled:
    case ErrorCode::kTimeout:
      return "57014";
    case ErrorCode::kResourceLimit:
      return isOverloaded(error) ? "53000" : "53200";
    case ErrorCode::kUnavailable:
      return "58000";
    case ErrorCode::kCorrupt:
      return "08P01";
    default:
      return "XX000";
  }
}

auto& findNamed(auto& entries, std::string_view name, std::string_view what) {
  const auto found = entries.find(name);
  if (found == entries.end())
    fail(ErrorCode::kNotFound, "{} {} does not exist", what, quoteForMessage(name));
  return found->second;
}

}  // namespace

void Session::run(CancelKey key) {
  for (const auto& [name, value] : settings_.reported()) connection_.send('S', name, value);
  connection_.send('K', key.session, key.secret);
  becomeReady();
  while (true) {
    connection_.socket().setPatience(kIdleTimeMax);
    // With room for a statement's parameters, and to tell the client when it is too long.
    const Connection::Message message =
        connection_.read(2 * std::max(limits::sql_size.value, 4 * Limit::kMiB));
    connection_.socket().setPatience(kWriteTimeMax);
    if (message.type == 'X') return;
    if (awaits_sync_ && message.type != 'S') continue;
    cancelled_ = false;
    const Status handled = catchFailure([&] { handle(message.type, FieldReader(message.body)); });
    if (!handled.ok()) connection_.sendError("ERROR", sqlStateOf(handled), handled.message());
    awaits_sync_ = !handled.ok() && message.type != 'Q';
    if (message.type == 'Q' || message.type == 'S') becomeReady();
    // Replies wait for a Sync, but a client that sends none cannot make them pile up.
    if (!handled.ok() || connection_.output().size() > kUnsentBytesMax) connection_.flush();
  }
}

void Session::handle(char type, FieldReader fields) {
  switch (type) {
    case 'Q':
      return runSimpleQuery(fields.text());
    case 'P':
      return parse(fields);
    case 'B':
      return bind(fields);
    case 'D':
      return describe(fields);
    case 'E': {
      Portal& portal = findNamed(portals_, fields.text(), "portal");
      const auto rows_max = fields.get<int32_t>();
      return execute(portal, rows_max > 0 ? rows_max : UINT64_MAX);
    }
    case 'C':
      return close(fields);
    case 'H':
      return connection_.flush();
    case 'S':
      return;
    default:
      fail(ErrorCode::kCorrupt, "messages of the type {:?} are not supported", type);
  }
}

void Session::runSimpleQuery(std::string_view text) {
  std::vector<Pieces> statements = splitStatements(text);
  if (statements.empty()) statements.emplace_back();
  for (Pieces& statement : statements) {
    Portal portal{std::move(statement), {.describes = true}};
    execute(portal, UINT64_MAX);
  }
}

void Session::parse(FieldReader& fields) {
  const std::string name(fields.text());
  const std::string_view text = fields.text();
  std::vector<Pieces> statements = splitStatements(text);
  if (statements.size() > 1)
    fail(ErrorCode::kSqlSyntax, "a prepared statement cannot hold several");
  Prepared prepared{
      .statement = statements.empty() ? Pieces() : std::move(statements.front()),
      .size_bytes = kBytesPerPrepared + name.size() + text.size() + fields.rest().size(),
      .parameter_types = std::vector<Oid>(fields.get<uint16_t>())};
  for (Oid& type : prepared.parameter_types) type = fields.get<Oid>();
  prepared.parameter_types.resize(
      std::max(prepared.parameter_types.size(), countParameters(prepared.statement)));

  if (!name.empty()) {
    if (prepared_.contains(name))
      fail(ErrorCode::kAlreadyExists, "prepared statement {} already exists",
           quoteForMessage(name));
    size_t bytes = prepared.size_bytes;
    for (const auto& [other_name, other] : prepared_) bytes += other.size_bytes;
    if (bytes > kPreparedBytesMax)
      fail(ErrorCode::kResourceLimit, "this session has too many prepared statements; close some");
  }
  prepared_[name] = std::move(prepared);
  connection_.send('1');
}

void Session::bind(FieldReader& fields) {
  const std::string name(fields.text());
  const Prepared& prepared = findNamed(prepared_, fields.text(), "prepared statement");
  const Formats formats = Formats::read(fields);
  std::vector<Parameter> parameters(fields.get<uint16_t>());
  formats.checkCount(parameters.size());
  if (parameters.size() != prepared.parameter_types.size()) {
    fail(ErrorCode::kInvalidArgument, "Bind gives {} parameters, and the statement has {}",
         parameters.size(), prepared.parameter_types.size());
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = {.type = prepared.parameter_types[i], .is_binary = formats.isBinary(i)};
    if (const auto size = fields.get<int32_t>(); size >= 0)
      parameters[i].bytes = fields.bytes(size);
  }
  Pieces statement = withParameters(prepared.statement, parameters, /*only_describes=*/false);
  const ResultWriter::Options options{.formats = Formats::read(fields),
                                      .promised_types = prepared.promised_types};
  portals_.erase(name);
  if (portals_.size() == kPortalsMax)
    fail(ErrorCode::kResourceLimit, "this session has too many open portals; close some");
  Portal& portal = portals_[name];
  portal.statement = std::move(statement);
  portal.options = options;
  connection_.send('2');
}

void Session::describe(FieldReader& fields) {
  if (fields.get<char>() == 'P') {
    Portal& portal = findNamed(portals_, fields.text(), "portal");
    portal.options.promised_types = sendDescription(portal.statement, portal.options.formats);
    return;
  }
  Prepared& prepared = findNamed(prepared_, fields.text(), "prepared statement");
  std::vector<Parameter> blanks;
  const size_t start = connection_.begin('t');
  connection_.put(static_cast<uint16_t>(prepared.parameter_types.size()));
  for (const Oid type : prepared.parameter_types) {
    blanks.push_back({.type = type});
    connection_.put(type == 0 ? kTextOid : type);
  }
  connection_.end(start);
  prepared.promised_types =
      sendDescription(withParameters(prepared.statement, blanks, /*only_describes=*/true), {});
}

void Session::close(FieldReader& fields) {
  const bool is_portal = fields.get<char>() == 'P';
  const std::string name(fields.text());
  is_portal ? portals_.erase(name) : prepared_.erase(name);
  connection_.send('3');
}

void Session::becomeReady() {
  if (!is_in_transaction_) portals_.clear();
  connection_.send('Z', is_in_transaction_ ? 'T' : 'I');
  connection_.flush();
}

std::optional<std::vector<Type>> Session::sendDescription(const Pieces& statement,
                                                          const Formats& formats) {
  if (!givesRows(statement)) {
    connection_.send('n');
    return std::nullopt;
  }
  const QueryResult result = ask(statement, nullptr, /*only_describes=*/true);
  sendRowDescription(connection_, result, formats);
  return result.column_types;
}

void Session::execute(Portal& portal, uint64_t rows_max) {
  if (portal.statement.empty()) return connection_.send('I');
  if (!givesRows(portal.statement)) return connection_.send('C', runWithoutRows(portal.statement));
  if (!portal.writer) {
    portal.options.streams = rows_max == UINT64_MAX;
    ResultWriter writer(connection_, cancelled_, portal.options);
    portal.result = ask(portal.statement, &writer, /*only_describes=*/false);
    portal.writer.emplace(std::move(writer));
  }
  const bool is_done = portal.writer->sendHeldRows(portal.result, rows_max);
  const uint64_t row_count = portal.writer->takeRowCount();
  if (!is_done) return connection_.send('s');
  for (const std::string& omission : portal.result.omissions)
    connection_.sendError("WARNING", "01000", omission);
  portal.result.batches.clear();
  portal.result.memory.reset();
  connection_.send('C', fmt::format("SELECT {}", row_count));
}

std::string Session::runWithoutRows(const Pieces& statement) {
  std::string verb = absl::AsciiStrToUpper(statement.front().text);
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(statement | std::views::take(4),
                               [&](const Piece& piece) { return piece.is(word); });
  };
  if (verb == "CREATE" || verb == "DROP" || verb == "REFRESH") {
    const QueryResult result = ask(statement, nullptr, /*only_describes=*/false);
    const Vector& lines = result.batches.front().columns.front();
    for (size_t row = 1; row < lines.size(); ++row)
      connection_.sendError("WARNING", "01000", lines.at<std::string_view>(row));
    return definitionTag(statement);
  }
  if (verb == "INSERT" || verb == "COPY") {
    const QueryResult result = ask(statement, nullptr, /*only_describes=*/false);
    return fmt::format("{} {}", verb == "COPY" ? verb : "INSERT 0",
                       result.batches.front().columns.front().at<int64_t>(0));
  }
  if (verb == "SET" || verb == "RESET") settings_.apply(statement);
  if (verb == "DISCARD") settings_.resetAll();
  if (verb == "DISCARD" || (verb == "DEALLOCATE" && has("ALL"))) {
    prepared_.clear();
    return verb + " ALL";
  }
  if (verb == "DEALLOCATE") prepared_.erase(statement.back().value());
  if (verb == "BEGIN" || verb == "START") is_in_transaction_ = true;
  if (startsWithAny(statement, {"COMMIT", "END", "ROLLBACK", "ABORT"}) && !has("TO"))
    is_in_transaction_ = false;
  return verb;
}

QueryResult Session::ask(const Pieces& statement, QueryClient* client, bool only_describes) {
  const RequestScope scope;
  // Anew each time, so that a change to the users reaches open sessions.
  const std::shared_ptr<const User> user =
      users_ != nullptr ? users_->find(settings_.user()) : User::unrestricted();
  if (user == nullptr) fail(ErrorCode::kAccessDenied, "this session's user has been removed");
  const std::optional<std::string> setting = shownSetting(statement);
  const std::string sql =
      setting ? fmt::format("SELECT {} AS {}", stringLiteral(settings_.get(*setting)),
                            quoteIdentifier(*setting))
              : translate(statement, settings_);
  const std::string options = settings_.queryOptions();
  QueryResult result = coordinator_.execute({.sql = sql,
                                             .options = options,
                                             .request_id = scope.id(),
                                             .client = client,
                                             .user = user,
                                             .extra_tables = makeCatalogTable,
                                             .only_describes = only_describes});
  if (result.refusal == QueryResult::Refusal::kDraining) {
    connection_.sendError("FATAL", "57P01", result.status.message());
    connection_.flush();
    throw Disconnected();
  }
  if (cancelled_ && result.status.code() == ErrorCode::kCancelled) {
    fail(ErrorCode::kCancelled, "canceling statement due to user request");
  }
  failIfError(result.status);
  return result;
}

}  // namespace gamay::pg

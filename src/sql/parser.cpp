// The grammar of statements: what may stand around a query.
#include "sql/parser.h"

#include <absl/strings/match.h>

#include <array>

#include "common/limits.h"
#include "sql/from_parser.h"
#include "sql/lake_command.h"
#include "sql/query_parser.h"
#include "sql/table_command.h"

namespace gamay::sql {
namespace {

constexpr auto kOtherStatements =
    std::to_array<std::string_view>({"ALTER", "DELETE", "INSERT", "UPDATE"});

class StatementParser {
 public:
  explicit StatementParser(std::string_view text) : tokens_(text, &tables_named_) {}

  Statement parse() {
    Statement statement;
    parseSetStatements(statement);
    if (atLakeCommand(tokens_)) {
      statement.lake_command = std::make_shared<const LakeCommand>(parseLakeCommand(tokens_));
    } else if (atTableCommand(tokens_)) {
      statement.table_command = std::make_shared<const TableCommand>(parseTableCommand(tokens_));
    } else if (tokens_.at("CREATE")) {
      parseCreateView(statement);
    } else if (tokens_.at("DROP")) {
      parseDropView(statement);
    } else if (tokens_.accept("REFRESH")) {
      tokens_.expect("MATERIALIZED");
      tokens_.expect("VIEW");
      statement.view_command = {.kind = ViewCommand::Kind::kRefresh,
                                .is_materialized = true,
                                .name = parseTableName(tokens_, "a view's name")};
    } else {
      statement.explain = parseExplain();
      if (tokens_.atAny(kOtherStatements)) {
        tokens_.failUnsupported(fmt::format("{} statements", tokens_.current().source));
      }
      statement.query = parseQuery(tokens_);
    }
    while (tokens_.at("OPTION", "(")) parseOptionClause(statement);
    if (tokens_.at(";")) parseSetStatements(statement);
    if (!atEnd()) tokens_.failExpecting("the end of the query");
    statement.tables_named = std::move(tables_named_);
    return statement;
  }

  StatementKind kind() {
    Statement statement;
    parseSetStatements(statement);
    if (tokens_.at("CREATE") || tokens_.at("DROP") || tokens_.at("REFRESH") ||
        tokens_.at("INSERT") || tokens_.at("COPY")) {
      return StatementKind::kChange;
    }
    return atTableCommand(tokens_) ? StatementKind::kDescription : StatementKind::kQuery;
  }

 private:
  bool atEnd() const { return tokens_.current().kind == TokenKind::kEnd; }

  void parseSetStatements(Statement& statement) {
    while (tokens_.at(";") || tokens_.at("SET")) {
      if (tokens_.take().kind == TokenKind::kSymbol) continue;
      statement.set_statements.push_back(parseSetting());
      if (!atEnd()) tokens_.expect(";");
    }
  }

  void parseOptionClause(Statement& statement) {
    tokens_.take();
    tokens_.take();
    statement.option_clauses.push_back(parseSetting());
    while (tokens_.accept(",")) statement.option_clauses.push_back(parseSetting());
    tokens_.expect(")");
  }

  Setting parseSetting() {
    Setting setting;
    setting.key = tokens_.current().kind == TokenKind::kString
                      ? tokens_.take().text()
                      : tokens_.takeName("an option's name");
    tokens_.expect("=");
    const auto at_value_end = [&] {
      return atEnd() || tokens_.at(";") || tokens_.at(",") || tokens_.at(")");
    };
    if (at_value_end()) tokens_.failExpecting("the option's value");
    // Without quotes a value may be several tokens with no space between, as -1 and a-b are.
    const Token first = tokens_.take();
    setting.value = first.text();
    while (!at_value_end() && tokens_.sourceFrom(first).end() == tokens_.current().source.begin()) {
      setting.value += tokens_.take().text();
    }
    return setting;
  }

  // The multi-stage engine's choice of a logical or a physical plan is accepted: there is only one.
  ExplainMode parseExplain() {
    if (!tokens_.accept("EXPLAIN")) return ExplainMode::kNone;
    const bool analyzes = tokens_.accept("ANALYZE");
    tokens_.accept("IMPLEMENTATION");
    if (tokens_.accept("PLAN")) {
      if (tokens_.accept("WITH") || tokens_.accept("WITHOUT")) tokens_.expect("IMPLEMENTATION");
      tokens_.expect("FOR");
    }
    return analyzes ? ExplainMode::kAnalyze : ExplainMode::kPlan;
  }

  void parseCreateView(Statement& statement) {
    ViewCommand& command = statement.view_command.emplace();
    tokens_.take();
    const bool replaces = tokens_.accept("OR", "REPLACE");
    command.is_materialized = tokens_.accept("MATERIALIZED");
    if (!tokens_.accept("VIEW"))
      tokens_.failUnsupported(
          "CREATE statements other than those of tables, views, catalogs and indexes");
    if (replaces) {
      command.kind = ViewCommand::Kind::kCreateOrReplace;
    } else if (tokens_.acceptIfNotExists()) {
      command.kind = ViewCommand::Kind::kCreateIfAbsent;
    }
    command.name = parseTableName(tokens_, "a view's name");
    command.column_names = parseColumnNames(tokens_);
    if (command.is_materialized && tokens_.accept("WITH")) parseSettings(tokens_, command.settings);
    tokens_.expect("AS");
    statement.query = parseQuery(tokens_);
  }

  void parseDropView(Statement& statement) {
    ViewCommand& command = statement.view_command.emplace();
    tokens_.take();
    command.is_materialized = tokens_.accept("MATERIALIZED");
    if (!tokens_.accept("VIEW"))
      tokens_.failUnsupported(
          "DROP statements other than those of tables, views, catalogs and indexes");
    command.kind = tokens_.accept("IF", "EXISTS") ? ViewCommand::Kind::kDropIfPresent
                                                  : ViewCommand::Kind::kDrop;
    command.name = parseTableName(tokens_, "a view's name");
  }

  std::vector<NamedTable> tables_named_;
  TokenStream tokens_;
};

}  // namespace

bool isGapfill(const Node& node) {
  return node.kind == NodeKind::kCall && (absl::EqualsIgnoreCase(node.text, "gapfill") ||
                                          absl::EqualsIgnoreCase(node.text, "gap_fill"));
}

StatementKind kindOfStatement(std::string_view text) {
  const Result<StatementKind> kind = catchFailure([&] { return StatementParser(text).kind(); });
  return kind.ok() ? *kind : StatementKind::kQuery;
}

Statement parseStatement(std::string_view text) {
  if (!limits::sql_size.allows(text.size()))
    failAt({}, ErrorCode::kSqlSyntax, "the query is {}", limits::sql_size.excess());
  return StatementParser(text).parse();
}

}  // namespace gamay::sql

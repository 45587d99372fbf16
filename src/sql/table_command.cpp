#include "sql/table_command.h"

#include <absl/strings/ascii.h>

#include "sql/from_parser.h"
#include "sql/token_stream.h"

namespace gamay::sql {
namespace {

using Kind = TableCommand::Kind;
using Role = ColumnDefinition::Role;

// It never quotes what it found, which may be a password.
void parseValue(TokenStream& tokens, ConfigSetting& setting) {
  const bool is_negative = tokens.accept("-");
  const bool is_document = !is_negative && tokens.accept("JSON");
  const TokenKind kind = tokens.current().kind;
  const bool is_truth = tokens.at("TRUE") || tokens.at("FALSE");
  const bool is_string = kind == TokenKind::kString || kind == TokenKind::kUnicodeString;
  const bool is_number = kind == TokenKind::kNumber;
  if (is_negative ? !is_number : !is_string && (is_document || (!is_number && !is_truth))) {
    failAt(tokens.position(), ErrorCode::kSqlSyntax,
           "expected a 'string', a number, TRUE, FALSE or JSON '...'");
  }
  setting.value = (is_negative ? "-" : "") + tokens.take().text();
  if (is_truth) absl::AsciiStrToLower(&setting.value);
  setting.is_json = is_document || !is_string;
}

ConfigSetting parseSetting(TokenStream& tokens) {
  ConfigSetting setting{.position = tokens.position()};
  do {
    // A key such as `offset` is no keyword here.
    const bool is_word = tokens.current().kind == TokenKind::kWord;
    setting.path.push_back(is_word ? tokens.take().text() : tokens.takeName("a key"));
  } while (tokens.accept("."));
  tokens.expect("=");
  parseValue(tokens, setting);
  return setting;
}

void parseType(TokenStream& tokens, ColumnDefinition& column) {
  column.type = absl::AsciiStrToUpper(tokens.takeName("a type"));
  if (column.type == "DOUBLE") tokens.accept("PRECISION");
  if (tokens.accept("(")) {
    column.type_arguments = tokens.takeList([&] {
      if (tokens.current().kind != TokenKind::kNumber) tokens.failExpecting("a number");
      return tokens.take().text();
    });
    tokens.expect(")");
  }
  column.is_array = tokens.accept("ARRAY") || tokens.accept("[", "]");
}

ColumnDefinition parseColumn(TokenStream& tokens, TableCommand& command) {
  ColumnDefinition column{.position = tokens.position(),
                          .name = tokens.takeName("a column's name")};
  parseType(tokens, column);
  const auto parse_text_of = [&](const char* key) {
    ConfigSetting& setting =
        column.settings.emplace_back(tokens.position(), std::vector<std::string>{key});
    parseValue(tokens, setting);
    setting.is_json = false;  // So a number keeps all its digits.
  };
  while (true) {
    if (tokens.accept("NOT", "NULL")) {
      column.settings.push_back({column.position, {"notNull"}, "true", /*is_json=*/true});
    } else if (tokens.accept("PRIMARY", "KEY")) {
      command.primary_key.push_back(column.name);
    } else if (tokens.accept("DEFAULT")) {
      parse_text_of("defaultNullValue");
    } else if (tokens.accept("FORMAT")) {
      parse_text_of("format");
    } else if (tokens.accept("GRANULARITY")) {
      parse_text_of("granularity");
    } else if (tokens.accept("DIMENSION")) {
      column.role = Role::kDimension;
    } else if (tokens.accept("METRIC")) {
      column.role = Role::kMetric;
    } else if (tokens.accept("DATETIME")) {
      column.role = Role::kDateTime;
    } else if (tokens.accept("WITH")) {
      parseSettings(tokens, column.settings);
    } else {
      return column;
    }
  }
}

TableCommand parseCreate(TokenStream& tokens) {
  TableCommand command{.kind = Kind::kCreate, .is_optional = tokens.acceptIfNotExists()};
  command.name = parseTableName(tokens, "a table's name");
  if (tokens.at("AS")) tokens.failUnsupported("tables made from a query");
  tokens.expect("(");
  do {
    if (tokens.accept("PRIMARY", "KEY")) {
      if (!tokens.at("(")) tokens.failExpecting("'('");
      if (!command.primary_key.empty()) tokens.failUnsupported("two primary keys");
      command.primary_key = parseColumnNames(tokens);
    } else {
      command.columns.push_back(parseColumn(tokens, command));
    }
  } while (tokens.accept(","));
  if (!tokens.accept(")")) tokens.failExpecting("',' or ')'");
  if (tokens.accept("CLUSTER", "BY")) {
    const Position position = tokens.position();
    if (tokens.current().kind != TokenKind::kWord)
      tokens.failExpecting("HASH, RANGE, ZORDER or HILBERT");
    command.settings.push_back(
        {position, {"clustering", "layout"}, absl::AsciiStrToUpper(tokens.take().text())});
    command.cluster_columns = parseColumnNames(tokens);
  }
  if (tokens.accept("WITH")) parseSettings(tokens, command.settings);
  return command;
}

TableCommand parseShow(TokenStream& tokens) {
  if (tokens.accept("DATABASES")) return {.kind = Kind::kShowDatabases};
  if (tokens.accept("TABLES")) {
    const bool has_database = tokens.accept("FROM") || tokens.accept("IN");
    return {Kind::kShowTables, has_database ? tokens.takeName("a database's name") : ""};
  }
  if (tokens.accept("MATERIALIZED", "VIEWS")) return {.kind = Kind::kShowMaterializedViews};
  if (tokens.accept("CREATE", "MATERIALIZED")) {
    tokens.expect("VIEW");
  } else if (!tokens.accept("CREATE", "TABLE") && !tokens.accept("CREATE", "VIEW")) {
    tokens.failExpecting("DATABASES, TABLES, MATERIALIZED VIEWS, CREATE TABLE or CREATE VIEW");
  }
  return {Kind::kShowCreate, parseTableName(tokens, "a table's name")};
}

}  // namespace

void parseSettings(TokenStream& tokens, std::vector<ConfigSetting>& settings) {
  tokens.expect("(");
  do {
    settings.push_back(parseSetting(tokens));
  } while (tokens.accept(","));
  if (!tokens.accept(")")) failAt(tokens.position(), ErrorCode::kSqlSyntax, "expected ',' or ')'");
}

bool atTableCommand(const TokenStream& tokens) {
  return tokens.at("CREATE", "TABLE") || tokens.at("DROP", "TABLE") || tokens.at("SHOW") ||
         tokens.at("REFRESH", "TABLE") || tokens.at("DESCRIBE") || tokens.at("DESC");
}

TableCommand parseTableCommand(TokenStream& tokens) {
  if (tokens.accept("CREATE", "TABLE")) return parseCreate(tokens);
  if (tokens.accept("SHOW")) return parseShow(tokens);
  if (tokens.accept("REFRESH", "TABLE"))
    return {Kind::kRefresh, parseTableName(tokens, "a table's name")};
  TableCommand command{.kind = tokens.accept("DROP", "TABLE") ? Kind::kDrop : Kind::kDescribe};
  if (command.kind == Kind::kDrop) {
    command.is_optional = tokens.accept("IF", "EXISTS");
  } else {
    tokens.take();
  }
  command.name = parseTableName(tokens, "a table's name");
  return command;
}

}  // namespace gamay::sql

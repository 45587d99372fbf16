#include "sql/lake_command.h"

#include "sql/from_parser.h"
#include "sql/query_parser.h"
#include "sql/token_stream.h"

namespace gamay::sql {
namespace {

using Kind = LakeCommand::Kind;

// It never quotes what it found, which may hold a password.
std::string takeLocation(TokenStream& tokens) {
  if (tokens.current().kind != TokenKind::kString)
    failAt(tokens.position(), ErrorCode::kSqlSyntax, "expected a path or a URI in single quotes");
  return tokens.take().text();
}

std::string takeQuery(TokenStream& tokens) {
  const Token first = tokens.current();
  parseQuery(tokens);
  return std::string(tokens.sourceFrom(first));
}

LakeCommand parseCreateSource(TokenStream& tokens) {
  LakeCommand command{.replaces = tokens.accept("OR", "REPLACE")};
  const bool is_catalog = tokens.accept("CATALOG");
  if (!is_catalog && !tokens.accept("EXTERNAL", "TABLE")) tokens.failExpecting("EXTERNAL TABLE");
  command.kind = is_catalog ? Kind::kCreateCatalog : Kind::kCreateTable;
  command.is_optional = !command.replaces && tokens.acceptIfNotExists();
  command.name =
      is_catalog ? tokens.takeName("a catalog's name") : parseTableName(tokens, "a table's name");
  if (tokens.at("("))
    tokens.failUnsupported("column lists of external tables, whose files have them,");
  tokens.expect("USING");
  command.settings.push_back({tokens.position(), {"using"}, tokens.takeName("a format")});
  tokens.expect(is_catalog ? "URI" : "LOCATION");
  command.settings.push_back({tokens.position(), {"uri"}, takeLocation(tokens)});
  if (tokens.accept("WITH")) parseSettings(tokens, command.settings);
  return command;
}

LakeCommand parseIndex(TokenStream& tokens, Kind kind) {
  LakeCommand command{kind};
  command.is_optional =
      kind == Kind::kDropIndex ? tokens.accept("IF", "EXISTS") : tokens.acceptIfNotExists();
  command.index = tokens.takeName("an index's name");
  tokens.expect("ON");
  command.name = parseTableName(tokens, "a table's name");
  if (kind == Kind::kDropIndex) return command;
  tokens.expect("(");
  command.columns = {parseTableName(tokens, "a column's name")};
  if (tokens.at(",")) tokens.failUnsupported("indexes of several columns");
  tokens.expect(")");
  tokens.expect("USING");
  // RANGE is a keyword elsewhere.
  if (tokens.current().kind != TokenKind::kWord) tokens.failExpecting("a kind of index");
  command.index_kind = tokens.take().text();
  return command;
}

LakeCommand parseInsert(TokenStream& tokens) {
  LakeCommand command{Kind::kInsert, parseTableName(tokens, "a table's name")};
  if (tokens.at("(") && tokens.after(1).atName() && !tokens.after(1).at("VALUES"))
    command.columns = parseColumnNames(tokens);
  if (tokens.at("FROM")) tokens.failUnsupported("INSERT statements without a query");
  command.query = takeQuery(tokens);
  return command;
}

LakeCommand parseCopy(TokenStream& tokens) {
  if (!tokens.accept("(")) tokens.failExpecting("a query in brackets");
  LakeCommand command{.kind = Kind::kCopy, .query = takeQuery(tokens)};
  tokens.expect(")");
  tokens.expect("TO");
  command.target = takeLocation(tokens);
  if (tokens.accept("WITH")) parseSettings(tokens, command.settings);
  return command;
}

}  // namespace

bool atLakeCommand(const TokenStream& tokens) {
  if (tokens.at("CREATE", "OR"))
    return tokens.after(3).at("EXTERNAL") || tokens.after(3).at("CATALOG");
  return tokens.at("CREATE", "EXTERNAL") || tokens.at("CREATE", "CATALOG") ||
         tokens.at("CREATE", "INDEX") || tokens.at("DROP", "CATALOG") ||
         tokens.at("DROP", "INDEX") || tokens.at("SHOW", "CATALOGS") ||
         tokens.at("SHOW", "INDEXES") || tokens.at("INSERT", "INTO") || tokens.at("COPY");
}

LakeCommand parseLakeCommand(TokenStream& tokens) {
  if (tokens.accept("INSERT", "INTO")) return parseInsert(tokens);
  if (tokens.accept("COPY")) return parseCopy(tokens);
  if (tokens.accept("CREATE", "INDEX")) return parseIndex(tokens, Kind::kCreateIndex);
  if (tokens.accept("DROP", "INDEX")) return parseIndex(tokens, Kind::kDropIndex);
  if (tokens.accept("CREATE")) return parseCreateSource(tokens);
  if (tokens.accept("SHOW", "CATALOGS")) return {Kind::kShowCatalogs};
  if (tokens.accept("DROP", "CATALOG")) {
    const bool is_optional = tokens.accept("IF", "EXISTS");
    return {.kind = Kind::kDropCatalog,
            .name = tokens.takeName("a catalog's name"),
            .is_optional = is_optional};
  }
  tokens.accept("SHOW", "INDEXES");
  if (!tokens.accept("FROM")) tokens.expect("ON");
  return {Kind::kShowIndexes, parseTableName(tokens, "a table's name")};
}

}  // namespace gamay::sql

#include "sql/from_parser.h"

#include <array>

#include "common/as_of.h"
#include "common/value_text.h"
#include "sql/expression_parser.h"
#include "sql/hints.h"
#include "sql/query_parser.h"

namespace gamay::sql {
namespace {

constexpr auto kJoinWords = std::to_array<std::string_view>(
    {"JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL", "ASOF"});

class FromParser {
 public:
  explicit FromParser(TokenStream& tokens) : tokens_(tokens) {}

  TableRef parseList() {
    TableRef table = parseJoins(parseTable());
    while (tokens_.at(",")) {
      const Position position = tokens_.take().position;
      tokens_.bounds().joins.add(position);
      table = joined(position, Join(), std::move(table), parseJoins(parseTable()));
    }
    return table;
  }

 private:
  static TableRef joined(Position position, Join join, TableRef left, TableRef right) {
    join.sides.reserve(2);
    join.sides.push_back(std::move(left));
    join.sides.push_back(std::move(right));
    return {.position = position, .source = std::move(join)};
  }

  bool atJoin() const {
    return tokens_.atAny(kJoinWords) || tokens_.at("SEMI", "JOIN") || tokens_.at("ANTI", "JOIN");
  }

  TableRef parseJoins(TableRef left) {
    while (atJoin()) left = parseJoin(std::move(left));
    return left;
  }

  TableRef parseJoin(TableRef left) {
    const Position position = tokens_.position();
    tokens_.bounds().joins.add(position);
    Join join{.is_natural = tokens_.accept("NATURAL")};
    bool is_asof = tokens_.accept("ASOF");
    join.kind = parseJoinKind();
    is_asof = is_asof || tokens_.accept("ASOF");
    tokens_.expect("JOIN");
    if (is_asof && join.kind != Join::Kind::kInner && join.kind != Join::Kind::kLeft) {
      failAt(position, ErrorCode::kUnsupported, "an ASOF join can only be inner or LEFT");
    }
    if (join.is_natural && (is_asof || join.kind == Join::Kind::kCross)) {
      failAt(position, ErrorCode::kSqlSyntax, "a CROSS or ASOF join cannot be NATURAL");
    }
    TableRef right = parseTable();
    if (is_asof) {
      tokens_.expect("MATCH_CONDITION");
      join.match_condition = parseExpression(tokens_);
      parseCondition(join);
    } else if (join.kind != Join::Kind::kCross && !join.is_natural) {
      // In "a JOIN b JOIN c ON x ON y", b is joined to c first.
      tokens_.bounds().query_depth.add(position);
      right = parseJoins(std::move(right));
      tokens_.bounds().query_depth.remove();
      if (!parseCondition(join)) tokens_.failExpecting("ON or USING");
    }
    return joined(position, std::move(join), std::move(left), std::move(right));
  }

  Join::Kind parseJoinKind() {
    if (tokens_.accept("CROSS")) return Join::Kind::kCross;
    if (tokens_.accept("LEFT", "SEMI") || tokens_.accept("SEMI")) return Join::Kind::kSemi;
    if (tokens_.accept("LEFT", "ANTI") || tokens_.accept("ANTI")) return Join::Kind::kAnti;
    const Join::Kind kind = tokens_.accept("LEFT")    ? Join::Kind::kLeft
                            : tokens_.accept("RIGHT") ? Join::Kind::kRight
                            : tokens_.accept("FULL")  ? Join::Kind::kFull
                                                      : Join::Kind::kInner;
    tokens_.accept(kind == Join::Kind::kInner ? "INNER" : "OUTER");
    return kind;
  }

  bool parseCondition(Join& join) {
    if (tokens_.accept("ON")) {
      join.on = parseExpression(tokens_);
      return true;
    }
    if (!tokens_.accept("USING")) return false;
    join.using_columns = parseColumnNames(tokens_);
    if (join.using_columns.empty()) tokens_.failExpecting("'('");
    return true;
  }

  TableRef parseTable() {
    TableRef table{.position = tokens_.position()};
    const bool is_lateral = tokens_.at("LATERAL", "(") || tokens_.at("LATERAL", "UNNEST");
    if (is_lateral) tokens_.take();
    if (tokens_.accept("UNNEST", "(")) {
      table.source = parseUnnest();
    } else if (is_lateral) {
      table.source = DerivedTable{.query = parseSubquery(tokens_), .is_lateral = true};
    } else if (tokens_.at("(")) {
      table = parseParenthesised();
    } else {
      table.source = parseNamedTable();
    }
    parseAliases(table);
    return table;
  }

  Unnest parseUnnest() {
    Unnest unnest{.arrays = parseExpressions(tokens_)};
    tokens_.expect(")");
    unnest.with_ordinality = tokens_.accept("WITH", "ORDINALITY");
    return unnest;
  }

  NamedTable parseNamedTable() {
    NamedTable table{.name = parseTableName(tokens_, "a table's name")};
    if (tokens_.at("(")) tokens_.failUnsupported("table functions other than UNNEST");
    addHintsBefore(tokens_.current(), table.hints);
    table.as_of = parseAsOf().suffix();
    if (tokens_.tablesNamed() != nullptr)
      tokens_.tablesNamed()->push_back({table.name, {}, table.as_of});
    return table;
  }

  AsOf parseAsOf() {
    const bool is_time = tokens_.accept("FOR", "TIMESTAMP");
    if (!is_time && !tokens_.accept("FOR", "VERSION")) return {};
    tokens_.expect("AS");
    tokens_.expect("OF");
    if (is_time) tokens_.accept("TIMESTAMP");
    const std::string sign = tokens_.accept("-") ? "-" : "";
    const TokenKind kind = tokens_.current().kind;
    const std::string text = sign + tokens_.current().text();
    AsOf as_of;
    if (is_time) {
      as_of.time_ms = parseTimestamp(text);
    } else if (kind == TokenKind::kString) {
      as_of.reference = text;
    } else {
      as_of.version = parseInteger(text);
    }
    if (as_of.isNewest())
      tokens_.failExpecting(is_time ? "a time" : "a number, or a branch or tag in quotes");
    tokens_.take();
    return as_of;
  }

  TableRef parseParenthesised() {
    const Position position = tokens_.take().position;
    TableRef table{.position = position};
    if (atQuery(tokens_) || tokens_.at("VALUES")) {
      table.source = DerivedTable{.query = std::make_shared<Query>(parseQuery(tokens_))};
    } else {
      tokens_.bounds().query_depth.add(position);
      table = parseList();
      auto* derived = std::get_if<DerivedTable>(&table.source);
      if (derived != nullptr && !table.alias) continueQuery(tokens_, derived->query);
      tokens_.bounds().query_depth.remove();
    }
    tokens_.expect(")");
    return table;
  }

  void parseAliases(TableRef& table) {
    if (atJoin() || tokens_.at("USING", "(") || tokens_.at("MATCH_CONDITION", "(")) return;
    std::optional<std::string> alias = parseAlias(tokens_);
    if (!alias) return;
    table.alias = std::move(alias);
    if (auto* named = std::get_if<NamedTable>(&table.source)) {
      addHintsBefore(tokens_.current(), named->hints);
    }
    if (tokens_.at("(")) table.column_aliases = parseColumnNames(tokens_);
  }

  TokenStream& tokens_;
};

}  // namespace

TableRef parseFrom(TokenStream& tokens) { return FromParser(tokens).parseList(); }

std::string parseTableName(TokenStream& tokens, std::string_view expected) {
  std::string name = tokens.takeName(expected);
  while (tokens.accept(".")) name += "." + tokens.takeName(expected);
  return name;
}

std::vector<std::string> parseColumnNames(TokenStream& tokens) {
  if (!tokens.accept("(")) return {};
  auto names = tokens.takeList([&] { return tokens.takeName("a column's name"); });
  if (!tokens.accept(")")) tokens.failExpecting("',' or ')'");
  return names;
}

}  // namespace gamay::sql

#include "sql/query_parser.h"

#include <array>
#include <utility>

#include "common/value_text.h"
#include "sql/expression_parser.h"
#include "sql/from_parser.h"
#include "sql/group_by_parser.h"
#include "sql/hints.h"
#include "sql/window_parser.h"

namespace gamay::sql {
namespace {

constexpr auto kAfterSetOperator =
    std::to_array<std::string_view>({"SELECT", "(", "ALL", "DISTINCT", "VALUES"});
constexpr auto kConditionStarts =
    std::to_array<std::string_view>({"(", "-", "NOT", "CASE", "TRUE", "FALSE", "NULL"});
constexpr auto kEndingWords =
    std::to_array<std::string_view>({"ORDER", "LIMIT", "OFFSET", "FETCH"});

// MINUS, WINDOW and QUALIFY are not reserved, so what follows tells each from an alias.
bool atMinus(const TokenStream& tokens) {
  return tokens.at("MINUS") && tokens.after(1).atAny(kAfterSetOperator);
}

bool atWindowClause(const TokenStream& tokens) {
  return tokens.at("WINDOW") && tokens.after(2).at("AS");
}

bool atQualify(const TokenStream& tokens) {
  if (!tokens.at("QUALIFY")) return false;
  const TokenStream next = tokens.after(1);
  const TokenKind kind = next.current().kind;
  return (next.atName() && !next.at("OPTION", "(")) || next.atAny(kConditionStarts) ||
         kind == TokenKind::kNumber || kind == TokenKind::kString;
}

bool hasLimit(const Query& query) { return query.limit || query.offset > 0; }

// SELECT * FROM (`inner`)
Query selectAllOf(Query inner) {
  const Position position = inner.position;
  Select select;
  select.items.push_back(
      {.expression = {.kind = NodeKind::kStar, .position = position, .text = "*"}, .source = "*"});
  select.from = {.position = position,
                 .source = DerivedTable{.query = std::make_shared<Query>(std::move(inner))}};
  return {.position = position, .body = std::move(select)};
}

class QueryParser {
 public:
  explicit QueryParser(TokenStream& tokens) : tokens_(tokens) {}

  Query parse() {
    const Token first = tokens_.current();
    tokens_.bounds().query_depth.add(first.position);
    std::vector<CommonTable> with = parseWith();
    Query query = parseRest(parseOperand());
    tokens_.bounds().query_depth.remove();
    if (!with.empty()) {
      if (!query.with.empty()) query = selectAllOf(std::move(query));
      query.position = first.position;
      query.with = std::move(with);
    }
    query.source = tokens_.sourceFrom(first);
    return query;
  }

  Query parseRest(Query first) {
    Query query = parseUnions(std::move(first));
    if (tokens_.atAny(kEndingWords)) {
      const bool sorts = tokens_.at("ORDER");
      if (hasLimit(query) || (sorts && !query.order_by.empty())) {
        query = selectAllOf(std::move(query));
      }
      if (sorts) query.order_by = parseOrderBy(tokens_);
      parseLimitAndOffset(query);
    }
    return query;
  }

 private:
  std::vector<CommonTable> parseWith() {
    if (!tokens_.accept("WITH")) return {};
    if (tokens_.at("RECURSIVE") && tokens_.after(1).atName()) {
      tokens_.failUnsupported("recursive queries (WITH RECURSIVE)");
    }
    return tokens_.takeList([&] { return parseCommonTable(); });
  }

  CommonTable parseCommonTable() {
    CommonTable table{.position = tokens_.position()};
    tokens_.bounds().joins.add(table.position);
    table.name = tokens_.takeName("a name for the query");
    table.column_names = parseColumnNames(tokens_);
    tokens_.expect("AS");
    if (!tokens_.accept("NOT", "MATERIALIZED")) tokens_.accept("MATERIALIZED");
    table.query = parseSubquery(tokens_);
    return table;
  }

  Query parseUnions(Query first) {
    Query left = parseIntersections(std::move(first));
    while (tokens_.at("UNION") || tokens_.at("EXCEPT") || tokens_.at("MINUS")) {
      const auto kind =
          tokens_.at("UNION") ? SetOperation::Kind::kUnion : SetOperation::Kind::kExcept;
      std::vector<Query>& operands = parseSetOperator(kind, left);
      operands.push_back(parseIntersections(parseOperand()));
    }
    return left;
  }

  Query parseIntersections(Query left) {
    while (tokens_.at("INTERSECT")) {
      std::vector<Query>& operands = parseSetOperator(SetOperation::Kind::kIntersect, left);
      operands.push_back(parseOperand());
    }
    return left;
  }

  // Makes `left` a chain of the operator, unless it is one, and gives the chain's operands.
  std::vector<Query>& parseSetOperator(SetOperation::Kind kind, Query& left) {
    const Position position = tokens_.take().position;
    const bool all = !tokens_.accept("DISTINCT") && tokens_.accept("ALL");
    auto* chain = std::get_if<SetOperation>(&left.body);
    const bool lengthens = chain != nullptr && chain->kind == kind && chain->all == all &&
                           left.with.empty() && left.order_by.empty() && !hasLimit(left);
    if (!lengthens || kind != SetOperation::Kind::kUnion) tokens_.bounds().joins.add(position);
    if (lengthens) return chain->operands;
    SetOperation operation{.kind = kind, .all = all};
    operation.operands.push_back(std::move(left));
    left = {.position = position, .body = std::move(operation)};
    return std::get<SetOperation>(left.body).operands;
  }

  Query parseOperand() {
    const Position position = tokens_.position();
    if (tokens_.accept("(")) {
      Query query = parse();
      tokens_.expect(")");
      return query;
    }
    tokens_.bounds().selects.add(position);
    if (tokens_.accept("VALUES")) return {.position = position, .body = parseValues()};
    tokens_.expect("SELECT");
    return {.position = position, .body = parseSelect()};
  }

  Values parseValues() {
    Values values;
    do {
      const Position position = tokens_.position();
      if (tokens_.at("ROW", "(")) tokens_.take();
      Node node = parseExpression(tokens_);
      std::vector<Node>& row = values.rows.emplace_back();
      if (node.kind == NodeKind::kRow) {
        row = std::move(node.args);
      } else {
        row.push_back(std::move(node));
      }
      if (row.size() != values.rows[0].size()) {
        failAt(position, ErrorCode::kSqlValidation,
               "the rows of VALUES must be of one length, but the first has {} and this has {}",
               values.rows[0].size(), row.size());
      }
    } while (tokens_.accept(","));
    return values;
  }

  Select parseSelect() {
    Select select;
    addHintsBefore(tokens_.current(), select.hints);
    select.distinct = tokens_.accept("DISTINCT");
    if (!select.distinct && !tokens_.at("ALL", ",") && !tokens_.at("ALL", "FROM")) {
      tokens_.accept("ALL");
    }
    select.items = tokens_.takeList([&] { return parseSelectItem(); });
    if (tokens_.accept("FROM")) select.from = parseFrom(tokens_);
    if (tokens_.accept("WHERE")) select.where = parseExpression(tokens_);
    if (tokens_.accept("GROUP")) {
      tokens_.expect("BY");
      parseGroupBy(tokens_, select);
    }
    if (tokens_.accept("HAVING")) select.having = parseExpression(tokens_);
    if (tokens_.accept("WINDOW")) {
      select.windows = tokens_.takeList([&] { return parseNamedWindow(); });
    }
    if (tokens_.accept("QUALIFY")) select.qualify = parseExpression(tokens_);
    return select;
  }

  SelectItem parseSelectItem() {
    const Token first = tokens_.current();
    SelectItem item{.expression = parseExpression(tokens_)};
    item.source = tokens_.sourceFrom(first);
    if (item.expression.kind != NodeKind::kStar) item.alias = parseAlias(tokens_);
    return item;
  }

  NamedWindow parseNamedWindow() {
    std::string name = tokens_.takeName("a window's name");
    tokens_.expect("AS");
    return {.name = std::move(name), .window = parseWindow(tokens_)};
  }

  void parseLimitAndOffset(Query& query) {
    const bool offset_first = parseOffset(query);
    if (tokens_.accept("LIMIT")) {
      query.limit = tokens_.accept("ALL") ? kLimitAll : parseRowCount();
      if (offset_first) return;
      if (tokens_.accept(",")) {
        query.offset = *std::exchange(query.limit, parseRowCount());
      } else {
        parseOffset(query);
      }
    } else if (tokens_.accept("FETCH")) {
      if (!tokens_.accept("NEXT")) tokens_.expect("FIRST");
      query.limit = tokens_.current().kind == TokenKind::kNumber ? parseRowCount() : 1;
      if (!tokens_.accept("ROW")) tokens_.expect("ROWS");
      tokens_.expect("ONLY");
    }
  }

  bool parseOffset(Query& query) {
    if (!tokens_.accept("OFFSET")) return false;
    query.offset = parseRowCount();
    if (!tokens_.accept("ROW")) tokens_.accept("ROWS");
    return true;
  }

  uint64_t parseRowCount() {
    const std::optional<int64_t> count = parseInteger(tokens_.current().source);
    if (!count) tokens_.failExpecting("a whole number of rows, from 0 to 2^63 - 1");
    tokens_.take();
    return static_cast<uint64_t>(*count);
  }

  TokenStream& tokens_;
};

}  // namespace

bool atQuery(const TokenStream& tokens) {
  return tokens.at("SELECT") || tokens.at("WITH") || tokens.at("VALUES", "(");
}

Query parseQuery(TokenStream& tokens) { return QueryParser(tokens).parse(); }

std::shared_ptr<const Query> parseSubquery(TokenStream& tokens) {
  tokens.expect("(");
  auto query = std::make_shared<Query>(parseQuery(tokens));
  tokens.expect(")");
  return query;
}

void continueQuery(TokenStream& tokens, std::shared_ptr<const Query>& first) {
  // The parsers make every query mutable, and have not shared this one yet.
  auto& query = const_cast<Query&>(*first);
  const Token start{.source = query.source};
  const char* before = tokens.current().source.data();
  query = QueryParser(tokens).parseRest(std::move(query));
  if (tokens.current().source.data() != before) query.source = tokens.sourceFrom(start);
}

std::optional<std::string> parseAlias(TokenStream& tokens) {
  if (tokens.accept("AS")) {
    if (tokens.current().kind == TokenKind::kString) return tokens.take().text();
    return tokens.takeName("an alias");
  }
  if (!tokens.atName() || tokens.at("OPTION", "(") || atMinus(tokens) || atWindowClause(tokens) ||
      atQualify(tokens)) {
    return std::nullopt;
  }
  return tokens.take().text();
}

}  // namespace gamay::sql

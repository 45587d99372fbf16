// Recursive descent, with one function for each level of precedence, loosest first.
#include "sql/expression_parser.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "common/limits.h"
#include "sql/intervals.h"
#include "sql/keyword_calls.h"
#include "sql/nodes.h"
#include "sql/query_parser.h"
#include "sql/window_parser.h"

namespace gamay::sql {
namespace {

struct Operator {
  std::string_view spelling;
  std::string_view function;
};

constexpr auto kComparisons = std::to_array<Operator>({{"=", "equals"},
                                                       {"<>", "notequals"},
                                                       {"!=", "notequals"},
                                                       {"<", "lessthan"},
                                                       {"<=", "lessthanorequal"},
                                                       {">", "greaterthan"},
                                                       {">=", "greaterthanorequal"}});
constexpr auto kConcatenations = std::to_array<Operator>({{"||", "||"}});
constexpr auto kSums = std::to_array<Operator>({{"+", "plus"}, {"-", "minus"}});
constexpr auto kProducts = std::to_array<Operator>({{"*", "times"}, {"/", "divide"}, {"%", "mod"}});
constexpr auto kTruthTests = std::to_array<Operator>(
    {{"NULL", "isnull"}, {"UNKNOWN", "isnull"}, {"TRUE", "istrue"}, {"FALSE", "isfalse"}});

Node negatedIf(bool negated, Node node) {
  if (!negated) return node;
  const Position position = node.position;
  return makeCall("not", position, std::move(node));
}

class ExpressionParser {
 public:
  explicit ExpressionParser(TokenStream& tokens) : tokens_(tokens) {}

  Node parse() { return nested(&ExpressionParser::parseOr); }

 private:
  using Rule = Node (ExpressionParser::*)();

  // Every cycle in the grammar passes through here, which bounds the parser's own recursion.
  Node nested(Rule rule) {
    Bounds& bounds = tokens_.bounds();
    if (++bounds.expression_depth > kNestingMax) failTooDeep(tokens_.position());
    Node node = (this->*rule)();
    --bounds.expression_depth;
    bounds.tallest_expression = std::max(bounds.tallest_expression, node.height);
    return node;
  }

  // Raises `parent` above the expressions of a query or window that `parse_part` reads into it.
  template <typename ParsePart>
  void parseBeneath(Node& parent, ParsePart parse_part) {
    uint32_t& tallest = tokens_.bounds().tallest_expression;
    const uint32_t outside = std::exchange(tallest, 0);
    parse_part();
    growAbove(parent, std::exchange(tallest, outside));
  }

  const Operator* findOperator(std::span<const Operator> operators) const {
    const auto found = std::ranges::find_if(
        operators, [&](const Operator& candidate) { return tokens_.at(candidate.spelling); });
    return found == operators.end() ? nullptr : &*found;
  }

  Node parseChain(const Operator& connective, Rule operand) {
    Node first = (this->*operand)();
    if (!tokens_.at(connective.spelling)) return first;
    Node chain = makeCall(connective.function, tokens_.position(), std::move(first));
    while (tokens_.accept(connective.spelling)) addArgument(chain, (this->*operand)());
    return chain;
  }

  Node parseLeftToRight(std::span<const Operator> operators, Rule operand) {
    Node left = (this->*operand)();
    while (const Operator* found = findOperator(operators)) {
      const Position position = tokens_.take().position;
      left = applyOperator(found->function, position, std::move(left), (this->*operand)());
    }
    return left;
  }

  Node parseOr() { return parseChain({"OR", "or"}, &ExpressionParser::parseAnd); }
  Node parseAnd() { return parseChain({"AND", "and"}, &ExpressionParser::parseNot); }

  Node parseNot() {
    if (!tokens_.at("NOT")) return parseIs();
    const Position position = tokens_.take().position;
    return makeCall("not", position, nested(&ExpressionParser::parseNot));
  }

  Node parseIs() {
    Node left = parseComparison();
    while (tokens_.at("IS")) {
      const Position position = tokens_.take().position;
      const bool negated = tokens_.accept("NOT");
      if (const Operator* test = findOperator(kTruthTests)) {
        tokens_.take();
        left = makeCall(test->function, position, std::move(left));
      } else {
        if (!tokens_.accept("DISTINCT")) {
          tokens_.failExpecting("NULL, TRUE, FALSE or DISTINCT FROM");
        }
        tokens_.expect("FROM");
        left = makeCall("isdistinctfrom", position, std::move(left), parseComparison());
      }
      left = negatedIf(negated, std::move(left));
    }
    return left;
  }

  Node parseComparison() {
    Node left = parsePredicate();
    while (const Operator* found = findOperator(kComparisons)) {
      left = makeCall(found->function, tokens_.take().position, std::move(left));
      if (atQuantifier()) {
        left.kind = tokens_.at("ALL") ? NodeKind::kAll : NodeKind::kAny;
        tokens_.take();
        parseSubqueryOf(left);
      } else {
        addArgument(left, parsePredicate());
      }
    }
    return left;
  }

  bool atQuantifier() const {
    if (!tokens_.at("ANY", "(") && !tokens_.at("SOME", "(") && !tokens_.at("ALL", "("))
      return false;
    const TokenStream inside = tokens_.after(2);
    return atQuery(inside) || inside.at("(");
  }

  void parseSubqueryOf(Node& node) {
    tokens_.bounds().joins.add(tokens_.position());
    parseBeneath(node, [&] { node.query = parseSubquery(tokens_); });
  }

  Node parsePredicate() {
    Node left = parseConcatenation();
    const Position position = tokens_.position();
    if (tokens_.at("~") || tokens_.at("!~")) return parseMatch(position, std::move(left));
    const bool negated = tokens_.accept("NOT");
    if (tokens_.accept("IN")) return negatedIf(negated, parseIn(position, std::move(left)));
    if (tokens_.accept("BETWEEN")) {
      return negatedIf(negated, parseBetween(position, std::move(left)));
    }
    if (tokens_.at("LIKE") || tokens_.at("ILIKE")) {
      return negatedIf(negated, parseLike(position, std::move(left)));
    }
    if (negated) tokens_.failExpecting("IN, BETWEEN or LIKE");
    return left;
  }

  Node parseIn(Position position, Node left) {
    Node call = makeCall("in", position, std::move(left));
    if (!tokens_.at("(")) tokens_.failExpecting("'('");
    parseList(call);
    if (!limits::in_list.allows(call.args.size() - 1))
      failAt(position, ErrorCode::kSqlSyntax, "the values of IN are {}", limits::in_list.excess());
    if (call.args.size() > 2 || call.args[1].kind != NodeKind::kSubquery) return call;
    call.kind = NodeKind::kAny;
    call.text = "equals";
    call.query = std::move(call.args[1].query);
    call.args.pop_back();
    return call;
  }

  // Adds what stands between parentheses: one query, or expressions.
  void parseList(Node& parent) {
    Node first{.kind = NodeKind::kSubquery, .position = tokens_.take().position};
    if (atQuery(tokens_)) {
      tokens_.bounds().joins.add(first.position);
      parseBeneath(first, [&] { first.query = std::make_shared<Query>(parseQuery(tokens_)); });
      if (!tokens_.at(")")) tokens_.failExpecting("')'");
    } else if (first = parse(); first.kind == NodeKind::kSubquery) {
      parseBeneath(first, [&] { continueQuery(tokens_, first.query); });
    }
    addArgument(parent, std::move(first));
    while (tokens_.accept(",")) addArgument(parent, parse());
    if (!tokens_.accept(")")) tokens_.failExpecting("',' or ')'");
  }

  Node parseBetween(Position position, Node left) {
    const bool symmetric = !tokens_.accept("ASYMMETRIC") && tokens_.accept("SYMMETRIC");
    Node call = makeCall(symmetric ? "betweensymmetric" : "between", position, std::move(left),
                         parseConcatenation());
    tokens_.expect("AND");
    addArgument(call, parseConcatenation());
    return call;
  }

  Node parseLike(Position position, Node left) {
    Node call = makeCall(tokens_.take().source, position, std::move(left));
    addArgument(call, parseConcatenation());
    if (tokens_.accept("ESCAPE")) addArgument(call, parseConcatenation());
    return call;
  }

  // PostgreSQL's ~, ~*, !~ and !~*.
  Node parseMatch(Position position, Node left) {
    const bool negated = tokens_.take().source == "!~";
    const bool ignores_case = tokens_.accept("*");
    Node call = makeCall("regexp_like", position, std::move(left), parseConcatenation());
    if (ignores_case)
      addArgument(call, {.kind = NodeKind::kString, .position = position, .text = "i"});
    return negatedIf(negated, std::move(call));
  }

  Node parseConcatenation() {
    return parseLeftToRight(kConcatenations, &ExpressionParser::parseSum);
  }
  Node parseSum() { return parseLeftToRight(kSums, &ExpressionParser::parseProduct); }
  Node parseProduct() { return parseLeftToRight(kProducts, &ExpressionParser::parseSigned); }

  Node parseSigned() {
    if (tokens_.accept("+")) return nested(&ExpressionParser::parseSigned);
    if (!tokens_.at("-")) return parseSuffixes(parsePrimary());
    const Position position = tokens_.take().position;
    if (tokens_.current().kind != TokenKind::kNumber) {
      return applyMinusSign(position, nested(&ExpressionParser::parseSigned));
    }
    // The sign is part of the number, since the lowest LONG has no positive counterpart.
    Node number = takeLeaf(NodeKind::kNumber);
    number.position = position;
    number.text.insert(0, "-");
    return parseSuffixes(std::move(number));
  }

  Node parseSuffixes(Node operand) {
    while (tokens_.at("::")) operand = parseCastType(tokens_.take().position, std::move(operand));
    if (tokens_.at("[")) tokens_.failUnsupported("array subscripts");
    return operand;
  }

  Node takeLeaf(NodeKind kind) {
    const Token token = tokens_.take();
    return {.kind = kind, .position = token.position, .text = token.text(), .token = token.source};
  }

  Node parsePrimary() {
    switch (tokens_.current().kind) {
      case TokenKind::kNumber:
        return takeLeaf(NodeKind::kNumber);
      case TokenKind::kString:
      case TokenKind::kUnicodeString:
        return takeLeaf(NodeKind::kString);
      case TokenKind::kBytes:
        return takeLeaf(NodeKind::kBytes);
      case TokenKind::kWord:
        return parseWord();
      case TokenKind::kQuotedName:
        return parseNameOrCall();
      default:
        break;
    }
    if (tokens_.at("*")) return takeLeaf(NodeKind::kStar);
    if (!tokens_.at("(")) tokens_.failExpecting("an expression");
    Node row{.kind = NodeKind::kRow, .position = tokens_.position()};
    parseList(row);
    return row.args.size() == 1 ? std::move(row.args[0]) : std::move(row);
  }

  Node parseWord() {
    if (tokens_.at("NULL")) return takeLeaf(NodeKind::kNull);
    if (tokens_.at("TRUE") || tokens_.at("FALSE")) {
      const char* text = tokens_.at("TRUE") ? "true" : "false";
      return {.kind = NodeKind::kBoolean, .position = tokens_.take().position, .text = text};
    }
    if (tokens_.at("CASE")) return parseCase();
    if (tokens_.at("CAST", "(")) return parseCast();
    if (tokens_.at("ARRAY", "[")) return parseArray();
    if (tokens_.at("EXISTS", "(")) {
      Node exists = takeLeaf(NodeKind::kExists);
      parseSubqueryOf(exists);
      return exists;
    }
    if (tokens_.at("SELECT")) {
      failAt(tokens_.position(), ErrorCode::kSqlSyntax, "a subquery needs its own parentheses");
    }
    if (atInterval(tokens_)) return parseInterval(tokens_);
    if (tokens_.following().kind == TokenKind::kString) {
      if (tokens_.at("DATE") || tokens_.at("TIMESTAMP")) {
        Node cast = takeLeaf(NodeKind::kCast);
        addArgument(cast, takeLeaf(NodeKind::kString));
        return cast;
      }
    }
    return parseNameOrCall();
  }

  Node parseNameOrCall() {
    Node node{.kind = NodeKind::kName, .position = tokens_.position()};
    node.text = tokens_.takeName("an expression");
    if (tokens_.accept("(")) return parseCall(std::move(node));
    while (tokens_.accept(".")) {
      node.qualifier += (node.qualifier.empty() ? "" : ".") + node.text;
      if (tokens_.accept("*")) {
        node.kind = NodeKind::kStar;
        node.text = "*";
        break;
      }
      node.text = tokens_.takeName("a column's name");
    }
    return node;
  }

  Node parseCall(Node call) {
    call.kind = NodeKind::kCall;
    if (!tokens_.accept(")") && !parseKeywordCall(call)) {
      call.distinct = tokens_.accept("DISTINCT");
      if (!call.distinct && !tokens_.at("ALL", ")") && !tokens_.at("ALL", ",")) {
        tokens_.accept("ALL");
      }
      parseArguments(call);
    }
    if (tokens_.at("WITHIN", "GROUP")) tokens_.failUnsupported("WITHIN GROUP clauses");
    if (tokens_.accept("FILTER", "(")) {
      tokens_.expect("WHERE");
      call.filter = std::make_unique<Node>(parse());
      growAbove(call, call.filter->height);
      tokens_.expect(")");
    }
    call.ignores_nulls = tokens_.accept("IGNORE", "NULLS");
    if (call.ignores_nulls || tokens_.accept("RESPECT", "NULLS") || tokens_.at("OVER")) {
      tokens_.expect("OVER");
      parseBeneath(call, [&] { call.over = std::make_shared<Window>(parseWindow(tokens_)); });
    }
    return call;
  }

  // False, with nothing taken, unless keywords may stand among the function's arguments.
  bool parseKeywordCall(Node& call) {
    const auto parse_argument = [this](bool takes_predicates) {
      return takes_predicates ? parse() : nested(&ExpressionParser::parseConcatenation);
    };
    for (Node& argument : parseKeywordArguments(tokens_, call.text, parse_argument)) {
      addArgument(call, std::move(argument));
    }
    if (call.args.empty()) return false;
    if (tokens_.accept(",")) {
      parseArguments(call);
    } else {
      tokens_.expect(")");
    }
    return true;
  }

  Node parseArray() {
    Node call = makeCall("arrayvalueconstructor", tokens_.take().position);
    tokens_.take();
    addArgument(call, parse());
    while (tokens_.accept(",")) addArgument(call, parse());
    tokens_.expect("]");
    return call;
  }

  // Up to and including the closing parenthesis.
  void parseArguments(Node& call) {
    addArgument(call, parse());
    while (tokens_.accept(",")) addArgument(call, parse());
    if (!tokens_.accept(")")) tokens_.failExpecting("',' or ')'");
  }

  // case(when, then, ..., else), or casevalue(operand, when, then, ..., else).
  Node parseCase() {
    Node call = makeCall("case", tokens_.take().position);
    if (!tokens_.at("WHEN")) {
      call.text = "casevalue";
      addArgument(call, parse());
      if (!tokens_.at("WHEN")) tokens_.failExpecting("WHEN");
    }
    while (tokens_.accept("WHEN")) {
      addArgument(call, parse());
      tokens_.expect("THEN");
      addArgument(call, parse());
    }
    addArgument(call, tokens_.accept("ELSE") ? parse() : Node{.position = tokens_.position()});
    tokens_.expect("END");
    return call;
  }

  Node parseCast() {
    const Position position = tokens_.take().position;
    tokens_.take();
    Node operand = parse();
    tokens_.expect("AS");
    Node cast = parseCastType(position, std::move(operand));
    tokens_.expect(")");
    return cast;
  }

  Node parseCastType(Position position, Node operand) {
    Node cast{.kind = NodeKind::kCast, .position = position};
    const bool two_words = tokens_.at("DOUBLE", "PRECISION") || tokens_.at("CHARACTER", "VARYING");
    cast.text = tokens_.takeName("a type");
    if (two_words) tokens_.take();
    addArgument(cast, std::move(operand));
    if (tokens_.accept("(")) parseArguments(cast);
    return cast;
  }

  TokenStream& tokens_;
};

}  // namespace

Node parseExpression(TokenStream& tokens) { return ExpressionParser(tokens).parse(); }

std::vector<Node> parseExpressions(TokenStream& tokens) {
  return tokens.takeList([&] { return parseExpression(tokens); });
}

}  // namespace gamay::sql

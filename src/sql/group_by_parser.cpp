#include "sql/group_by_parser.h"

#include <span>

#include "sql/expression_parser.h"

namespace gamay::sql {
namespace {

using Set = std::vector<uint32_t>;
using Sets = std::vector<Set>;

// With kGroupingSetsMax, it bounds the memory of the sets.
constexpr size_t kSetKeysMax = 256;

class GroupByParser {
 public:
  GroupByParser(TokenStream& tokens, std::vector<Node>& keys) : tokens_(tokens), keys_(keys) {}

  Sets parse() {
    Sets sets = parseElement();
    while (tokens_.accept(",")) multiply(sets, parseElement());
    return is_plain_ ? Sets() : sets;
  }

 private:
  Sets parseElement() {
    const bool is_rollup = tokens_.accept("ROLLUP", "(");
    if (is_rollup || tokens_.accept("CUBE", "(")) {
      is_plain_ = false;
      const Sets units = tokens_.takeList([&] { return parseKeys(); });
      tokens_.expect(")");
      return is_rollup ? rollUp(units) : cube(units);
    }
    if (!tokens_.accept("GROUPING", "SETS")) return {parseKeys()};
    is_plain_ = false;
    tokens_.bounds().query_depth.add(tokens_.position());
    tokens_.expect("(");
    Sets sets;
    do {
      for (Set& set : parseElement()) add(std::move(set), sets);
    } while (tokens_.accept(","));
    tokens_.expect(")");
    tokens_.bounds().query_depth.remove();
    return sets;
  }

  // An expression, or a list of them in parentheses.
  Set parseKeys() {
    if (tokens_.accept("(", ")")) {
      is_plain_ = false;
      return {};
    }
    Node node = parseExpression(tokens_);
    Set set;
    for (Node& key : node.kind == NodeKind::kRow ? std::span(node.args) : std::span(&node, 1)) {
      set.push_back(static_cast<uint32_t>(keys_.size()));
      keys_.push_back(std::move(key));
    }
    return set;
  }

  Sets rollUp(const Sets& units) const {
    Sets sets(1);
    for (const Set& unit : units) add(joined(sets.back(), unit), sets);
    return {sets.rbegin(), sets.rend()};
  }

  Sets cube(const Sets& units) const {
    Sets sets(1);
    for (const Set& unit : units) multiply(sets, {unit, {}});
    return sets;
  }

  void multiply(Sets& sets, const Sets& factors) const {
    if (is_plain_) {
      sets[0].insert(sets[0].end(), factors[0].begin(), factors[0].end());
      return;
    }
    Sets product;
    for (const Set& set : sets) {
      for (const Set& factor : factors) add(joined(set, factor), product);
    }
    sets = std::move(product);
  }

  static Set joined(Set first, const Set& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  void add(Set set, Sets& sets) const {
    if (sets.size() == kGroupingSetsMax || set.size() > kSetKeysMax) {
      failAt(tokens_.position(), ErrorCode::kSqlSyntax,
             "GROUP BY can make at most {} grouping sets, each of at most {} expressions",
             kGroupingSetsMax, kSetKeysMax);
    }
    sets.push_back(std::move(set));
  }

  TokenStream& tokens_;
  std::vector<Node>& keys_;
  bool is_plain_ = true;  // So far.
};

}  // namespace

void parseGroupBy(TokenStream& tokens, Select& select) {
  select.grouping_sets = GroupByParser(tokens, select.group_by).parse();
}

}  // namespace gamay::sql

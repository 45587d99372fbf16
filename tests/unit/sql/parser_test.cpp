#include "sql/parser.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <random>

#include "common/limits.h"
#include "sql/lake_command.h"

namespace gamay::sql {
namespace {

using ::testing::HasSubstr;

std::string show(const Node& node);
std::string show(const Query& query);

template <typename Items, typename Show>
std::string listOf(const Items& items, Show show_item) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : " ") + show_item(item);
  return text;
}

std::string show(const std::vector<Node>& nodes) {
  return listOf(nodes, [](const Node& node) { return show(node); });
}

std::string show(const std::vector<std::string>& names) {
  return names.empty() ? "" : "(" + listOf(names, std::identity()) + ")";
}

std::string show(const std::vector<OrderItem>& order) {
  if (order.empty()) return "";
  return " order " + listOf(order, [](const OrderItem& item) { return show(item.expression); });
}

std::string show(const FrameBound& bound) {
  return std::array{"first", "-", "here", "+", "last"}.at(static_cast<size_t>(bound.kind)) +
         (bound.offset ? show(*bound.offset) : "");
}

std::string show(const Window& window) {
  std::string text = window.base.value_or("");
  if (!window.partition_by.empty()) text += " by " + show(window.partition_by);
  text += show(window.order_by);
  if (const auto& frame = window.frame) {
    text +=
        (frame->counts_rows ? " rows " : " range ") + show(frame->start) + " " + show(frame->end);
    text += std::array{"", " -row", " -group", " -ties"}.at(static_cast<size_t>(frame->exclusion));
  }
  return "[" + text + "]";
}

std::string show(const Node& node) {
  switch (node.kind) {
    case NodeKind::kNull:
      return "null";
    case NodeKind::kString:
      return "'" + node.text + "'";
    case NodeKind::kRow:
      return "<" + show(node.args) + ">";
    case NodeKind::kInterval:
      return show(node.args) + ":" + node.text;
    case NodeKind::kSubquery:
      return show(*node.query);
    case NodeKind::kExists:
      return "exists" + show(*node.query);
    case NodeKind::kAny:
    case NodeKind::kAll:
      return "(" + node.text + " " + show(node.args) +
             (node.kind == NodeKind::kAny ? " any" : " all") + show(*node.query) + ")";
    case NodeKind::kCall:
    case NodeKind::kCast:
      return "(" + node.text + (node.distinct ? " distinct" : "") + (node.args.empty() ? "" : " ") +
             show(node.args) + (node.filter ? " filter " + show(*node.filter) : "") + ")" +
             (node.ignores_nulls ? "!" : "") + (node.over ? show(*node.over) : "");
    default:
      return node.qualifier.empty() ? node.text : node.qualifier + ":" + node.text;
  }
}

std::string show(const TableRef& table) {
  std::string text;
  if (const auto* named = std::get_if<NamedTable>(&table.source)) {
    text = named->name + named->as_of;
  } else if (const auto* derived = std::get_if<DerivedTable>(&table.source)) {
    text = (derived->is_lateral ? "lateral" : "") + show(*derived->query);
  } else if (const auto* unnest = std::get_if<Unnest>(&table.source)) {
    text = "unnest(" + show(unnest->arrays) + (unnest->with_ordinality ? " #)" : ")");
  } else {
    const Join& join = std::get<Join>(table.source);
    constexpr std::array kKinds = {"cross", "inner", "left", "right", "full", "semi", "anti"};
    text = "(" + show(join.sides[0]) + (join.is_natural ? " natural " : " ") +
           kKinds.at(static_cast<size_t>(join.kind)) + " " + show(join.sides[1]) +
           (join.match_condition ? " asof " + show(*join.match_condition) : "") +
           (join.on ? " on " + show(*join.on) : "") + show(join.using_columns) + ")";
  }
  return text + (table.alias ? "=" + *table.alias : "") + show(table.column_aliases);
}

std::string show(const Select& select) {
  std::string text = listOf(select.items, [](const SelectItem& item) {
    return show(item.expression) + (item.alias ? "=" + *item.alias : "");
  });
  if (select.from) text += " from " + show(*select.from);
  for (const NamedWindow& named : select.windows) text += " " + named.name + show(named.window);
  return text + (select.qualify ? " qualify " + show(*select.qualify) : "");
}

std::string show(const Query& query) {
  std::string text;
  for (const CommonTable& table : query.with) {
    text += table.name + show(table.column_names) + "=" + show(*table.query) + " ";
  }
  if (const auto* select = std::get_if<Select>(&query.body)) {
    text += show(*select);
  } else if (const auto* set = std::get_if<SetOperation>(&query.body)) {
    text += std::array{"union", "intersect", "except"}.at(static_cast<size_t>(set->kind));
    text += set->all ? "all" : "";
    for (const Query& operand : set->operands) text += show(operand);
  } else {
    text += "values";
    for (const auto& row : std::get<Values>(query.body).rows) text += "<" + show(row) + ">";
  }
  text += show(query.order_by) + (query.limit ? " limit " + std::to_string(*query.limit) : "");
  return "{" + text + "}";
}

std::string show(const std::vector<ConfigSetting>& settings) {
  return listOf(settings, [](const ConfigSetting& setting) {
    return fmt::format("{}={}", fmt::join(setting.path, "."), setting.value);
  });
}

// Its kind, and then those of its parts that it has.
std::string lakeCommandOf(std::string_view text) {
  const auto command = parseStatement(text).lake_command;
  if (!command) return "";
  constexpr std::array kKinds = {"table",  "catalog", "-catalog", "catalogs", "index",
                                 "-index", "indexes", "insert",   "copy"};
  std::vector<std::string> parts = {kKinds.at(static_cast<size_t>(command->kind)),
                                    command->replaces ? "replace" : "",
                                    command->is_optional ? "if" : "",
                                    command->index,
                                    command->name + show(command->columns),
                                    command->index_kind,
                                    command->query,
                                    command->target,
                                    show(command->settings)};
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, "|"));
}

Select selectOf(std::string_view text) {
  return std::get<Select>(std::move(parseStatement(text).query.body));
}

std::string treeOf(const std::string& expression) {
  return show(selectOf("SELECT " + expression).items[0].expression);
}

std::string tablesOf(const std::string& from) {
  return show(*selectOf("SELECT * FROM " + from).from);
}

std::string queryOf(std::string_view text) { return show(parseStatement(text).query); }

std::string setsOf(const std::string& clause) {
  const Select select = selectOf("SELECT 1 GROUP BY " + clause);
  return listOf(select.grouping_sets, [&](const std::vector<uint32_t>& set) {
    return "(" + listOf(set, [&](uint32_t key) { return show(select.group_by[key]); }) + ")";
  });
}

Status statusOf(const std::string& text) {
  return catchFailure([&] { parseStatement(text); });
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Parser, OperatorsBindByPrecedence) {
  EXPECT_EQ(treeOf("a - b - c * -d % 2"), "(minus (minus a b) (mod (times c (negate d)) 2))");
  EXPECT_EQ(treeOf("a OR NOT b = 1 AND c OR d"), "(or a (and (not (equals b 1)) c) d)");
  EXPECT_EQ(treeOf("a || b + 1 < c IS NOT NULL"), "(not (isnull (lessthan (|| a (plus b 1)) c)))");
  EXPECT_EQ(treeOf("a NOT BETWEEN 1 AND 2 AND b"), "(and (not (between a 1 2)) b)");
  EXPECT_EQ(treeOf("(a + b) * c::long"), "(times (plus a b) (long c))");
}

TEST(Parser, ReadsPredicatesAndCalls) {
  EXPECT_EQ(treeOf("a not in (1, b)"), "(not (in a 1 b))");
  EXPECT_EQ(treeOf("a LIKE 'x' ESCAPE '!'"), "(LIKE a 'x' '!')");
  EXPECT_EQ(treeOf("a IS NOT DISTINCT FROM b"), "(not (isdistinctfrom a b))");
  EXPECT_EQ(treeOf("CASE WHEN a THEN 1 END"), "(case a 1 null)");
  EXPECT_EQ(treeOf("CASE a WHEN 1 THEN 2 ELSE 3 END"), "(casevalue a 1 2 3)");
  EXPECT_EQ(treeOf("count(DISTINCT t.a) FILTER (WHERE b)"), "(count distinct t:a filter b)");
  EXPECT_EQ(treeOf("CAST(a AS DECIMAL(9, 2))"), "(DECIMAL a 9 2)");
  EXPECT_EQ(treeOf("CAST(a AS DOUBLE PRECISION)"), "(DOUBLE a)");
}

TEST(Parser, ReadsLiteralsAndNames) {
  EXPECT_EQ(treeOf("f(-9223372036854775808, .5, 4., 1.5e-3)"),
            "(f -9223372036854775808 .5 4. 1.5e-3)");
  EXPECT_EQ(treeOf("f('it''s', x'0aFF', U&'d\\0061\\+01F347\\\\')"), "(f 'it's' 0aFF 'da🍇\\')");
  EXPECT_EQ(treeOf("DATE '2024-01-02' < date"), "(lessthan (DATE '2024-01-02') date)");
  EXPECT_EQ(treeOf(R"(f("from", "a""b", "a.b", année, $docId))"), "(f from a\"b a.b année $docId)");
  EXPECT_EQ(treeOf("a /* one\n */ + -- two\n '--'"), "(plus a '--')");
}

TEST(Parser, ReadsEveryClause) {
  const std::string text =
      "SET a = 1; SET b='x;y'; SELECT DISTINCT x + 1 AS p, y q, u.* FROM db.t u WHERE x "
      "GROUP BY 1, y HAVING y ORDER BY p DESC NULLS LAST, y LIMIT 5, 7 OPTION(c=a-1, d=true); "
      "SET e=-2";
  const Statement statement = parseStatement(text);
  const Query& query = statement.query;
  const auto& select = std::get<Select>(query.body);
  EXPECT_TRUE(select.distinct && select.where && select.having);
  EXPECT_EQ(select.items[0].source, "x + 1");
  EXPECT_EQ(select.items[1].alias, "q");
  EXPECT_EQ(show(select.items[2].expression), "u:*");
  EXPECT_EQ(show(*select.from), "db.t=u");
  EXPECT_EQ(select.group_by.size(), 2);
  EXPECT_TRUE(query.order_by[0].descending);
  EXPECT_EQ(query.order_by[0].nulls_first, false);
  EXPECT_EQ(query.order_by[1].nulls_first, std::nullopt);
  EXPECT_EQ(query.offset, 5);
  EXPECT_EQ(query.limit, 7);
  ASSERT_EQ(statement.set_statements.size(), 3);
  EXPECT_EQ(statement.set_statements[1].value, "x;y");
  EXPECT_EQ(statement.set_statements[2].value, "-2");
  ASSERT_EQ(statement.option_clauses.size(), 2);
  EXPECT_EQ(statement.option_clauses[0].value, "a-1");
}

TEST(Parser, ReadsEveryFormOfLimit) {
  for (const std::string clause : {"LIMIT 3 OFFSET 2", "OFFSET 2 LIMIT 3", "LIMIT 2, 3",
                                   "OFFSET 2 ROWS FETCH NEXT 3 ROWS ONLY"}) {
    const Query query = parseStatement("SELECT a FROM t " + clause).query;
    EXPECT_EQ(query.limit, 3) << clause;
    EXPECT_EQ(query.offset, 2) << clause;
  }
}

TEST(Parser, ReadsJoins) {
  EXPECT_EQ(tablesOf("a x, b JOIN c ON p LEFT OUTER JOIN d AS y USING (k, l), e"),
            "((a=x cross ((b inner c on p) left d=y(k l))) cross e)");
  EXPECT_EQ(tablesOf("a NATURAL FULL JOIN b CROSS JOIN c RIGHT JOIN d USING (k)"),
            "(((a natural full b) cross c) right d(k))");
  EXPECT_EQ(tablesOf("a SEMI JOIN b ON p LEFT ANTI JOIN c ON q"), "((a semi b on p) anti c on q)");
  EXPECT_EQ(tablesOf("a LEFT ASOF JOIN b MATCH_CONDITION (t >= u) ON p"),
            "(a left b asof (greaterthanorequal t u) on p)");
  EXPECT_EQ(tablesOf("a JOIN b JOIN c ON p ON q"), "(a inner (b inner c on p) on q)");
  EXPECT_EQ(tablesOf("((a) JOIN (b CROSS JOIN c) ON p) j"), "(a inner (b cross c) on p)=j");
  EXPECT_EQ(tablesOf("a, LATERAL (SELECT x) l, UNNEST(m, n) WITH ORDINALITY AS u (v, w, i)"),
            "((a cross lateral{x}=l) cross unnest(m n #)=u(v w i))");
  EXPECT_EQ(tablesOf("(VALUES (1, 'a'), ROW(2, 'b')) v (n, s)"), "{values<1 'a'><2 'b'>}=v(n s)");
}

TEST(Parser, IntersectBindsTighterThanTheOtherSetOperators) {
  EXPECT_EQ(queryOf("SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 MINUS SELECT 4"),
            "{except{union{1}{intersect{2}{3}}}{4}}");
  EXPECT_EQ(queryOf("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3 UNION DISTINCT VALUES 4"),
            "{union{unionall{1}{2}{3}}{values<4>}}");
  EXPECT_EQ(queryOf("SELECT 1 EXCEPT (SELECT 2 EXCEPT SELECT 3)"), "{except{1}{except{2}{3}}}");
  EXPECT_EQ(queryOf("(SELECT 1 UNION SELECT 2 LIMIT 1) UNION SELECT 3 ORDER BY a"),
            "{union{union{1}{2} limit 1}{3} order a}");
}

TEST(Parser, KeepsTheClausesInsideParenthesesApartFromThoseOutside) {
  EXPECT_EQ(queryOf("((SELECT a ORDER BY b)) LIMIT 2"), "{a order b limit 2}");
  EXPECT_EQ(queryOf("(SELECT a LIMIT 3) ORDER BY a"), "{* from {a limit 3} order a}");
  EXPECT_EQ(queryOf("WITH p (x) AS (SELECT 1), q AS (SELECT 2) (WITH p AS (SELECT 3) SELECT 4)"),
            "{p(x)={1} q={2} * from {p={3} 4}}");
}

TEST(Parser, TellsQueriesInParenthesesFromValuesAndTables) {
  EXPECT_EQ(treeOf("((SELECT 1) + 2)"), "(plus {1} 2)");
  EXPECT_EQ(treeOf("(((SELECT 1)) UNION (SELECT 2) LIMIT 1)"), "{union{1}{2} limit 1}");
  EXPECT_EQ(treeOf("a IN ((SELECT 1) UNION SELECT 2)"), "(equals a any{union{1}{2}})");
  EXPECT_EQ(treeOf("a IN ((SELECT 1), 2)"), "(in a {1} 2)");
  EXPECT_EQ(tablesOf("((SELECT 1) UNION (SELECT 2)) u"), "{union{1}{2}}=u");
  EXPECT_EQ(tablesOf("((SELECT 1) u JOIN b ON p)"), "({1}=u inner b on p)");
}

TEST(Parser, ReadsSubqueriesInPredicates) {
  EXPECT_EQ(treeOf("NOT EXISTS (SELECT 1)"), "(not exists{1})");
  EXPECT_EQ(treeOf("(a, b) NOT IN (SELECT c, d)"), "(not (equals <a b> any{c d}))");
  EXPECT_EQ(treeOf("(a, b) IN ((1, 2), (3, 4))"), "(in <a b> <1 2> <3 4>)");
  EXPECT_EQ(treeOf("a < SOME (SELECT b) OR a <> ALL (VALUES (1))"),
            "(or (lessthan a any{b}) (notequals a all{values<1>}))");
}

TEST(Parser, ReadsWindows) {
  EXPECT_EQ(treeOf("rank() OVER ()"), "(rank)[]");
  EXPECT_EQ(treeOf("lag(a) IGNORE NULLS OVER (w ORDER BY b ROWS 2 PRECEDING)"),
            "(lag a)![w order b rows -2 here]");
  EXPECT_EQ(treeOf("sum(a) FILTER (WHERE f) OVER (PARTITION BY b, c ORDER BY t RANGE BETWEEN "
                   "INTERVAL '1' DAY PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE TIES)"),
            "(sum a filter f)[ by b c order t range -1:DAY last -ties]");
  EXPECT_EQ(queryOf("SELECT rank() OVER w r FROM t WINDOW w AS (ORDER BY a) QUALIFY r"),
            "{(rank)[w]=r from t w[ order a] qualify r}");
  EXPECT_EQ(queryOf("SELECT a FROM t QUALIFY NOT b"), "{a from t qualify (not b)}");
}

TEST(Parser, MultipliesOutGroupingSets) {
  EXPECT_EQ(setsOf("a, (b, c)"), "");
  EXPECT_EQ(setsOf("()"), "()");
  EXPECT_EQ(setsOf("a, ROLLUP (b, (c, d))"), "(a b c d) (a b) (a)");
  EXPECT_EQ(setsOf("CUBE (a, b), c"), "(a b c) (a c) (b c) (c)");
  EXPECT_EQ(setsOf("GROUPING SETS ((a, b), (a) + 1, (), ROLLUP (c))"),
            "(a b) ((plus a 1)) () (c) ()");
}

TEST(Parser, ReadsIntervals) {
  EXPECT_EQ(treeOf("INTERVAL '90' DAY (3)"), "90:DAY");
  EXPECT_EQ(treeOf("INTERVAL 2 weeks"), "14:DAY");
  EXPECT_EQ(treeOf("INTERVAL '-1-2' YEAR TO MONTH"), "-14:MONTH");
  EXPECT_EQ(treeOf("INTERVAL '1 00:01:02.5' DAY TO SECOND"), "86462500:MILLISECOND");
  EXPECT_EQ(treeOf("INTERVAL '1 day -1 hour'"), "82800000:MILLISECOND");
  EXPECT_EQ(treeOf("INTERVAL '1' QUARTER + t"), "(plusinterval t 3 'MONTH')");
  EXPECT_EQ(treeOf("t - n * INTERVAL '1' DAY"),
            "(plusinterval t (negate (times (LONG 1) n)) 'DAY')");
  EXPECT_EQ(treeOf("t + INTERVAL (n) HOUR"),
            "(plusinterval t (times (LONG 3600000) n) 'MILLISECOND')");
  EXPECT_EQ(treeOf("t - INTERVAL '1 year 2 days'"),
            "(plusinterval (plusinterval t (negate 12) 'MONTH') (negate 2) 'DAY')");
}

TEST(Parser, ReadsHintsAndPassesOverOtherComments) {
  const Select select = selectOf(
      "SELECT /*+ joinOptions(join_strategy='lookup', n=2), bare */ a "
      "FROM t /*+ tableOptions(is_replicated='true') */ AS u");
  ASSERT_EQ(select.hints.size(), 2);
  EXPECT_EQ(select.hints[0].name, "joinOptions");
  EXPECT_EQ(select.hints[0].options.at(0).key, "join_strategy");
  EXPECT_EQ(select.hints[0].options.at(0).value, "lookup");
  EXPECT_EQ(std::get<NamedTable>(select.from->source).hints.at(0).name, "tableOptions");
  EXPECT_TRUE(selectOf("SELECT /*+ it's no hint */ /*+*/ a /*+ x */, b").hints.empty());
  EXPECT_TRUE(selectOf("SELECT /*+ it's no hint */ a").hints.empty());
}

TEST(Parser, ReadsViewCommands) {
  const Statement create = parseStatement("CREATE OR REPLACE VIEW v (x) AS SELECT a FROM t; ");
  EXPECT_EQ(create.view_command->kind, ViewCommand::Kind::kCreateOrReplace);
  EXPECT_EQ(create.view_command->name + show(create.view_command->column_names), "v(x)");
  EXPECT_EQ(create.query.source, "SELECT a FROM t");
  EXPECT_EQ(kindOfStatement("SET a = 1; /* c */ drop VIEW v"), StatementKind::kChange);
  EXPECT_EQ(kindOfStatement("describe t"), StatementKind::kDescription);
  EXPECT_EQ(kindOfStatement("SELECT create"), StatementKind::kQuery);
  EXPECT_EQ(kindOfStatement("'"), StatementKind::kQuery);
  EXPECT_EQ(parseStatement("DROP VIEW IF EXISTS v").view_command->kind,
            ViewCommand::Kind::kDropIfPresent);
  EXPECT_EQ(parseStatement("DROP VIEW if").view_command->name, "if");
}

TEST(Parser, ReadsLakeCommands) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"CREATE EXTERNAL TABLE IF NOT EXISTS db.t USING iceberg LOCATION '/a' WITH (s3.region = "
       "'r')",
       "table|if|db.t|using=iceberg uri=/a s3.region=r"},
      {"create or replace catalog c using hive uri 'u';", "catalog|replace|c|using=hive uri=u"},
      {"DROP CATALOG IF EXISTS c", "-catalog|if|c"},
      {"SHOW CATALOGS", "catalogs"},
      {"CREATE INDEX IF NOT EXISTS i ON c.n.t (s.a) USING RANGE", "index|if|i|c.n.t(s.a)|RANGE"},
      {"DROP INDEX i ON t", "-index|i|t"},
      {"SHOW INDEXES FROM t", "indexes|t"},
      {"SHOW INDEXES ON t", "indexes|t"},
      {"INSERT INTO t (a, b) VALUES (1, 2); SET c = 1", "insert|t(a b)|VALUES (1, 2)"},
      {"INSERT INTO t (SELECT a FROM u)", "insert|t|(SELECT a FROM u)"},
      {"INSERT INTO t (VALUES (1))", "insert|t|(VALUES (1))"},
      {"COPY (SELECT (1)) TO '/out' WITH (n = 2)", "copy|SELECT (1)|/out|n=2"},
      {"CREATE OR REPLACE VIEW catalog AS SELECT 1", ""},
  };
  for (const auto& [text, parts] : cases) {
    EXPECT_EQ(catchFailure([&] { EXPECT_EQ(lakeCommandOf(text), parts); }).message(), "") << text;
    EXPECT_EQ(kindOfStatement(text),
              text.starts_with("SHOW") ? StatementKind::kDescription : StatementKind::kChange);
  }
  EXPECT_EQ(parseStatement("REFRESH TABLE t").table_command->kind, TableCommand::Kind::kRefresh);
  EXPECT_THAT(statusOf("CREATE CATALOG c USING hive URI \"me:secret\"").message(),
              testing::EndsWith("column 33: expected a path or a URI in single quotes"));
}

TEST(Parser, ReadsWhichSnapshotOfATableIsMeant) {
  EXPECT_EQ(tablesOf("c.n.t FOR VERSION AS OF -12 x"), "c.n.t@version=-12=x");
  EXPECT_EQ(tablesOf("t FOR VERSION AS OF '12'"), "t@reference=3132");
  EXPECT_EQ(tablesOf("t FOR TIMESTAMP AS OF TIMESTAMP '1970-01-02 00:00:01'"), "t@time=86401000");
  EXPECT_EQ(tablesOf("t FOR TIMESTAMP AS OF '1970-01-02' JOIN t ON p"),
            "(t@time=86400000 inner t on p)");
  const Statement statement = parseStatement(
      "WITH w AS (SELECT 1 FROM a) SELECT (SELECT 1 FROM b FOR VERSION AS OF 3) FROM ((c))");
  EXPECT_EQ(listOf(statement.tables_named,
                   [](const NamedTable& table) { return table.name + table.as_of; }),
            "a b@version=3 c");
}

TEST(Parser, ReadsClusterBy) {
  const auto command =
      parseStatement("CREATE TABLE t (a INT, b INT) CLUSTER BY range (b, a) WITH (c = 1)")
          .table_command;
  EXPECT_EQ(show(command->cluster_columns), "(b a)");
  EXPECT_EQ(show(command->settings), "clustering.layout=RANGE c=1");
}

TEST(Parser, UnreservedKeywordsAreStillNames) {
  for (const char* word :
       {"window",  "qualify",         "semi",      "anti",      "using", "lateral", "unnest",
        "values",  "interval",        "exists",    "any",       "rows",  "rollup",  "grouping",
        "view",    "match_condition", "recursive", "partition", "over",  "catalog", "copy",
        "cluster", "external",        "index",     "version"}) {
    EXPECT_EQ(queryOf(fmt::format("SELECT ({0}), a = {0}, b {0} FROM {0} {0} WHERE {0} IN ({0}) "
                                  "GROUP BY {0} ORDER BY {0}",
                                  word)),
              fmt::format("{{{0} (equals a {0}) b={0} from {0}={0} order {0}}}", word));
    EXPECT_EQ(queryOf(fmt::format("SELECT a FROM t {} OPTION(b=1)", word)),
              fmt::format("{{a from t={}}}", word));
  }
  EXPECT_EQ(queryOf("SELECT 1 minus, interval - 1 day"), "{1=minus (minus interval 1)=day}");
}

TEST(Parser, SyntaxErrorsGiveThePosition) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "line 1, column 1: expected SELECT, but found the end of the query"},
      {"SELECT 'é',\n  FROM t", "line 2, column 3: expected an expression"},
      {"SELECT 'é', 'open", "line 1, column 13: this string has no closing '"},
      {"SELECT 1 /* open", "line 1, column 10: this comment has no closing */"},
      {"SELECT f(a b)", "line 1, column 12: expected ',' or ')'"},
      {"SELECT order FROM t", "it needs double quotes"},
      {"SELECT `a`", "put a name in double quotes"},
      {"SELECT a FROM t LIMIT -1", "column 23: expected a whole number of rows"},
      {"SELECT a FROM t LIMIT 99999999999999999999", "expected a whole number of rows"},
      {"SELECT 1; SELECT 2", "column 11: expected the end of the query"},
      {"SELECT '\xff'", "column 9: the text is not UTF-8"},
      {"SELECT U&'\\00g1'", "a Unicode escape is"},
      {"SELECT * FROM a JOIN b", "column 23: expected ON or USING"},
      {"SELECT * FROM a ASOF JOIN b ON p", "expected MATCH_CONDITION"},
      {"SELECT f(SELECT 1)", "column 10: a subquery needs its own parentheses"},
      {"SELECT f() OVER (ROWS 1 FOLLOWING)", "column 18: this frame ends before it starts"},
      {"SELECT lag(a) IGNORE NULLS", "expected OVER"},
      {"SELECT INTERVAL '1.5' DAY", "its DAY must be a whole number"},
      {"SELECT INTERVAL '1:60' HOUR TO MINUTE", "its MINUTE must be less than 60"},
      {"SELECT INTERVAL '1' DAY TO HOUR", "it has no HOUR"},
      {"SELECT INTERVAL '1-2' MONTH TO DAY", "cannot run from MONTH to DAY"},
      {"SELECT INTERVAL '9223372036854775807' HOUR", "too long"},
      {"SELECT INTERVAL '0.0001' SECOND", "to the millisecond"},
      {"SELECT INTERVAL '1 fortnight'", "write a number and a unit"},
      {"SELECT * FROM t FOR VERSION AS OF 1.5", "column 35: expected a number, or a branch or tag"},
      {"SELECT * FROM t FOR TIMESTAMP AS OF 'soon'", "column 37: expected a time"},
      {"CREATE EXTERNAL TABLE t LOCATION '/a'", "column 25: expected USING"},
      {"CREATE INDEX i ON t (a)", "column 24: expected USING"},
      {"COPY t TO '/out'", "column 6: expected a query in brackets"},
      {"CREATE TABLE t (a INT, PRIMARY KEY)", "column 35: expected '('"},
      {"CREATE TABLE t (a INT) CLUSTER BY (a)", "column 35: expected HASH, RANGE, ZORDER"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_EQ(statusOf(text).code(), ErrorCode::kSqlSyntax) << text;
    EXPECT_THAT(statusOf(text).message(), HasSubstr(message));
  }
}

TEST(Parser, NamesWhatIsNotSupported) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"CREATE TABLE t (a INT PRIMARY KEY, b INT, PRIMARY KEY (b))", "two primary keys"},
      {"WITH RECURSIVE a AS (SELECT 1) SELECT 2", "column 6: recursive queries"},
      {"SELECT f() OVER (GROUPS 1 PRECEDING)", "GROUPS frames"},
      {"SELECT f(a) WITHIN GROUP (ORDER BY a)", "WITHIN GROUP"},
      {"SELECT * FROM a RIGHT ASOF JOIN b", "inner or LEFT"},
      {"SELECT * FROM f(1)", "table functions"},
      {"CREATE SEQUENCE s", "CREATE statements other than those of tables, views"},
      {"DROP SEQUENCE s", "DROP statements other than those of tables, views"},
      {"CREATE INDEX i ON t (a, b) USING bloom", "indexes of several columns"},
      {"CREATE EXTERNAL TABLE t (a INT)", "column lists of external tables"},
      {"INSERT INTO t FROM FILE '/a'", "INSERT statements without a query"},
      {"INSERT OVERWRITE t VALUES (1)", "INSERT statements"},
      {"UPDATE t SET a = 1", "UPDATE statements"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_EQ(statusOf(text).code(), ErrorCode::kUnsupported) << text;
    EXPECT_THAT(statusOf(text).message(), HasSubstr(message));
  }
}

TEST(Parser, BoundsNestingAndLengthButNotLists) {
  for (const char* step : {"(", "NOT ", "- ", "+", "f(", "a + ", "CASE WHEN ", "CAST("}) {
    EXPECT_THAT(statusOf("SELECT " + repeated(step, 100'000) + "a").message(), HasSubstr("nests"));
  }
  EXPECT_THAT(statusOf("SELECT a" + repeated(" IS NULL", 100'000)).message(), HasSubstr("nests"));
  EXPECT_THAT(statusOf("SELECT 1" + std::string(limits::sql_size.value, ' ')).message(),
              HasSubstr("over 4 MiB"));
  EXPECT_TRUE(statusOf("SELECT a" + repeated(" OR a = 1 AND b", 20'000)).ok());
  EXPECT_TRUE(statusOf("SELECT a IN (0" + repeated(", 1", 100'000) + ")").ok());
}

TEST(Parser, BoundsQueriesAndJoins) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "("},
      {"SELECT ", "(SELECT "},
      {"SELECT * FROM ", "("},
      {"SELECT * FROM a ", "JOIN b "},
      {"SELECT * FROM a", ", b"},
      {"SELECT 1", ", EXISTS (SELECT 1)"},
      {"SELECT 1", " EXCEPT SELECT 1"},
      {"SELECT 1", " UNION SELECT 1 UNION ALL SELECT 1"},
      {"SELECT 1", " UNION SELECT 1"},
      {"WITH ", "a AS (SELECT 1), "},
      {"SELECT 1 GROUP BY ", "GROUPING SETS ("},
      {"SELECT 1 GROUP BY ", "CUBE (a), "},
      {"SELECT 1 GROUP BY ROLLUP (", "a, "},
  };
  for (const auto& [start, step] : cases) {
    EXPECT_THAT(statusOf(start + repeated(step, 3000) + "a)").message(), HasSubstr("at most"))
        << start << step;
  }
  const std::string tall = repeated(" + 1", 200);
  EXPECT_THAT(statusOf("SELECT (SELECT 1" + tall + ")" + tall).message(), HasSubstr("nests"));
  EXPECT_THAT(statusOf("SELECT f() OVER (ORDER BY 1" + tall + ")" + tall).message(),
              HasSubstr("nests"));
  EXPECT_TRUE(statusOf("SELECT 1" + repeated(" UNION ALL SELECT 1", 2000)).ok());
  EXPECT_TRUE(statusOf("VALUES (0, 0)" + repeated(", (1, 2)", 10'000)).ok());
}

TEST(Parser, RandomTokensParseOrFailWithAPosition) {
  const std::vector<std::string> words = {
      "SELECT", "FROM", "WHERE", "a",        "1",   "'",      "\"",     "(",    ")",
      ",",      ".",    "*",     "-",        "NOT", "IN",     "IS",     "AND",  "CASE",
      "WHEN",   "THEN", "END",   "LIMIT",    "AS",  ";",      "SET",    "=",    "/*",
      "x'",     "U&'",  "\\",    "::",       "1e",  "é",      "OPTION", "JOIN", "ON",
      "UNION",  "OVER", "WITH",  "INTERVAL", "DAY", "VALUES", "/*+",    "*/"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = "SELECT ";
    for (auto left = random() % 10; left > 0; --left) {
      text += words[random() % words.size()] + (random() % 4 == 0 ? "" : " ");
    }
    const Status status = statusOf(text);
    EXPECT_TRUE(status.ok() || status.message().starts_with("line 1, column ")) << text;
  }
}

}  // namespace
}  // namespace gamay::sql

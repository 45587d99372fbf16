// Compressed texts and shredded JSON must answer as the plain texts of a consuming segment do.
#include <gtest/gtest.h>

#include "common/hash.h"
#include "segment/shredded_json.h"
#include "unit/exec/test_engine.h"

namespace gamay {
namespace {

constexpr size_t kRows = 40003;

std::string sentence(uint64_t seed) {
  static const std::vector<std::string> words = {
      "the ",   "page ",  "of ",          "user ",   "Refund ",    "refund", "ref", "und/",
      "ÉCOLE ", "école ", "\u212Aelvin ", "kelvin ", "mi\u017Ft ", "%_",     "Q",   "payment "};
  std::mt19937_64 random(seed);
  std::string text = "https://example.com/";
  for (size_t left = 3 + (random() % 4); left > 0; --left) {
    text += words[random() % (random() % 8 == 0 ? words.size() : 4)];
  }
  return text + std::to_string(seed);
}

std::string document(uint64_t seed) {
  static const std::vector<std::string> scalars = {"1",
                                                   "1.0",
                                                   "1.10",
                                                   "-0",
                                                   "1e2",
                                                   "true",
                                                   "null",
                                                   R"("1")",
                                                   R"("a\"\u00e9\n")",
                                                   R"("")",
                                                   "123456789012345678901234567890"};
  const uint64_t n = mixBits(seed + 1);
  switch (n % 97) {
    case 0:
      return R"({"plan": "free")";
    case 1:
      return R"([{"plan": "free"}])";
    case 2:
      return R"({"app": 5, "twice": 1, "twice": 2, "late": [1]})";
    case 3:
      return R"({"dotted.b": 7, "dotted": {"b": 1}})";
    default:
      return fmt::format(
          R"({{"seed": {}, "plan": "p{}", "app": {{"v": {}, "wide": {}}}, "twice": 1, "late": 2, "dotted": {{"b": 1}}}})",
          seed, (n >> 8) % 5, scalars[(n >> 16) % scalars.size()], (n >> 24) % 300);
  }
}

class EncodedTexts : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    Batch rows;
    rows.row_count = kRows;
    const auto add = [&](const std::string& name, size_t null_step, const auto& text_at) {
      spec.columns.push_back({columnIdFor(name), name, TypeId::kString});
      Vector& texts = rows.columns.emplace_back(TypeId::kString);
      for (size_t row = 0; row < kRows; ++row) {
        texts.push(std::string_view(text_at(row)));
        if (row % null_step == 5) texts.markLastNull();
      }
    };
    add("coded", 50, [](size_t row) { return sentence(row * 7919 % 20000); });
    add("by_row", 50, [](size_t row) { return row % 7 == 0 ? "" : sentence(row); });
    add("few_docs", 50, [](size_t row) { return document(row * 7919 % 17000); });
    add("docs", 50, document);
    consuming = consumingSegmentOf(rows, spec);
    sealed = valueOrFail(openBytes(sealToBytes(*consuming, kRows, spec).bytes));
  }

  // With `column` in place of each #.
  void expectSameAnswer(std::string sql, std::string_view column) {
    for (size_t at = 0; (at = sql.find('#')) != std::string::npos;) sql.replace(at, 1, column);
    const auto answer = [&](const std::shared_ptr<const Segment>& segment, bool accelerate) {
      engine_.adjust_context = [=](QueryContext& context) { context.accelerate = accelerate; };
      auto rows = engine_.query(sql, {{PinnedSegment::whole(segment)}});
      if (!rows.ok()) {
        EXPECT_EQ(rows.status().code(), ErrorCode::kSqlRuntime) << rows.status().message();
        return std::vector<std::string>{"an error"};
      }
      std::ranges::sort(*rows);
      return *rows;
    };
    EXPECT_EQ(answer(sealed, true), answer(consuming, false)) << sql;
  }

  static inline SegmentSpec spec;
  static inline std::shared_ptr<const Segment> consuming;
  static inline std::shared_ptr<const Segment> sealed;
  TestEngine engine_{spec};
};

TEST_F(EncodedTexts, FiltersOnCompressedTexts) {
  ASSERT_NE(sealed->findColumn(columnIdFor("coded"))->coded(), nullptr);
  ASSERT_NE(sealed->findColumn(columnIdFor("by_row"))->compressedTexts(), nullptr);
  const std::vector<std::string> filters = {"# LIKE '%refund%'",
                                            "# NOT LIKE '%refund%'",
                                            "# LIKE '%m/Q%pay_ent%'",
                                            "# LIKE '%'",
                                            "# LIKE '%!%!_%' ESCAPE '!'",
                                            "# LIKE '%absent%'",

                                            "# ILIKE '%REFUND%'",
                                            "# ILIKE '%kelvin%'",
                                            "# ILIKE '%k%'",
                                            "# ILIKE '%écol%'",
                                            "regexp_like(#, 'ref(und)?/')",
                                            "regexp_like(#, 'Q|payment')",

                                            "regexp_like(#, 'MIST', 'i')",

                                            "# = ''",
                                            "# <> ''",
                                            "NOT (# <> '')",
                                            "# > ''",
                                            "# < 'https://example.com/p'",
                                            fmt::format("# = '{}'", sentence(12345)),
                                            fmt::format("# <> '{}'", sentence(12345)),
                                            fmt::format("# IN ('{}', '')", sentence(12345)),
                                            "# LIKE '%Q%' OR # NOT LIKE '%of%'"};
  for (const std::string_view column : {"coded", "by_row"}) {
    for (const std::string& filter : filters) {
      expectSameAnswer("SELECT COUNT(*), SUM(LENGTH(#)) FROM t WHERE " + filter, column);
    }
    expectSameAnswer("SELECT #, COUNT(*) FROM t GROUP BY #", column);
    expectSameAnswer("SELECT COUNT(DISTINCT #), MIN(#) FROM t", column);
    expectSameAnswer("SELECT # FROM t ORDER BY # DESC LIMIT 3000", column);
  }
}

TEST_F(EncodedTexts, FunctionsOfShreddedPaths) {
  for (const std::string_view column : {"few_docs", "docs"}) {
    const ShreddedJson* shredded = sealed->findColumn(columnIdFor(column))->shreddedJson();
    ASSERT_NE(shredded, nullptr);
    for (const char* key : {".plan", ".app.v", ".app.wide"})
      EXPECT_NE(shredded->find(key), nullptr) << key;
    for (const char* key : {".seed", ".app", ".twice", ".late", ".dotted.b"}) {
      EXPECT_EQ(shredded->find(key), nullptr) << key;
    }
    for (const char* call :
         {"jsonExtractScalar(#, '$.plan', 'STRING', 'none')",
          "jsonExtractScalar(#, '$.plan', 'STRING')", "jsonExtractScalar(#, '$.plan', 'INT', 0)",
          "jsonExtractScalar(#, '$.app.v', 'JSON', '0')", "jsonPathString(#, '$.app.v')",
          "jsonPathDouble(#, '$[''app''].v', 0)", "jsonPathLong(#, '$.app.wide')",
          "jsonPathString(#, '$.app.v.length()')", "jsonPathString(#, '$[''app.v'']')",
          "jsonPathString(#, '$.twice')",
          "CONCAT(jsonPathString(#, 'plan'), jsonPathString(#, '$.app.v'))"}) {
      expectSameAnswer(fmt::format("SELECT {0}, COUNT(*) FROM t GROUP BY {0}", call), column);
    }
    for (const char* filter :
         {"jsonPathString(#, '$.plan') = 'p1'", "jsonPathString(#, '$.plan') IS NULL",
          "jsonPathLong(#, '$.app.wide', -1) < 7 AND # LIKE '%p3%'",
          R"(JSON_MATCH(#, '"$.plan" = ''p1'''))",
          R"(NOT JSON_MATCH(#, '"$.app.v" IN (1, ''true'')'))",
          R"(JSON_MATCH(#, '"$.app.v" IS NULL'))", R"(JSON_MATCH(#, '"$.dotted.b" = 7'))",
          R"(JSON_MATCH(#, '"$.plan" = ''p1'' AND "$.app.wide" > 100'))"}) {
      expectSameAnswer(fmt::format("SELECT COUNT(*) FROM t WHERE {}", filter), column);
    }
  }
}

}  // namespace
}  // namespace gamay

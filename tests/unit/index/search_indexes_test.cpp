// The text and JSON indexes, against the functions that define their answers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "expr/json/json_matcher.h"
#include "expr/text/text_matcher.h"
#include "index/index_type.h"
#include "support/random_search.h"
#include "table/config_document.h"
#include "table/table_config.h"

namespace gamay {
namespace {

using ::testing::HasSubstr;
using Numbers = std::vector<uint32_t>;

// One column of texts with an index in both forms.
class IndexedTexts {
 public:
  IndexedTexts(std::string_view name, std::string_view config, std::vector<std::string> texts)
      : type_(*findIndexType(name)), texts_(std::move(texts)) {
    ConfigDocument document(config);
    settings_ = type_.readSettings(document.root(), document.root().absent());
    growing_ = type_.makeGrowing(TypeId::kString, settings_);
    Vector all(TypeId::kString);
    for (const std::string_view text : texts_) {
      all.push(text);
      append(*growing_, text);
    }
    bytes_ = type_.write({.row_count = count(), .values = &all}, settings_);
    sealed_ = open(bytes_);
  }

  static void append(GrowingIndex& index, std::string_view text) {
    Vector one(TypeId::kString);
    one.push(text);
    index.append({.row_count = 1, .values = &one});
  }

  uint32_t count() const { return texts_.size(); }
  const std::string& bytes() const { return bytes_; }
  const std::string& settings() const { return settings_; }
  std::unique_ptr<Index> open(std::string_view bytes) const {
    return type_.open(bytes, settings_, {TypeId::kString, count()});
  }

  // False if the index leaves the call to the scan.
  bool expectSame(const IndexedCall& call, const std::function<bool(std::string_view)>& holds) {
    const bool is_served = sealed_->estimateTexts(call).has_value();
    EXPECT_EQ(growing_->estimateTexts(call).has_value(), is_served);
    if (!is_served) return false;
    Numbers expected;
    for (uint32_t i = 0; i < count(); ++i) {
      if (holds(texts_[i])) expected.push_back(i);
    }
    EXPECT_EQ(find(*sealed_, call, count()), expected);
    std::any parsed;
    for (const uint32_t first : {1U, count() / 3, count() - 7, count()}) {
      const IndexedCall part{call.function, call.constants, first, first + (count() / 4), &parsed};
      Numbers within = expected;
      std::erase_if(within, [&](uint32_t i) { return i < part.first_text || i >= part.end_text; });
      EXPECT_EQ(find(*sealed_, part, count()), within);
    }
    // A query on a consuming segment sees fewer texts than the index may have.
    std::erase_if(expected, [&](uint32_t i) { return i >= count() - 10; });
    EXPECT_EQ(find(*growing_, call, count() - 10), expected);
    return true;
  }

  // The sealed index's. The growing one must agree.
  std::vector<std::string> standIns(std::span<const Value> constants, Type type) const {
    std::array<std::vector<std::string>, 2> texts;
    for (const size_t i : {0, 1}) {
      const Index& index = i == 0 ? *sealed_ : *growing_;
      const auto found = index.findStandIns({"jsonextractindex", constants}, type, count());
      if (!found) continue;
      for (const uint32_t id : found->of_text) texts[i].push_back(found->texts[id]);
    }
    EXPECT_EQ(texts[0], texts[1]);
    return texts[0];
  }

  static Numbers find(const Index& index, const IndexedCall& call, uint32_t count) {
    const Buffer<uint32_t> found = index.findTexts(call, count);
    return {found.begin(), found.end()};
  }

 private:
  const IndexType& type_;
  std::vector<std::string> texts_;
  std::string settings_;
  std::string bytes_;
  std::unique_ptr<GrowingIndex> growing_;
  std::unique_ptr<Index> sealed_;
};

std::vector<Value> constants(std::initializer_list<std::string_view> texts) {
  std::vector<Value> values;
  for (const std::string_view text : texts) values.push_back(Value::of(TypeId::kString, text));
  return values;
}

std::vector<std::string> randomTexts(RandomSearch& random, size_t count) {
  std::vector<std::string> texts(count);
  for (std::string& text : texts) text = random.text();
  return texts;
}

std::vector<std::string> randomDocuments(RandomSearch& random, size_t count) {
  std::vector<std::string> texts = {"", "{oops", "null", R"({"x": 1, "x": 2})",
                                    R"({"o.b": [1, 2], "o": {"b": [2.5]}, "a": 1})"};
  while (texts.size() < count) texts.push_back(random.document());
  return texts;
}

TEST(TextIndex, FindsWhatTheFunctionMatches) {
  RandomSearch random(1);
  for (const std::string_view config :
       {"{}", R"({"caseSensitive": true, "useANDForMultiTermQueries": true})",
        R"({"stopWordsInclude": ["wine"], "stopWordsExclude": ["the"]})"}) {
    IndexedTexts column("text", config, randomTexts(random, 200));
    for (int round = 0; round < 300; ++round) {
      const std::string query = random.query();
      SCOPED_TRACE(query + " with " + column.settings());
      TextMatcher matcher(query, column.settings());
      ASSERT_TRUE(column.expectSame({"textmatch", constants({query, column.settings()})},
                                    [&](std::string_view text) { return matcher.matches(text); }));
    }
    EXPECT_FALSE(column.expectSame({"textmatch", constants({"x", "stopWordInclude=y"})}, {}));
    EXPECT_FALSE(column.expectSame({"regexplike", constants({"x"})}, {}));
  }
}

TEST(TextIndex, StandsAsideIfItsWordsWereFoundByOtherRules) {
  const IndexedTexts column("text", "{}", {"red"});
  std::string bytes = column.bytes();
  ++bytes[0];
  EXPECT_FALSE(column.open(bytes)->estimateTexts({"textmatch", constants({"red", ""})}));
}

TEST(JsonIndex, FindsWhatTheFunctionMatchesWhateverItLeavesOut) {
  RandomSearch random(2);
  for (const std::string_view config :
       {"{}", R"({"maxLevels": 3})", R"({"excludeArray": true})", R"({"maxValueLength": 3})",
        R"({"includePaths": ["$.a[*].x", "$.o"]})", R"({"excludePaths": ["$.a[*].b"]})",
        R"({"excludeFields": ["y"]})", R"({"indexPaths": ["*", "a..x", "o.**"]})"}) {
    IndexedTexts column("json", config, randomDocuments(random, 100));
    JsonDocument document;
    int served = 0;
    for (int round = 0; round < 300; ++round) {
      const std::string filter = random.filter();
      SCOPED_TRACE(filter + " with " + std::string(config));
      JsonMatcher matcher(JsonFilter::parse(filter));
      const auto holds = [&](std::string_view text) {
        return matcher.matches(document.parse(text));
      };
      served += column.expectSame({"jsonmatch", constants({filter})}, holds) ? 1 : 0;
    }
    EXPECT_GT(served, config == "{}" ? 200 : 5) << config;
    if (config != "{}") EXPECT_LT(served, 200) << config;
  }
}

// Only long lists have waypoints. A text's entries may lie on both sides of one.
TEST(SearchIndexes, FindTheSameFromAnyTextOn) {
  std::vector<std::string> texts(3000);
  for (size_t i = 0; i < texts.size(); ++i) {
    texts[i] = i % 7 == 0 ? "{}" : R"({"x": "red", "y": "red", "z": "red"})";
  }
  for (const bool is_text : {true, false}) {
    const IndexedTexts column(is_text ? "text" : "json", "{}", texts);
    const std::unique_ptr<Index> index = column.open(column.bytes());
    const auto values = is_text ? constants({"red", ""}) : constants({R"("$.x"='red')"});
    std::any parsed;
    for (uint32_t first = 0; first < column.count(); ++first) {
      const IndexedCall call{is_text ? "textmatch" : "jsonmatch", values, first, first + 1,
                             &parsed};
      ASSERT_EQ(IndexedTexts::find(*index, call, column.count()),
                first % 7 == 0 ? Numbers() : Numbers{first});
    }
  }
}

TEST(SearchIndexes, ReadDamagedBytesWithinBounds) {
  RandomSearch random(3);
  for (const bool is_text : {true, false}) {
    const IndexedTexts column(is_text ? "text" : "json", "{}",
                              is_text ? randomTexts(random, 20) : randomDocuments(random, 20));
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
      std::string bytes = column.bytes();
      bytes[random.below(bytes.size())] = static_cast<char>(random.below(256));
      if (round % 10 == 0) bytes.resize(random.below(bytes.size()));
      const auto values = is_text ? constants({random.query(), ""}) : constants({random.filter()});
      const IndexedCall call{is_text ? "textmatch" : "jsonmatch", values};
      const Status status = catchFailure([&] {
        const auto index = column.open(bytes);
        if (!index->estimateTexts(call)) return;
        for (const uint32_t text : index->findTexts(call, 20)) EXPECT_LT(text, 20U);
      });
      ASSERT_TRUE(status.ok() || status.code() == ErrorCode::kCorrupt) << status.message();
      refused += status.ok() ? 0 : 1;
    }
    EXPECT_GT(refused, 100);
  }
}

TEST(SearchIndexes, AnswerWhileTheyGrow) {
  constexpr uint32_t kCount = 3000;
  for (const bool is_text : {true, false}) {
    const std::string_view name = is_text ? "text" : "json";
    const auto index =
        findIndexType(name)->makeGrowing(TypeId::kString, IndexedTexts(name, "{}", {}).settings());
    std::atomic<uint32_t> published = 0;
    const std::jthread writer([&] {
      for (uint32_t i = 0; i < kCount; published = ++i) {
        IndexedTexts::append(*index, fmt::format(R"([{{"n": "w{}", "odd": {}}}])", i, i % 2));
      }
    });
    const auto values = is_text ? constants({R"(+w* +"odd 1")", ""})
                                : constants({R"("$[*].odd" = 1 AND "$[*].n" > 'w')"});
    for (uint32_t seen = 0; seen < kCount;) {
      seen = published;
      ASSERT_EQ(index->findTexts({is_text ? "textmatch" : "jsonmatch", values}, seen).size(),
                seen / 2);
    }
  }
}

Result<TableConfig> tableWith(std::string_view keys) {
  return parseTableConfig(fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", {}}})", keys),
                          indexSyntaxes());
}

TEST(SearchIndexes, AreConfiguredInEverySpelling) {
  const Result<TableConfig> table = tableWith(R"(
      "tableIndexConfig": {
        "jsonIndexColumns": ["j1"], "jsonIndexConfigs": {"j2": {"maxLevels": 2}},
        "multiColumnTextIndexConfig": {"columns": ["m1", "m2"],
          "properties": {"stopWordInclude": "x"},
          "perColumnProperties": {"m2": {"caseSensitive": "true"}}}},
      "fieldConfigList": [
        {"name": "j3", "indexes": {"json": {"maxLevels": 2}}},
        {"name": "old", "indexTypes": ["TEXT", "JSON"], "properties":
          {"stopWordExclude": "to, be", "useANDForMultiTermTextIndexQueries": "true"}},
        {"name": "new", "indexes": {"text":
          {"stopWordsExclude": ["be", "to"], "useANDForMultiTermQueries": true}}}])");
  ASSERT_TRUE(table.ok()) << table.status().message();
  EXPECT_TRUE(table->ignored.empty());
  ASSERT_EQ(table->indexes.requests.size(), 8U);
  const auto settings = [&](std::string_view type, std::string_view column) {
    return table->indexes.find(type, column)->settings;
  };
  EXPECT_EQ(settings("json", "j1"), settings("json", "old"));
  EXPECT_EQ(settings("json", "j2"), settings("json", "j3"));
  EXPECT_NE(settings("json", "j1"), settings("json", "j2"));
  EXPECT_EQ(settings("text", "old"), "defaultOperator=AND,stopWordExclude=be to");
  EXPECT_EQ(settings("text", "new"), settings("text", "old"));
  EXPECT_EQ(settings("text", "m1"), "stopWordInclude=x");
  EXPECT_EQ(settings("text", "m2"), "caseSensitive=true,stopWordInclude=x");
}

TEST(SearchIndexes, RefuseWhatTheyCannotHonour) {
  const auto error = [](std::string_view indexes) {
    const auto keys =
        fmt::format(R"("fieldConfigList": [{{"name": "c", "indexes": {}}}])", indexes);
    return tableWith(keys).status().message();
  };
  EXPECT_THAT(error(R"({"text": {"luceneAnalyzerClass": "com.example.Stemmer"}})"),
              HasSubstr("com.example.Stemmer"));
  EXPECT_THAT(error(R"({"json": {"includePaths": ["$.a[x]"]}})"), HasSubstr("includePaths[0]"));
}

TEST(JsonIndex, HasStandInsOnlyWhereTheyGiveTheSame) {
  const IndexedTexts texts(
      "json", R"({"maxValueLength": 5})",
      {R"({"a": {"b": 1}, "flag": true, "twice": 1, "twice": 2, "list": [1]})",
       R"({"a.b": "x\"", "long": "abcdef"})", R"({"a": {"b": [2]}})", "not JSON"});
  EXPECT_THAT(texts.standIns(constants({"$.a.b", ""}), TypeId::kString),
              testing::ElementsAre(R"({"a.b":"1"})", R"({"a.b":"x\""})", "{}", "{}"));
  EXPECT_EQ(texts.standIns(constants({"$.flag", ""}), TypeId::kString).size(), 4);
  EXPECT_TRUE(texts.standIns(constants({"$.flag", ""}), TypeId::kInt).empty());
  EXPECT_TRUE(texts.standIns(constants({"$.a.b", ""}), TypeId::kJson).empty());
  EXPECT_TRUE(texts.standIns(constants({"$.a.b", R"("$.flag" = 1)"}), TypeId::kString).empty());
  for (const std::string_view path : {"$.twice", "$.long", "$.list[0]"}) {
    EXPECT_TRUE(texts.standIns(constants({path, ""}), TypeId::kString).empty()) << path;
  }
}

}  // namespace
}  // namespace gamay

#include "ingest/message_decoder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// The row, or "rejected: " and the cause.
std::string decodeOne(const TestTable& table, std::string_view message) {
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded = decoder.decode(std::array{StreamMessage{{}, message}});
  return decoded.rejected.empty() ? rowsOf(decoded.rows).at(0)
                                  : "rejected: " + decoded.rejected[0].cause;
}

struct Case {
  std::string_view type;
  std::string_view json;
  std::string_view stored;
};

std::string convert(const Case& given) {
  return decodeOne(TestTable::of({fmt::format("c {}", given.type)}),
                   fmt::format(R"({{"c": {} }})", given.json));
}

TEST(MessageDecoder, ConvertsValuesToTheColumnsType) {
  const std::vector<Case> cases = {
      {"INT", "-2147483648", "-2147483648"},
      {"INT", R"(" 12 ")", "12"},
      {"INT", R"("12.0")", "12"},
      {"INT", "-1.9", "-1"},
      {"INT", "1e3", "1000"},
      {"INT", "true", "1"},
      {"INT", R"("")", "NULL"},
      {"INT", "[7]", "7"},
      {"INT", "[]", "NULL"},
      {"INT", "NaN", "NULL"},
      {"LONG", "9007199254740993.0", "9007199254740993"},
      {"LONG", "-9223372036854775808", "-9223372036854775808"},
      {"FLOAT", "0.1", "0.1"},
      {"DOUBLE", "-0.0", "0.0"},
      {"DOUBLE", "NaN", "NULL"},
      {"DOUBLE", R"("NaN")", "NULL"},
      {"DOUBLE", "-Infinity", "-Infinity"},
      {"BIG_DECIMAL", "123456789012345678901234567890.10", "123456789012345678901234567890.1"},
      {"BOOLEAN", R"("TRUE")", "true"},
      {"BOOLEAN", "0", "false"},
      {"BYTES", R"("CAFE")", "cafe"},
      {"DATE", R"("2024-02-29")", "2024-02-29"},
      {"STRING", R"("a\u00e9\n")", "a\u00e9\n"},
      {"STRING", R"("")", ""},
      {"STRING", "1.50", "1.50"},
      {"STRING", R"({"a": [1, "x y"]})", R"({"a":[1,"x y"]})"},
      {"JSON", "[1.10, 123456789012345678901234567890]", "[1.10,123456789012345678901234567890]"},
      {"JSON", R"("{\"a\": 1}")", R"({"a":1})"},
      {"JSON", R"("word")", R"("word")"},
      {"INT[]", "[1, null, \"2\"]", "[1,2]"},
      {"INT[]", "3", "[3]"},
      {"INT[]", "[]", "NULL"},
      {"STRING[]", R"([{"a": 1}, "b"])", R"([{"a":1},b])"},
  };
  for (const Case& given : cases)
    EXPECT_EQ(convert(given), given.stored) << given.type << given.json;
}

TEST(MessageDecoder, RejectsValuesThatDoNotFit) {
  const std::vector<Case> cases = {
      {"INT", "2147483648"},
      {"INT", R"("1.5")"},
      {"INT", "[1, 2]"},
      {"INT", "{}"},
      {"LONG", "9223372036854775808"},
      {"FLOAT", "1e39"},
      {"DOUBLE", "1e999"},
      {"DOUBLE", R"("1,5")"},
      {"BOOLEAN", R"("yes")"},
      {"BYTES", R"("abc")"},
      {"BYTES", "12"},
      {"TIMESTAMP", R"("2024-02-30 00:00:00")"},
      {"JSON", R"("{broken")"},
      {"JSON", "[1, tru]"},
      {"STRING", "12abc"},
      {"INT[]", "[[1]]"},
  };
  for (const Case& given : cases) {
    EXPECT_THAT(convert(given), StartsWith("rejected: column c: ")) << given.type << given.json;
  }
}

TEST(MessageDecoder, SkipsABadMessageWholeAndGoesOn) {
  const TestTable table = TestTable::of({"id INT", "tags INT[]", "at TIMESTAMP"});
  const std::vector<std::string_view> payloads = {
      R"({"id": 1, "tags": [1, 2], "other": {"id": 9}})",
      "{oops",
      R"({"id": 2, "tags": [3, "x"]})",
      R"({"tags": [4], "id": 3, "at": "soon"})",
      "",
      R"({"id": 4} {"id": 5})",
      "[1]",
      R"({"id": 0, "tags": [0], "tags": [5], "\u0069d": 6})"};
  std::vector<StreamMessage> messages;
  messages.reserve(payloads.size());
  for (const std::string_view payload : payloads) {
    messages.push_back({StreamOffset{static_cast<int64_t>(10 * messages.size())}, payload});
  }
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded = decoder.decode(messages);
  EXPECT_THAT(rowsOf(decoded.rows), ElementsAre("1|[1,2]|NULL", "6|[5]|NULL"));
  ASSERT_EQ(decoded.rejected.size(), 6);
  EXPECT_EQ(decoded.rejected[2].offset, StreamOffset{30});
  EXPECT_THAT(decoded.rejected[2].cause, AllOf(HasSubstr("column at"), HasSubstr("'soon'")));
}

TEST(MessageDecoder, ReadsNumbersOfEveryLength) {
  const TestTable table = TestTable::of({"n LONG", "x DOUBLE"});
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  std::mt19937_64 random(3);
  for (int round = 0; round < 5000; ++round) {
    const int64_t integer = static_cast<int64_t>(random()) >> random() % 64;
    const std::string real =
        fmt::format("{}.{:0{}}", integer, random() >> (1 + random() % 63), 1 + random() % 9);
    const std::string message = fmt::format(R"({{"n":{},"x":{}}})", integer, real);
    const BatchView rows = decoder.decode(std::array{StreamMessage{{}, message}}).rows;
    ASSERT_EQ(rows.rows.size, 1) << message;
    ASSERT_EQ(rows.columns[0]->at<int64_t>(0), integer) << message;
    ASSERT_EQ(rows.columns[1]->at<double>(0), std::stod(real)) << message;
  }
}

TEST(MessageDecoder, ReadsEscapesWhereverTheyFall) {
  const TestTable table = TestTable::of({"s STRING"});
  const std::vector<std::pair<std::string_view, std::string_view>> escapes = {
      {R"(\"\\\/\b\f\n\r\t)", "\"\\/\b\f\n\r\t"},
      {R"(\u0041\u00E9\u20ac\ud83d\ude00)", "Aé€\U0001F600"},
      {R"(\ud83d\u0041\ude00\ud83d)", "\uFFFDA\uFFFD\uFFFD"},
      {R"(é\\)", "é\\"}};
  for (size_t length = 0; length < 40; ++length) {
    const std::string plain(length, 'x');
    for (const auto& [written, meant] : escapes) {
      const std::string text = fmt::format("\"{0}{1}{0}\"", plain, written);
      EXPECT_EQ(decodeOne(table, fmt::format(R"({{"a":{0},"b":[{0},"]"],"s":{0}}})", text)),
                fmt::format("{0}{1}{0}", plain, meant));
    }
  }
}

TEST(MessageDecoder, RejectsMalformedJsonEvenAfterKeysLikeItsOwn) {
  const TestTable table = TestTable::of({"a INT", "s STRING"});
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const std::string_view good = R"({"a":1,"s":"x","z":0})";
  for (const std::string_view bad : std::vector<std::string_view>{
           R"({"a":1,"s":"x")", R"({"a":1,"s":"x)",  R"({"a":1,"s":)", R"({"a":1,})",
           R"({,"s":"x"})",     R"({"a":1"s":"x"})", R"({"a":1 2})",   R"({"a" 1})",
           R"({a:1})",          R"({"a":nul})",      R"({"a":truer})", R"({"a":[1,]})",
           R"({"a":[1})",       R"({"z":[[1]})",     R"({"z":})",      R"({"z":"\)",
           R"({"s":"\q"})",     R"({"s":"\u12g4"})", R"({"s":"\u12)",  "{\"s\":\"\n\"}",
           "{\"z\":\"\xFF\"}",  {"{}\0", 3}}) {
    const DecodedMessages& decoded =
        decoder.decode(std::array{StreamMessage{{}, good}, StreamMessage{StreamOffset{1}, bad}});
    EXPECT_THAT(rowsOf(decoded.rows), ElementsAre("1|x")) << bad;
  }
}

TEST(MessageDecoder, FindsKeysInAnyOrderAndSpelling) {
  const std::string first = std::string(40, 'k') + "1";
  const std::string second = std::string(40, 'k') + "2";
  const TestTable table = TestTable::of({first + " INT", second + " INT", "k INT"});
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  std::mt19937 random(5);
  // With so many other keys, it forgets those that it knows now and then.
  for (int round = 0; round < 20'000; ++round) {
    std::array<std::string, 4> members = {first, second, "k", fmt::format("k{}", round)};
    for (size_t i = 0; i < members.size(); ++i) {
      members[i] = fmt::format("{0}\"{1}\"{0}:{0}{2}", random() % 4 == 0 ? " \n" : "", members[i],
                               round + i);
    }
    std::ranges::shuffle(members, random);
    const std::string message = fmt::format("{{{} }}", fmt::join(members, ","));
    ASSERT_THAT(rowsOf(decoder.decode(std::array{StreamMessage{{}, message}}).rows),
                ElementsAre(fmt::format("{}|{}|{}", round, round + 1, round + 2)));
  }
}

TEST(MessageDecoder, StoresTheDefaultUnderANull) {
  const TestTable table = TestTable::of({"n INT", "tags STRING[]"});
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const BatchView rows = decoder.decode(std::array{StreamMessage{{}, "{}"}}).rows;
  EXPECT_THAT(rowsOf(rows), ElementsAre("NULL|NULL"));
  EXPECT_EQ(rows.columns[0]->at<int64_t>(0), INT32_MIN);
  ASSERT_EQ(rows.columns[1]->offsets()[1], 1);
  EXPECT_EQ(rows.columns[1]->elements().at<std::string_view>(0), "null");
}

TEST(MessageDecoder, AppliesLengthRulesToCharacters) {
  const auto with = [](std::string_view strategy) {
    return decodeOne(TestTable::fromJson(fmt::format(R"("dimensionFieldSpecs": [{{"name": "s",
            "dataType": "STRING", "maxLength": 2, "maxLengthExceedStrategy": "{}"}}])",
                                                     strategy)),
                     R"({"s": "ééé"})");
  };
  EXPECT_EQ(with("TRIM_LENGTH"), "éé");
  EXPECT_EQ(with("NO_ACTION"), "ééé");
  EXPECT_EQ(with("SUBSTITUTE_DEFAULT_VALUE"), "null");
  EXPECT_THAT(with("ERROR"), HasSubstr("maxLength"));
}

TestTable timedTable(std::string_view field, std::string_view ingestion = "") {
  return TestTable::fromJson(
      fmt::format(R"("dateTimeFieldSpecs": [{{"name": "t", "granularity": "DAYS", {}}}])", field),
      fmt::format(R"("segmentsConfig": {{"timeColumnName": "t"}}, "ingestionConfig": {{{}}})",
                  ingestion));
}

TEST(MessageDecoder, GivesAMissingTimeThePresent) {
  constexpr std::string_view kDays = R"("dataType": "INT", "format": "EPOCH|DAYS")";
  constexpr std::string_view kText =
      R"("dataType": "STRING", "format": "SIMPLE_DATE_FORMAT|yyyy-MM-dd")";
  EXPECT_EQ(decodeOne(timedTable(kDays), "{}"), "19675");
  EXPECT_EQ(decodeOne(timedTable(kText), R"({"t": null})"), "2023-11-14");
  EXPECT_EQ(decodeOne(timedTable(fmt::format(R"({}, "defaultNullValue": 16000)", kDays)), "{}"),
            "NULL");
  EXPECT_THAT(decodeOne(timedTable(kText), R"({"t": "14/11/2023"})"), HasSubstr("format"));
  EXPECT_EQ(decodeOne(timedTable(kDays), R"({"t": 5})"), "5");
  EXPECT_THAT(decodeOne(timedTable(kDays, R"("rowTimeValueCheck": true)"), R"({"t": 5})"),
              HasSubstr("1971"));
}

TEST(MessageDecoder, ContinueOnErrorMakesAnUnfitValueNullAndCountsIt) {
  const TestTable table = TestTable::fromJson(dimensionsJson({"a INT", "b INT"}),
                                              R"("ingestionConfig": {"continueOnError": true})");
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  const DecodedMessages& decoded =
      decoder.decode(std::array{StreamMessage{{}, R"({"a": "x", "b": 1})"}});
  EXPECT_THAT(rowsOf(decoded.rows), ElementsAre("NULL|1"));
  EXPECT_EQ(decoded.counts.unfit, 1);
}

TEST(MessageDecoder, ADamagedMessageNeverDisturbsItsNeighbours) {
  const TestTable table =
      TestTable::of({"id LONG", "s STRING", "v DOUBLE[]", "j JSON", "b BOOLEAN"});
  const std::string good = R"({"id":1,"s":"a\n","x":[{}],"v":[1.5,2],"j":{"k":[null]},"b":true})";
  const std::string expected = decodeOne(table, good);
  constexpr std::string_view kNoise = "{}[]\",:\\ 0-e.nt\xFF";
  MessageDecoder decoder(table.schema, table.config, kTestClock);
  std::mt19937 random(7);
  for (int round = 0; round < 20'000; ++round) {
    std::string damaged = good;
    for (size_t edits = 1 + (random() % 3); edits > 0; --edits) {
      damaged.replace(random() % damaged.size(), random() % 3, random() % 2,
                      kNoise[random() % kNoise.size()]);
    }
    const DecodedMessages& decoded = decoder.decode(
        std::array{StreamMessage{{}, damaged}, StreamMessage{StreamOffset{1}, good}});
    ASSERT_EQ(decoded.rows.rows.size + decoded.rejected.size(), 2) << damaged;
    ASSERT_EQ(rowsOf(decoded.rows).back(), expected) << damaged;
  }
}

}  // namespace
}  // namespace gamay

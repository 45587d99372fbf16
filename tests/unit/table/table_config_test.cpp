#include "table/table_config.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "index/index_type.h"
#include "table/quota_config.h"

namespace gamay {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Result<TableConfig> offline(std::string_view members) {
  return parseTableConfig(
      fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", {}}})", members), indexSyntaxes());
}

Result<TableConfig> kafka(std::string_view settings) {
  return parseTableConfig(fmt::format(
      R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
          "tableIndexConfig": {{"streamConfigs": {{"streamType": "kafka",
            "stream.kafka.topic.name": "events", "stream.kafka.broker.list": "127.0.0.1:1", {}}}}}}})",
      settings));
}

std::vector<std::string> namesOf(const std::vector<ColumnReference>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const ColumnReference& column : columns) names.push_back(column.name);
  return names;
}

TEST(TableConfig, ReadsBackWithItsSuffix) {
  const auto config = offline(R"("segmentsConfig": {"schemaName": "shared", "replication": 2})");
  ASSERT_TRUE(config.ok()) << config.status().message();
  EXPECT_EQ(config->name, "t");
  EXPECT_EQ(config->schema_name, "shared");
  EXPECT_EQ(config->replication, 2);
  EXPECT_THAT(config->json, HasSubstr(R"("tableName":"t_OFFLINE")"));
  EXPECT_EQ(parseTableConfig(config->json)->json, config->json);
  EXPECT_TRUE(config->ignored.empty());
}

TEST(TableConfig, ReadsIndexesInEverySpelling) {
  const auto config = offline(R"(
      "tableIndexConfig": {"invertedIndexColumns": ["a"], "noDictionaryColumns": ["x"]},
      "fieldConfigList": [
        {"name": "b", "indexTypes": ["INVERTED"]}, {"name": "c", "indexes": {"inverted": {}}},
        {"name": "d", "indexes": {"inverted": {"disabled": true}}},
        {"name": "s", "indexType": "SORTED"}, {"name": "y", "encodingType": "RAW"},
        {"name": "z", "indexes": {"dictionary": {"disabled": true}}}])");
  ASSERT_TRUE(config.ok()) << config.status().message();
  std::vector<ColumnReference> inverted;
  for (const IndexRequest& request : config->indexes.requests) inverted.push_back(request.column);
  EXPECT_THAT(namesOf(inverted), ElementsAre("a", "b", "c"));
  EXPECT_THAT(namesOf(config->indexes.raw_columns), ElementsAre("x", "y", "z"));
  EXPECT_EQ(config->indexes.sorted_column->name, "s");
}

TEST(TableConfig, AnIndexHasTheSameSettingsInEverySpelling) {
  const auto config = offline(R"(
      "tableIndexConfig": {"bloomFilterColumns": ["a", "b"], "rangeIndexColumns": ["a"],
                           "bloomFilterConfigs": {"b": {"fpp": 0.01}}},
      "fieldConfigList": [
        {"name": "c", "indexTypes": ["RANGE", "FST"], "indexes": {"bloom": {"fpp": "0.01"}}},
        {"name": "d", "indexes": {"bloom": {"enabled": "true"}, "ifst": {}}}])");
  ASSERT_TRUE(config.ok()) << config.status().message();
  const auto bloom = [&](std::string_view column) {
    return config->indexes.find("bloom", column)->settings;
  };
  EXPECT_EQ(config->indexes.requests.size(), 8);
  EXPECT_EQ(bloom("A"), bloom("d"));
  EXPECT_EQ(bloom("b"), bloom("c"));
  EXPECT_NE(bloom("a"), bloom("b"));
  EXPECT_TRUE(config->ignored.empty());
}

TEST(TableConfig, ReadsH3AndVectorIndexesInBothSpellings) {
  const auto config = offline(R"("fieldConfigList": [
      {"name": "a", "indexType": "H3", "properties": {"resolutions": "13, 5,6"}},
      {"name": "b", "indexes": {"h3": {"resolutions": [5, 13]}}},
      {"name": "c", "indexes": {"h3": {"resolution": [13]}}},
      {"name": "old", "indexTypes": ["VECTOR"], "properties": {"vectorIndexType": "HNSW",
        "vectorDimension": "8", "vectorDistanceFunction": "L2", "version": "1", "maxCon": "32"}},
      {"name": "new", "indexes": {"vector": {"vectorIndexType": "HNSW", "vectorDimension": 8,
        "vectorDistanceFunction": "EUCLIDEAN", "version": 1, "properties": {"maxCon": "32"}}}},
      {"name": "plain", "indexes": {"vector": {"vectorDimension": 8}}}])");
  ASSERT_TRUE(config.ok()) << config.status().message();
  EXPECT_TRUE(config->ignored.empty());
  for (const char* column : {"a", "b", "c"}) {
    EXPECT_EQ(config->indexes.find("h3", column)->settings, "13");
  }
  const auto vector = [&](const char* name) {
    return config->indexes.find("vector", name)->settings;
  };
  EXPECT_EQ(vector("old"), vector("new"));
  EXPECT_NE(vector("old"), vector("plain"));
}

TEST(TableConfig, AnUnfitIndexIsRefusedUnlessItIsStoredAlready) {
  const Schema schema = *parseSchema(R"({"schemaName": "t", "dimensionFieldSpecs": [
      {"name": "flag", "dataType": "BOOLEAN"}, {"name": "n", "dataType": "INT"}]})");
  const auto check = [&](const Result<TableConfig>& config) {
    return config.ok() ? checkTableAgainstSchema(*config, schema) : config.status();
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("tableIndexConfig": {"bloomFilterColumns": ["flag"]})",
       "bloomFilterColumns[0]: the bloom index cannot apply to the BOOLEAN column"},
      {R"("fieldConfigList": [{"name": "n", "indexType": "FST"}])", "needs a STRING column"},
      {R"("fieldConfigList": [{"name": "n", "indexType": "H3"}])", "single-value BYTES column"},
      {R"("fieldConfigList": [{"name": "n", "indexType": "H3",
           "properties": {"resolutions": "5, 16"}}])",
       "from 0 to 15"},
      {R"("fieldConfigList": [{"name": "n", "indexes": {"vector": {"vectorDimension": 2}}}])",
       "multi-value FLOAT or DOUBLE column"},
      {R"("fieldConfigList": [{"name": "n", "indexType": "VECTOR"}])", "vectorDimension"},
      {R"("tableIndexConfig": {"bloomFilterConfigs": {"n": {"fpp": 1}}})", "n.fpp"},
      {R"("tableIndexConfig": {"bloomFilterConfigs": {"m": {}}})", "no column"},
      {R"("fieldConfigList": [{"name": "n", "indexType": "RANGE", "indexes": {"range": {}}}])",
       "keep one"},
  };
  for (const auto& [members, complaint] : cases) {
    EXPECT_THAT(check(offline(members)).message(), HasSubstr(complaint));
    const auto json = fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", {}}})", members);
    EXPECT_EQ(check(parseStoredTableConfig(json, indexSyntaxes())).message(), "");
  }
}

TEST(TableConfig, AFaultInAStoredConfigCostsOnlyItsOwnSetting) {
  const std::string members = R"("fieldConfigList": [
      {"name": "a", "indexTypes": ["TEXT"]},
      {"name": "b", "indexTypes": ["TEXT"],
       "properties": {"luceneAnalyzerClass": "com.acme.Stemmer", "caseSensitive": "true"}},
      {"name": "c", "indexes": {"text": {"caseSensitive": "perhaps"}}},
      {"name": "d", "indexes": {"text": {}}}])";
  EXPECT_THAT(offline(members).status().message(), HasSubstr("com.acme.Stemmer"));
  const auto stored = parseStoredTableConfig(
      fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", {}}})", members), indexSyntaxes());
  std::vector<std::string> built;
  for (const IndexRequest& request : stored->indexes.requests) {
    built.push_back(request.column.name + ":" + request.settings);
  }
  EXPECT_THAT(built, ElementsAre("a:", "b:caseSensitive=true", "d:"));
  ASSERT_FALSE(stored->ignored.empty());
  EXPECT_EQ(stored->ignored[0].path, "/fieldConfigList/1/properties/luceneAnalyzerClass");
}

TEST(TableConfig, ATierOverwritesKeyByKey) {
  const auto with = [](std::string_view overwrite) {
    return offline(fmt::format(R"(
        "tierConfigs": [{{"name": "cold", "segmentSelectorType": "fixed", "serverTag": "x"}}],
        "tableIndexConfig": {{"invertedIndexColumns": ["a"], "rangeIndexColumns": ["a"],
                              "tierOverwrites": {{"cold": {{"rangeIndexColumns": [], "hue": 1}},
                                                  "warm": {{}}}}}},
        "fieldConfigList": [{{"name": "b", "indexes": {{"text": {{}}}},
                              "tierOverwrites": {{"cold": {}}}}}])",
                               overwrite));
  };
  const auto config = with(R"({"indexes": {"bloom": {}}})");
  std::vector<std::string> found;
  for (const IndexRequest& request : config->tier_indexes.at("cold").requests) {
    found.push_back(fmt::format("{} {}", request.syntax->spelling().name, request.column.name));
  }
  for (const IgnoredKey& key : config->ignored) found.push_back(key.path);
  EXPECT_THAT(found, ElementsAre("inverted a", "bloom b", "/tableIndexConfig/tierOverwrites/warm",
                                 "/tableIndexConfig/tierOverwrites/cold/hue"));
  EXPECT_EQ(config->indexes.requests.size(), 3);
  EXPECT_THAT(with(R"({"indexes": {"bloom": {"fpp": 2}}})").status().message(),
              AllOf(HasSubstr("tierOverwrites of cold"), HasSubstr("bloom.fpp")));
  const Schema schema = *parseSchema(R"({"schemaName": "t", "dimensionFieldSpecs": [
      {"name": "a", "dataType": "INT"}, {"name": "b", "dataType": "STRING"}]})");
  EXPECT_THAT(
      checkTableAgainstSchema(*with(R"({"timestampConfig": {"granularities": ["DAY"]}})"), schema)
          .message(),
      AllOf(HasSubstr("tierOverwrites of cold"), HasSubstr("needs a single-value TIMESTAMP")));
}

TEST(TableConfig, ReportsEachKeyWithoutEffect) {
  const auto config = offline(R"(
      "colour": "red", "fieldConfigList": [{"name": "a", "indexes": {"h3": {"size": 1}, "bloom": {}}}],
      "tableIndexConfig": {"rangeIndexVersion": 2, "enableDefaultStarTree": false})");
  std::vector<std::string> paths;
  for (const IgnoredKey& key : config->ignored) paths.push_back(key.path);
  EXPECT_THAT(paths, ElementsAre("/colour", "/fieldConfigList/0/indexes/h3/size",
                                 "/tableIndexConfig/rangeIndexVersion"));
}

TEST(TableConfig, RefusesByNameWhatWouldChangeAnswers) {
  const std::vector<std::pair<Result<TableConfig>, std::string>> cases = {
      {offline(R"("upsertConfig": {})"), "upsertConfig"},
      {offline(R"("dedupConfig": {"hashFunction": "NONE"})"), "dedupConfig"},
      {offline(R"("ingestionConfig": {"schemaConformingTransformerConfig": {"a": 1}})"),
       "schemaConforming"},
      {offline(R"json("ingestionConfig": {"transformConfigs": [
           {"transformFunction": "Groovy({a}, a)"}]})json"),
       "Groovy"},
      {kafka(R"("streamType": "kinesis")"), "Kinesis"},
      {kafka(R"("stream.kafka.decoder.class.name": "com.acme.Decoder")"), "com.acme.Decoder"},
      {kafka(R"("ssl.truststore.location": "trust.jks")"), "JKS"},
  };
  for (const auto& [config, name] : cases) {
    EXPECT_EQ(config.status().code(), ErrorCode::kUnsupported) << name;
    EXPECT_THAT(config.status().message(), HasSubstr(name));
  }
  EXPECT_TRUE(offline(R"("upsertConfig": {"mode": "NONE"})").ok());
}

TEST(TableConfig, ErrorsNameTheKey) {
  const std::vector<std::pair<Result<TableConfig>, std::string>> cases = {
      {offline(R"("tableName": "a__b")"), "tableName"},
      {offline(R"("tableName": "t_REALTIME")"), "suffix"},
      {offline(R"("tableType": "REALTIME")"), "streamConfigMaps"},
      {offline(R"("segmentsConfig": {"replication": "two"})"), "segmentsConfig.replication"},
      {offline(R"("tableIndexConfig": {"sortedColumn": "a"})"), "sortedColumn"},
      {kafka(R"("realtime.segment.flush.threshold.time": "soon")"), "threshold.time"},
      {kafka(R"("stream.kafka.topic.name": null)"), "topic.name"},
  };
  for (const auto& [config, key] : cases) {
    EXPECT_EQ(config.status().code(), ErrorCode::kInvalidArgument) << key;
    EXPECT_THAT(config.status().message(), HasSubstr(key));
  }
}

TEST(TableConfig, AFaultyQuotaIsReportedAsIgnored) {
  const auto good = offline(R"("quota": {"maxQueriesPerSecond": 2.5, "storage": "1.5K"})");
  EXPECT_TRUE(good->ignored.empty());
  EXPECT_EQ(quotaOf(*good).queries_per_second, 2.5);
  EXPECT_EQ(quotaOf(*good).storage_bytes, 1536);

  const auto faulty = offline(R"("quota": {"maxQueriesPerSecond": "-1", "storage": "1K"})");
  ASSERT_EQ(faulty->ignored.size(), 1);
  EXPECT_EQ(faulty->ignored[0].path, "/quota/maxQueriesPerSecond");
  EXPECT_THAT(faulty->ignored[0].reason, HasSubstr("not a positive number"));
  EXPECT_EQ(quotaOf(*faulty).queries_per_second, std::nullopt);
  EXPECT_EQ(quotaOf(*faulty).storage_bytes, 1024);

  for (const char* quota : {R"("quota": 5)", R"("quota": {"storage": "ten"})"}) {
    EXPECT_EQ(offline(quota)->ignored.size(), 1) << quota;
    EXPECT_EQ(quotaOf(*offline(quota)).storage_bytes, std::nullopt) << quota;
  }
}

TEST(TableConfig, IsCheckedAgainstItsSchema) {
  const Schema schema = *parseSchema(R"({"schemaName": "t", "dimensionFieldSpecs": [
      {"name": "country", "dataType": "STRING"},
      {"name": "tags", "dataType": "INT", "singleValueField": false}]})");
  const auto error = [&](std::string_view members) {
    return checkTableAgainstSchema(*offline(members), schema).message();
  };
  EXPECT_EQ(error(R"("tableIndexConfig": {"sortedColumn": ["Country"]})"), "");
  EXPECT_THAT(error(R"("tableIndexConfig": {"bloomFilterColumns": ["contry"]})"),
              AllOf(HasSubstr("bloomFilterColumns[0]"), HasSubstr("did you mean country")));
  EXPECT_THAT(error(R"("tableIndexConfig": {"sortedColumn": ["tags"]})"), HasSubstr("multi-value"));
  EXPECT_THAT(error(R"("segmentsConfig": {"timeColumnName": "country"})"),
              HasSubstr("dateTimeFieldSpecs"));
  EXPECT_THAT(error(R"("isDimTable": true)"), HasSubstr("primaryKeyColumns"));
}

TEST(StreamConfig, ReadsFlushThresholds) {
  const auto flush = [](std::string_view name, std::string_view value) {
    return kafka(fmt::format(R"("realtime.segment.flush.threshold.{}": "{}")", name, value))
        ->stream->flush;
  };
  EXPECT_EQ(flush("rows", "100").rowsPerSegment(4), 25);
  EXPECT_EQ(flush("size", "3").rowsPerSegment(4), 1);
  EXPECT_EQ(flush("segment.rows", "100").rowsPerSegment(4), 100);
  EXPECT_EQ(flush("rows", "0").size_bytes, 200 << 20);
  EXPECT_EQ(flush("segment.size", "1.5k").size_bytes, 1536);
  EXPECT_EQ(flush("time", "1d12h").age, 36h);
  EXPECT_EQ(flush("time", "2500").age, 2500ms);
  EXPECT_EQ(flush("time", "1h").rowsPerSegment(1), 5'000'000);
}

TEST(StreamConfig, ReadsTheStart) {
  const auto start = [](std::string_view value) {
    return kafka(fmt::format(R"("stream.kafka.consumer.prop.auto.offset.reset": "{}")", value))
        ->stream->topics[0]
        .start;
  };
  EXPECT_EQ(start("smallest").kind, StreamStart::Kind::kSmallest);
  EXPECT_EQ(start("2d").time, 48h);
  EXPECT_EQ(start("1970-01-01T00:00:05Z").time, 5s);
}

TEST(StreamConfig, TranslatesSecretsAndNeverShowsThem) {
  const auto config = kafka(R"("security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN",
      "ssl.truststore.password": "hunter3", "plugin.library.paths": "x",
      "sasl.jaas.config": "PlainLoginModule required username=\"ann\" password=\"hun\\\"ter2\";")");
  ASSERT_TRUE(config.ok()) << config.status().message();
  EXPECT_EQ(config->stream->topics[0].client_properties,
            (std::map<std::string, std::string>{{"security.protocol", "SASL_SSL"},
                                                {"sasl.mechanism", "PLAIN"},
                                                {"sasl.username", "ann"},
                                                {"sasl.password", "hun\"ter2"}}));
  EXPECT_THAT(config->public_json, Not(HasSubstr("hun")));
  ASSERT_EQ(config->ignored.size(), 2);
  EXPECT_EQ(config->ignored[1].value_json, R"("*****")");

  EXPECT_TRUE(parseTableConfig(config->public_json).ok());
  EXPECT_EQ(parseTableConfigUpdate(config->public_json, *config)->json, config->json);
}

TEST(StreamConfig, AnUpdateCannotChangeTheTopic) {
  const auto moved = kafka(R"("stream.kafka.topic.name": "other")");
  const auto current = kafka(R"("client.id": "x")");
  EXPECT_THAT(parseTableConfigUpdate(moved->json, *current).status().message(), HasSubstr("topic"));
}

// `more` goes in the last topic's map.
std::string withTopics(const std::vector<std::string_view>& names, std::string_view more = "") {
  std::string maps;
  for (const std::string_view name : names) {
    maps += fmt::format(R"({}"streamType": "kafka", "stream.kafka.topic.name": "{}",
                           "stream.kafka.broker.list": "127.0.0.1:1")",
                        maps.empty() ? "{" : "}, {", name);
  }
  return fmt::format(
      R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
          "ingestionConfig": {{"streamIngestionConfig": {{"streamConfigMaps": [{}{}}}]}}}}}})",
      maps, more);
}

TEST(StreamConfig, AnUpdateMayOnlyAppendTopics) {
  const TableConfig current = *parseTableConfig(withTopics({"a", "b"}));
  const auto error = [&](const std::string& json) {
    return parseTableConfigUpdate(json, current).status().message();
  };
  EXPECT_EQ(error(withTopics({"a", "b", "c"})), "");
  EXPECT_THAT(error(withTopics({"b", "a"})), HasSubstr("reorder"));
  EXPECT_THAT(error(withTopics({"a"})), HasSubstr("remove"));
  EXPECT_THAT(error(withTopics({"a", "b", "a"})), HasSubstr("listed twice"));
  EXPECT_THAT(error(withTopics({"a", "b"}, R"(, "realtime.segment.flush.threshold.rows": "9")")),
              HasSubstr("whole table"));
  EXPECT_THAT(error(withTopics({"a", "b"}, R"(, "streamType": "local")")), HasSubstr("only Kafka"));
}

}  // namespace
}  // namespace gamay

#include "table/upsert_config.h"

#include <gtest/gtest.h>

namespace gamay {
namespace {

constexpr std::string_view kSchema = R"({"schemaName": "t", "primaryKeyColumns": ["k"],
  "dimensionFieldSpecs": [{"name": "k", "dataType": "STRING"}, {"name": "s", "dataType": "STRING"},
    {"name": "tags", "dataType": "STRING", "singleValueField": false},
    {"name": "gone", "dataType": "BOOLEAN"}, {"name": "late", "dataType": "BOOLEAN"}],
  "metricFieldSpecs": [{"name": "n", "dataType": "LONG"}],
  "dateTimeFieldSpecs": [{"name": "ts", "dataType": "LONG", "format": "1:MILLISECONDS:EPOCH",
    "granularity": "1:MILLISECONDS"}]})";

std::string configWith(std::string_view keys) {
  return fmt::format(
      R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
          "tableIndexConfig": {{"streamConfigs": {{"streamType": "local"}}}}, {}}})",
      keys);
}

Status checked(std::string_view keys) {
  GAMAY_ASSIGN_OR_RETURN(const TableConfig config, parseTableConfig(configWith(keys)));
  return checkTableAgainstSchema(config, valueOrFail(parseSchema(kSchema)));
}

TEST(UpsertConfigTest, EachFaultIsNamed) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases = {
      {R"("upsertConfig": {}, "dedupConfig": {})", "keep one of them"},
      {R"("upsertConfig": {"mode": "SOME"})", "upsertConfig.mode"},
      {R"("upsertConfig": {"comparisonColumns": ["tss"]})", "did you mean ts?"},
      {R"("upsertConfig": {"comparisonColumn": "tags"})", "multi-value"},
      {R"("upsertConfig": {"deleteRecordColumn": "s"})", "BOOLEAN"},
      {R"("upsertConfig": {"deleteRecordColumn": "gone", "outOfOrderRecordColumn": "gone"})",
       "another use"},
      {R"("upsertConfig": {"outOfOrderRecordColumn": "late", "dropOutOfOrderRecord": true})",
       "keep one of the two"},
      {R"("upsertConfig": {"deletedKeysTTL": 5})", "deleteRecordColumn"},
      {R"("upsertConfig": {"metadataTTL": -1})", "upsertConfig.metadataTTL"},
      {R"("upsertConfig": {"metadataTTL": 5, "comparisonColumns": ["ts", "n"]})", "one comparison"},
      {R"("dedupConfig": {"metadataTTL": 5, "dedupTimeColumn": "s"})", "dedupTimeColumn"},
      {R"("upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"s": "INCREMENT"}})",
       "cannot take INCREMENT"},
      {R"("upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"k": "MAX"}})",
       "not merged"},
      {R"("upsertConfig": {"mode": "PARTIAL", "defaultPartialUpsertStrategy": "UNION"})",
       "defaultPartialUpsertStrategy"},
      {R"("upsertConfig": {"partialUpsertMergerClass": "a.B"})", "partialUpsertMergerClass"},
      {R"("upsertConfig": {"metadataManagerClass": "a.B"})", "metadataManagerClass"},
      {R"("upsertConfig": {}, "task": {"taskTypeConfigsMap": {"UpsertCompactMergeTask": {}}})",
       "UpsertCompactMergeTask"},
      {R"("upsertConfig": {}, "tenants": {"tagOverrideConfig": {"realtimeCompleted": "x_OFFLINE"}})",
       "must stay on the servers"},
  };
  for (const auto& [keys, cause] : cases) {
    EXPECT_NE(checked(keys).message().find(cause), std::string::npos)
        << keys << " gave: " << checked(keys).message();
  }
}

TEST(UpsertConfigTest, KeysWithNoEffectAreReported) {
  const TableConfig config = valueOrFail(parseTableConfig(configWith(
      R"("upsertConfig": {"hashFunction": "MD5", "enableSnapshot": true, "consistencyMode": "SYNC",
          "defaultPartialUpsertStrategy": "OVERWRITE", "metadataTTL": 0.0})")));
  EXPECT_EQ(config.ignored.size(), 3U);
}

TEST(UpsertConfigTest, AnUpdateCannotChangeHowStoredRowsWereJudged) {
  const auto update = [](std::string_view from, std::string_view to) {
    return parseTableConfigUpdate(configWith(to), valueOrFail(parseTableConfig(configWith(from))))
        .ok();
  };
  constexpr std::string_view kNone = R"("upsertConfig": {"mode": "NONE"})";
  constexpr std::string_view kFull = R"("upsertConfig": {})";
  constexpr std::string_view kDeleting = R"("upsertConfig": {"deleteRecordColumn": "gone"})";
  constexpr std::string_view kForgetting = R"("upsertConfig": {"metadataTTL": 5})";
  constexpr std::string_view kPartial = R"("upsertConfig": {"mode": "PARTIAL"})";
  EXPECT_FALSE(update(kNone, kFull));
  EXPECT_FALSE(update(kFull, kNone));
  EXPECT_FALSE(update(kFull, kPartial));
  EXPECT_FALSE(update(kFull, R"("dedupConfig": {})"));
  EXPECT_FALSE(update(kFull, R"("upsertConfig": {"comparisonColumns": ["n"]})"));
  EXPECT_FALSE(update(kDeleting, kFull));
  EXPECT_FALSE(update(kForgetting, kFull));
  EXPECT_TRUE(update(kFull, R"("upsertConfig": {"comparisonColumns": ["ts"]})"));
  EXPECT_TRUE(update(kFull, kDeleting));
  EXPECT_TRUE(update(kFull, kForgetting));
  EXPECT_TRUE(update(
      kPartial, R"("upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"n": "MAX"}})"));
}

}  // namespace
}  // namespace gamay

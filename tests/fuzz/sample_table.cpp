#include "fuzz/sample_table.h"

#include "common/check.h"
#include "index/index_type.h"
#include "unit/ingest/test_table.h"
#include "unit/server/test_cluster.h"

namespace gamay::fuzz {

std::string sampleSchemaJson() {
  return fmt::format(
      R"({{"schemaName": "t", {}, "dateTimeFieldSpecs": [{{"name": "ts", "dataType": "TIMESTAMP",
          "format": "TIMESTAMP", "granularity": "1:MILLISECONDS"}}]}})",
      dimensionsJson({"i INT", "l LONG", "f FLOAT", "d DOUBLE", "big BIG_DECIMAL", "b BOOLEAN",
                      "s STRING", "note STRING", "raw STRING", "j JSON", "bytes BYTES",
                      "ints INT[]", "floats FLOAT[]", "tags STRING[]"}));
}

std::string sampleConfigJson(std::string_view stream, std::string_view more) {
  constexpr std::string_view kIndexes = R"(
    "fieldConfigList": [
      {"name": "i", "indexes": {"inverted": {}}}, {"name": "l", "indexes": {"range": {}, "bloom": {}}},
      {"name": "s", "indexes": {"fst": {}}}, {"name": "note", "indexes": {"text": {}}},
      {"name": "raw", "encodingType": "RAW"}, {"name": "j", "indexes": {"json": {}}},
      {"name": "bytes", "indexes": {"h3": {}}}, {"name": "tags", "indexes": {"inverted": {}}},
      {"name": "floats", "indexes": {"vector": {"vectorDimension": 2}}},
      {"name": "ts", "indexTypes": ["TIMESTAMP"], "timestampConfig": {"granularities": ["DAY"]}}])";
  constexpr std::string_view kStarTree = R"("starTreeIndexConfigs": [{"maxLeafRecords": 2,
    "dimensionsSplitOrder": ["i", "s"], "functionColumnPairs": ["COUNT__*", "SUM__l", "DISTINCTCOUNTHLL__l"]}])";
  return fmt::format(
      R"({{{} "tableName": "t", "tableType": "{}", "segmentsConfig": {{"timeColumnName": "ts"}},
          "tenants": {{}}, "tableIndexConfig": {{"nullHandlingEnabled": true, {}{}}}, {}}})",
      more, stream.empty() ? "OFFLINE" : "REALTIME", kStarTree,
      stream.empty() ? "" : fmt::format(R"(, "streamConfigs": {{{}}})", stream), kIndexes);
}

std::string sampleRows(int count) {
  std::string lines;
  for (int64_t n = 0; n < count; ++n) {
    const auto or_null = [&](auto value) { return n % 11 == 7 ? "null" : fmt::to_string(value); };
    const auto longitude = std::bit_cast<uint64_t>(static_cast<double>(n % 50));
    lines += fmt::format(
        R"({{"i": {0}, "l": {1}, "f": {2}.25, "d": {3}, "big": "{2}.001", "b": {4}, "s": "w{5}", )"
        R"("note": "job {5} failed on host {0}", "raw": "/a/long/path/to/page/{2}/of/the/site", )"
        R"("j": {{"k": {5}, "p": [{{"c": "w{0}"}}, {{"c": 1}}]}}, "bytes": "80{6:016x}{6:016x}", )"
        R"("ints": [{5}, {2}], "floats": [{5}, 1], "tags": ["w{5}", "x"], "ts": {7}}})"
        "\n",
        n % 7, or_null(n * 1'000'003), n, or_null(static_cast<double>(n) / 7), n % 2 == 0, n % 13,
        longitude, 1'700'000'000'000 + (n * 3'600'000));
  }
  return lines;
}

const Schema& sampleSchema() {
  static const Schema kSchema = valueOrFail(parseSchema(sampleSchemaJson()));
  return kSchema;
}

const TableConfig& sampleConfig() {
  static const TableConfig kConfig =
      valueOrFail(parseTableConfig(sampleConfigJson(), indexSyntaxes()));
  return kConfig;
}

TestCluster& sampleCluster() {
  // It is never destroyed, since its threads would outlive other statics.
  static TestCluster* const kCluster = [] {
    auto* cluster = new TestCluster({.serialize_rpc = true, .memory_bytes = size_t{256} << 20U});
    const HttpResponse created =
        cluster->send("POST", "/tableConfigs",
                      fmt::format(R"({{"tableName": "t", "schema": {}, "realtime": {}}})",
                                  sampleSchemaJson(), sampleConfigJson(R"("streamType": "local",
                                        "realtime.segment.flush.threshold.segment.rows": "20")")));
    if (created.status != 200) checkFailed(created.body);
    const HttpResponse ingested = cluster->ingest(sampleRows(50));
    if (ingested.status != 200) checkFailed(ingested.body);
    cluster->awaitSealed(2);
    return cluster;
  }();
  return *kCluster;
}

}  // namespace gamay::fuzz

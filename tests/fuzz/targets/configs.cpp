// Schemas, table configs, job specs and the other documents that users write.
#include "access/users_file.h"
#include "common/check.h"
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "index/index_type.h"
#include "ingest/job/job_spec.h"
#include "ingest/message_decoder.h"
#include "lake/lake_config.h"
#include "segment/table_spec.h"
#include "table/logical_table_config.h"

namespace gamay::fuzz {
namespace {

// What is stored must be readable at the next start.
void checkSchema(std::string_view text) {
  const Result<Schema> stored = parseSchema(valueOrFail(parseSchema(text)).json);
  if (!stored.ok()) checkFailed(stored.status().message());
}

void checkTable(std::string_view text) {
  const TableConfig config = valueOrFail(parseTableConfig(text, indexSyntaxes()));
  const Result<TableConfig> stored = parseStoredTableConfig(config.json, indexSyntaxes());
  if (!stored.ok()) checkFailed(stored.status().message());
  failIfError(checkTableAgainstSchema(config, sampleSchema()));
  segmentSpecFor(sampleSchema(), config);
}

constexpr std::array<void (*)(std::string_view), 6> kParsers = {
    checkSchema,
    checkTable,
    [](std::string_view text) { valueOrFail(parseJobSpec(text, {.values = {{"day", "5"}}})); },
    [](std::string_view text) { valueOrFail(parseLogicalTableConfig(text)); },
    [](std::string_view text) { LakeConfig::parse(text, /*is_catalog=*/false).tableConfigOf("t"); },
    [](std::string_view text) { valueOrFail(parseUsersFile(std::string(text))); },
};

void parse(std::string_view input) {
  const size_t choice = takeChoice(input, kParsers.size());
  kParsers[choice](input);
}

std::vector<std::string> seeds() {
  constexpr std::string_view kIngestion = R"j("ingestionConfig": {
    "filterConfig": {"filterFunction": "i > 3"}, "complexTypeConfig": {"fieldsToUnnest": ["p"]},
    "transformConfigs": [{"columnName": "s", "transformFunction": "upper(name)"}]},
    "quota": {"storage": "10G"}, "routing": {"segmentPrunerTypes": ["time"]},)j";
  constexpr std::string_view kKafka = R"("streamType": "kafka", "stream.kafka.topic.name": "e",
    "stream.kafka.broker.list": "127.0.0.1:1", "realtime.segment.flush.threshold.time": "6h",
    "stream.kafka.decoder.class.name": "org.apache.pinot.plugin.inputformat.json.JSONMessageDecoder")";
  return {withChoice(0, sampleSchemaJson()),
          withChoice(1, sampleConfigJson()),
          withChoice(1, sampleConfigJson(kKafka, kIngestion)),
          withChoice(2, R"(jobType: SegmentCreationAndTarPush
inputDirURI: 's3://bucket/in/${day}'
includeFileNamePattern: 'glob:**/*.{csv,gz}'
recordReaderSpec: {dataFormat: csv, configs: {delimiter: ';'}}
segmentNameGeneratorSpec: {type: normalizedDate}
tableSpec: {tableName: t}
pinotClusterSpecs:
  - controllerURI: http://127.0.0.1:1
)"),
          withChoice(3, R"({"tableName": "l", "physicalTableConfigMap": {"t_OFFLINE": {}},
                            "refOfflineTableName": "t_OFFLINE", "brokerTenant": "DefaultTenant"})"),
          withChoice(4, R"({"uri": "/lake/t", "using": "delta", "refreshInterval": "5m"})"),
          withChoice(5, "ann:\n  read: [t, 'shop.*']\n  token: sha256:" + std::string(64, 'a'))};
}

}  // namespace

const FuzzTarget kConfigs{"configs", parse, seeds};

}  // namespace gamay::fuzz

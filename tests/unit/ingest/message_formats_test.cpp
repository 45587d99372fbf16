#include <gmock/gmock.h>

#include "ingest/message_decoder.h"
#include "ingest/messages/message_parser.h"
#include "ingest/messages/protobuf_types.h"
#include "net/json_text.h"
#include "unit/ingest/avro_bytes.h"
#include "unit/ingest/test_table.h"

namespace gamay {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Properties = std::map<std::string, std::string>;

constexpr std::string_view kCsv = "csv.CSVMessageDecoder";
constexpr std::string_view kAvro = "avro.SimpleAvroMessageDecoder";
constexpr std::string_view kFramedAvro =
    "avro.confluent.KafkaConfluentSchemaRegistryAvroMessageDecoder";

Result<TableConfig> configWith(std::string_view decoder, const Properties& properties) {
  std::string members;
  for (const auto& [name, value] : properties) {
    members += fmt::format(R"(, "stream.kafka.decoder.prop.{}": {})", name, jsonString(value));
  }
  GAMAY_ASSIGN_OR_RETURN(
      TableConfig config,
      parseTableConfig(fmt::format(
          R"({{"tableName": "t", "tableType": "REALTIME", "segmentsConfig": {{"timeColumnName": "ts"}},
              "tableIndexConfig": {{"streamConfigs": {{"streamType": "kafka",
                "stream.kafka.topic.name": "events", "stream.kafka.broker.list": "127.0.0.1:1",
                "stream.kafka.decoder.class.name": "org.apache.pinot.plugin.inputformat.{}"{}}}}}}})",
          decoder, members)));
  GAMAY_RETURN_IF_ERROR(checkMessageFormats(*config.stream));
  return config;
}

// The rows, and then each rejection as "offset: cause".
Rows decode(std::string_view decoder_class, const Properties& properties,
            const std::vector<std::string>& payloads) {
  const Schema schema = TestTable::of({"id INT", "name STRING", "tags INT[]"}).schema;
  MessageDecoder decoder(schema, valueOrFail(configWith(decoder_class, properties)), kTestClock);
  std::vector<StreamMessage> messages;
  messages.reserve(payloads.size());
  for (const std::string& payload : payloads) {
    messages.push_back({StreamOffset{std::ssize(messages)}, payload});
  }
  if (const Status ready = decoder.prepare(messages); !ready.ok()) return {ready.message()};
  const DecodedMessages& decoded = decoder.decode(messages);
  Rows rows = rowsOf(decoded.rows);
  for (const RejectedMessage& bad : decoded.rejected) {
    rows.push_back(fmt::format("{}: {}", bad.offset, bad.cause));
  }
  return rows;
}

TEST(MessageFormats, ACsvMessageGivesAllOfItsLinesOrNone) {
  EXPECT_THAT(
      decode(kCsv, {{"header", "name,ID,unused,tags"}, {"nullStringValue", "-"}},
             {"\"a,b\",1,x,7;8", "c,2,,\r\n,,,\r\n-,3,,\r\n", "d,4,,\ne,five,,", "f,6", ""}),
      ElementsAre("1|a,b|[7,8]", "2|c|NULL", "3|NULL|NULL", HasSubstr("2: column id"),
                  HasSubstr("3: line 1: expected 4 cells"), HasSubstr("4: the message")));
  EXPECT_THAT(decode(kCsv, {{"header", "name;id"}}, {"a;1"}),
              ElementsAre(HasSubstr("names none of the table's columns")));
}

TEST(MessageFormats, ACsvLineOfEmptyTextsIsARow) {
  EXPECT_THAT(decode(kCsv, {{"header", "id,name"}}, {R"(,"")", ","}), ElementsAre("NULL||NULL"));
}

TEST(MessageFormats, ACsvHeaderMayEndInADelimiter) {
  EXPECT_THAT(decode(kCsv, {{"header", "id,name,"}}, {"1,a", "2,b,"}),
              ElementsAre("1|a|NULL", "2|b|NULL"));
}

TEST(MessageFormats, ACsvMessageMayHaveItsOwnHeader) {
  EXPECT_THAT(decode(kCsv, {}, {"id,name\n1,a", "name,id\nb,2", "3,c", "name,id\nd,4", "name,id"}),
              ElementsAre("1|a|NULL", "2|b|NULL", "4|d|NULL", HasSubstr("prop.header"),
                          HasSubstr("prop.header")));
  EXPECT_THAT(decode(kCsv, {{"header", "id"}, {"skipHeader", "true"}}, {"number\n1"}),
              ElementsAre("1|NULL|NULL"));
}

TEST(MessageFormats, AvroMayHaveAPrefixAndSeveralKindsOfRecord) {
  const std::string schema =
      fmt::format(R"(["null", {}, {{"type": "record", "name": "S", "fields": [{}]}}])",
                  avroRecordSchema(R"({"name": "id", "type": "int"})"),
                  R"({"name": "name", "type": "string"})");
  EXPECT_THAT(decode(kAvro, {{"schema", schema}, {"leading.bytes.to.strip", "2"}},
                     {"..\2" + avroLong(7), "..\4" + avroBytes("a"), "..\0"s, ".", "..\2\2\2"}),
              ElementsAre("7|NULL|NULL", "NULL|a|NULL", HasSubstr("not a record"),
                          HasSubstr("shorter than"), HasSubstr("more after the record")));
}

TEST(MessageFormats, FramedJsonNeedsNoRegistry) {
  EXPECT_THAT(decode("json.confluent.KafkaConfluentSchemaRegistryJsonMessageDecoder", {},
                     {"\0\0\0\0\1"s + R"({"id": 1})", R"({"id": 2})"}),
              ElementsAre("1|NULL|NULL", HasSubstr("zero byte")));
}

TEST(MessageFormats, SettingsThatCannotWorkAreNamed) {
  const std::string url = "schema.registry.rest.url";
  const std::vector<std::tuple<std::string_view, Properties, std::string>> cases = {
      {kAvro, {}, "decoder.prop.schema"},
      {kAvro, {{"schema", "{}"}}, "not a valid Avro schema"},
      {kCsv, {{"delimiter", "ab"}}, "delimiter"},
      {kFramedAvro, {}, url},
      {kFramedAvro, {{url, "file:///schemas"}}, "http://host:port"},
      {kFramedAvro, {{url, "http://ann:hunter2@127.0.0.1:1"}}, "basic.auth.user.info"},
      {kFramedAvro,
       {{url, "http://127.0.0.1:1"}, {"basic.auth.credentials.source", "SASL_INHERIT"}},
       "only USER_INFO"},
      {"protobuf.ProtoBufMessageDecoder", {{"descriptorFile", "s3://b/a.desc"}}, "each server"},
      {"protobuf.ProtoBufCodeGenMessageDecoder", {}, "CodeGenMessageDecoder is not supported"},
  };
  for (const auto& [decoder, properties, words] : cases) {
    const std::string message = configWith(decoder, properties).status().message();
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_THAT(message, Not(HasSubstr("hunter2")));
  }
}

TEST(MessageFormats, AConfigWithItsSecretsHiddenStillParses) {
  const auto config =
      configWith(kFramedAvro, {{"schema.registry.rest.url", "http://127.0.0.1:1"},
                               {"basic.auth.credentials.source", "USER_INFO"},
                               {"schema.registry.basic.auth.user.info", "a:hunter2"},
                               {"bearer.auth.token", "hunter3"}});
  EXPECT_THAT(config->public_json, Not(HasSubstr("hunter")));
  EXPECT_TRUE(config->ignored.empty());
  EXPECT_TRUE(parseTableConfig(config->public_json).ok());
}

TEST(MessageFormats, AProtobufImportMayBeMissingIfItDefinesNoFieldsType) {
  const auto outcome = [](std::string_view field) {
    const std::string text = fmt::format(
        R"(syntax = "proto3"; import "confluent/meta.proto"; message A {{ {} }} message B {{}})",
        field);
    return catchFailure([&] { ProtobufTypes(RegisteredSchema{.text = text}).named("A"); });
  };
  EXPECT_EQ(outcome(R"(int32 a = 1 [(confluent.field_meta) = {doc: "x"}];)").message(), "");
  EXPECT_THAT(outcome("confluent.Thing a = 1;").message(), HasSubstr("type of A.a"));
  EXPECT_EQ(outcome("int32 a = ;").code(), ErrorCode::kUnsupported);
}

}  // namespace
}  // namespace gamay

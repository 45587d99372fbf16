// A stream's message in each format, with the decoder's one setting that is itself parsed.
#include <google/protobuf/descriptor.pb.h>

#include "common/check.h"
#include "fuzz/avro_samples.h"
#include "fuzz/fuzz_target.h"
#include "fuzz/sample_table.h"
#include "ingest/message_decoder.h"
#include "ingest/messages/protobuf_types.h"
#include "net/json_text.h"
#include "segment/table_spec.h"
#include "support/segments.h"
#include "unit/ingest/test_table.h"

namespace gamay::fuzz {
namespace {

using namespace std::string_view_literals;

struct Decoding {
  std::string_view decoder;
  std::string_view setting;
  std::string_view more_config;
};

constexpr std::array kDecodings = {
    Decoding{"json.JSONMessageDecoder", "unused"},
    Decoding{"json.JSONMessageDecoder", "unused", R"j("ingestionConfig": {
      "continueOnError": true, "complexTypeConfig": {"fieldsToUnnest": ["j.p"]},
      "transformConfigs": [{"columnName": "s", "transformFunction": "upper(\"j.p.c\")"}]},)j"},
    Decoding{"csv.CSVMessageDecoder", "header"},
    Decoding{"avro.SimpleAvroMessageDecoder", "schema"},
    Decoding{"protobuf.ProtoBufMessageDecoder", "descriptorFile"},
};

std::string writeDescriptorFile() {
  ProtobufTypes types(RegisteredSchema{.text = R"(syntax = "proto3"; message Row {
    int32 i = 1; string s = 2; repeated sint64 ints = 3; Row j = 4; map<string, double> note = 5;
    bytes bytes = 6; uint64 ts = 7; float f = 8; })"});
  google::protobuf::FileDescriptorSet files;
  types.named("Row").GetDescriptor()->file()->CopyTo(files.add_file());
  writeScratchFile("row.desc", files.SerializeAsString());
  return scratchFolder() + "/row.desc";
}

void parse(std::string_view input) {
  static const std::string kDescriptorFile = writeDescriptorFile();
  const Decoding& decoding = kDecodings[takeChoice(input, kDecodings.size())];
  const auto [value, payload] = splitParts<2>(input);
  const std::string stream = fmt::format(
      R"("streamType": "kafka", "stream.kafka.topic.name": "e", "stream.kafka.broker.list": "127.0.0.1:1",
         "stream.kafka.decoder.class.name": "org.apache.pinot.plugin.inputformat.{}",
         "stream.kafka.decoder.prop.{}": {})",
      decoding.decoder, decoding.setting,
      jsonString(decoding.setting == "descriptorFile" ? kDescriptorFile : value));
  const TableConfig config =
      valueOrFail(parseTableConfig(sampleConfigJson(stream, decoding.more_config)));
  MessageDecoder decoder(sampleSchema(), config, kTestClock);
  const std::array<StreamMessage, 2> messages = {
      {{StreamOffset{0}, payload}, {StreamOffset{1}, payload}}};
  failIfError(decoder.prepare(messages));
  const DecodedMessages& decoded = decoder.decode(messages);
  GAMAY_CHECK(decoded.message_count > 0 && decoded.offsets.size() == decoded.rows.rows.size);
  if (!decoded.rejected.empty()) fail(ErrorCode::kInvalidArgument, "{}", decoded.rejected[0].cause);
  // A row that was accepted must be one that each index takes.
  ConsumingSegment(segmentSpecFor(sampleSchema(), sampleConfig())).append(decoded.rows);
}

std::vector<std::string> seeds() {
  return {withChoice(0, joinParts({"", sampleRows(1)})),
          withChoice(1, joinParts({"", sampleRows(1)})),
          withChoice(2, joinParts({"i,s,ints,big,ts", "1,\"a\"\"b\",7;8,1e3,2024-02-29 10:00:00"})),
          withChoice(3, joinParts({kSampleAvroSchema, sampleAvroRecord()})),
          withChoice(
              4, joinParts({"", "\x08\x01\x12\x01z\x1a\x02\x01\x02\x22\x02\x08\x05\x38\x01"sv}))};
}

}  // namespace

const FuzzTarget kMessages{"messages", parse, seeds};

}  // namespace gamay::fuzz

#include "ingest/messages/message_parser.h"

#include "ingest/avro/avro_schema.h"
#include "ingest/byte_order_mark.h"
#include "ingest/json_row_parser.h"
#include "ingest/messages/avro_messages.h"
#include "ingest/messages/confluent_frame.h"
#include "ingest/messages/csv_messages.h"
#include "ingest/messages/protobuf_messages.h"
#include "ingest/reader_options.h"

namespace gamay {
namespace {

class JsonMessageParser final : public MessageParser {
 public:
  JsonMessageParser(bool is_framed, RowWriter& rows) : is_framed_(is_framed), parser_(rows) {}

  void parse(std::span<const StreamMessage> messages, MessageRecords& records) override {
    records.addEach(messages, [&](std::string_view payload) {
      parser_.addValues(withoutByteOrderMark(is_framed_ ? requireFrame(payload).body : payload));
      records.endRecord();
    });
  }

 private:
  const bool is_framed_;
  JsonRowParser parser_;
};

void checkFormat(const MessageFormat& format) {
  if (format.encoding == MessageEncoding::kCsv) {
    failIfError(parseReaderOptions("csv", format.csv_properties).status());
  } else if (format.encoding == MessageEncoding::kAvro && !format.is_framed) {
    const AvroSchema schema(format.avro_schema);
  }
}

}  // namespace

std::unique_ptr<MessageParser> makeMessageParser(const MessageFormat& format, const Schema& schema,
                                                 RowWriter& rows) {
  switch (format.encoding) {
    case MessageEncoding::kCsv:
      return makeCsvMessageParser(format, rows);
    case MessageEncoding::kAvro:
      return makeAvroMessageParser(format, rows);
    case MessageEncoding::kProtobuf:
      return makeProtobufMessageParser(format, schema, rows);
    case MessageEncoding::kJson:
      break;
  }
  return std::make_unique<JsonMessageParser>(format.is_framed, rows);
}

Status checkMessageFormats(const StreamConfig& stream) {
  for (const TopicConfig& topic : stream.topics) {
    if (!topic.format) continue;
    GAMAY_RETURN_IF_ERROR(catchFailure([&] {
                            checkFormat(*topic.format);
                          }).withContext("stream.kafka.decoder.prop of the topic " + topic.name));
  }
  return {};
}

}  // namespace gamay

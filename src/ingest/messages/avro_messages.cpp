#include "ingest/messages/avro_messages.h"

#include "ingest/avro/avro_row_decoder.h"
#include "ingest/messages/framed_parser.h"

namespace gamay {
namespace {

class AvroReader {
 public:
  AvroReader(std::string_view schema, std::span<const std::string> references, RowWriter& rows)
      : schema_(schema, references), decoder_(schema_, rows) {}

  void addValues(std::string_view bytes) {
    AvroInput input(bytes);
    decoder_.addValues(input);
    // The bytes do not describe themselves, so this is often the one sign of a wrong schema.
    if (input.bytesLeft() > 0) AvroInput::failAsDamaged("there is more after the record");
  }

 private:
  const AvroSchema schema_;
  AvroRowDecoder decoder_;
};

class PlainAvroParser final : public MessageParser {
 public:
  PlainAvroParser(const MessageFormat& format, RowWriter& rows)
      : prefix_bytes_(format.avro_prefix_bytes), reader_(format.avro_schema, {}, rows) {}

  void parse(std::span<const StreamMessage> messages, MessageRecords& records) override {
    records.addEach(messages, [&](std::string_view payload) {
      if (payload.size() < prefix_bytes_) {
        fail(ErrorCode::kInvalidArgument, "the message is shorter than leading.bytes.to.strip");
      }
      reader_.addValues(payload.substr(prefix_bytes_));
      records.endRecord();
    });
  }

 private:
  const size_t prefix_bytes_;
  AvroReader reader_;
};

}  // namespace

std::unique_ptr<MessageParser> makeAvroMessageParser(const MessageFormat& format, RowWriter& rows) {
  if (!format.is_framed) return std::make_unique<PlainAvroParser>(format, rows);
  return std::make_unique<FramedParser<AvroReader>>(
      format.registry, "AVRO", [&rows](const RegisteredSchema& schema) {
        std::vector<std::string> references;
        references.reserve(schema.references.size());
        for (const SchemaFile& file : schema.references) references.push_back(file.text);
        return std::make_unique<AvroReader>(schema.text, references, rows);
      });
}

}  // namespace gamay

#include "ingest/messages/protobuf_messages.h"

#include "ingest/avro/avro_input.h"
#include "ingest/messages/framed_parser.h"
#include "ingest/messages/protobuf_row_decoder.h"
#include "ingest/messages/protobuf_types.h"
#include "storage/input_file.h"

namespace gamay {
namespace {

constexpr uint64_t kDescriptorBytesMax = uint64_t{16} << 20;
constexpr int64_t kTypePathLengthMax = 32;

std::string readDescriptorFile(const std::string& path) {
  const std::unique_ptr<InputFile> file = valueOrFail(openLocalInput(path));
  if (file->size() > kDescriptorBytesMax) {
    fail(ErrorCode::kUnsupported, "it is larger than {} MiB", kDescriptorBytesMax >> 20);
  }
  std::string bytes(file->size(), '\0');
  failIfError(file->read(0, bytes));
  return bytes;
}

class PlainProtobufParser final : public MessageParser {
 public:
  PlainProtobufParser(const MessageFormat& format, const Schema& schema, RowWriter& rows)
      : types_(readDescriptorFile(format.descriptor_path)),
        decoder_(types_.named(format.protobuf_message), schema, rows) {}

  void parse(std::span<const StreamMessage> messages, MessageRecords& records) override {
    records.addEach(messages, [&](std::string_view payload) {
      decoder_.addValues(payload);
      records.endRecord();
    });
  }

 private:
  ProtobufTypes types_;
  ProtobufRowDecoder decoder_;
};

// A schema defines several types, so the frame goes on with the path to one of them.
class FramedProtobufReader {
 public:
  FramedProtobufReader(const RegisteredSchema& registered, const Schema& schema, RowWriter& rows)
      : types_(registered), schema_(schema), rows_(rows) {}

  void addValues(std::string_view body) {
    if (!catchFailure([&] { takePath(body); }).ok()) {
      fail(ErrorCode::kInvalidArgument, "the frame does not say which type the message is of");
    }
    auto found = decoders_.find(path_);
    if (found == decoders_.end()) {
      found = decoders_.try_emplace(path_, types_.at(path_), schema_, rows_).first;
    }
    found->second.addValues(body);
  }

 private:
  // Its length and then its steps, each written as Avro writes a long. An empty one stands for [0].
  void takePath(std::string_view& body) {
    AvroInput input(body);
    const int64_t length = input.readLong();
    if (length < 0 || length > kTypePathLengthMax) AvroInput::failAsDamaged("a wrong length");
    path_.assign(std::max<int64_t>(length, 1), 0);
    for (int64_t i = 0; i < length; ++i) path_[i] = input.readLong();
    body.remove_prefix(body.size() - input.bytesLeft());
  }

  ProtobufTypes types_;
  const Schema& schema_;
  RowWriter& rows_;
  std::vector<int64_t> path_;
  std::map<std::vector<int64_t>, ProtobufRowDecoder> decoders_;
};

}  // namespace

std::unique_ptr<MessageParser> makeProtobufMessageParser(const MessageFormat& format,
                                                         const Schema& schema, RowWriter& rows) {
  if (format.is_framed) {
    return std::make_unique<FramedParser<FramedProtobufReader>>(
        format.registry, "PROTOBUF", [&schema, &rows](const RegisteredSchema& registered) {
          return std::make_unique<FramedProtobufReader>(registered, schema, rows);
        });
  }
  auto parser =
      catchFailure([&] { return std::make_unique<PlainProtobufParser>(format, schema, rows); });
  failIfError(parser.status().withContext("the descriptorFile " + format.descriptor_path));
  return *std::move(parser);
}

}  // namespace gamay

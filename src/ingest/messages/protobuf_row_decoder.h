// Reads Protobuf messages of one type as rows.
//
// In JSON, a message is an object of its fields, as in Pinot, whose configs reach into a Timestamp
// for its `seconds`. A column that is given a whole Timestamp or wrapper gets the value itself.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/row_writer.h"

namespace google::protobuf {
class FieldDescriptor;
class Message;
}  // namespace google::protobuf

namespace gamay {

// For one thread.
class ProtobufRowDecoder {
 public:
  // The type of `prototype`, and `rows`, must outlive the decoder. Throws as matchColumns() does.
  ProtobufRowDecoder(const google::protobuf::Message& prototype, const Schema& schema,
                     RowWriter& rows);
  ~ProtobufRowDecoder();

  // Gives the columns a message's values, and leaves it to the caller to end the row. Throws a
  // kInvalidArgument Failure.
  void addValues(std::string_view bytes);

 private:
  struct Step {
    const google::protobuf::FieldDescriptor* field = nullptr;
    ColumnWriter* column = nullptr;
    bool unwraps = false;  // It takes a Timestamp or a wrapper as the value that it stands for.
  };

  std::unique_ptr<google::protobuf::Message> message_;
  std::vector<Step> steps_;
  std::string scratch_;
};

}  // namespace gamay

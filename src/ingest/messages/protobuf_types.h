// Protobuf's message types, learnt at run time.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ingest/messages/schema_registry.h"

namespace google::protobuf {
class Message;
}

namespace gamay {

// The well-known types of google/protobuf/ are always among them. All throw a Failure: kUnsupported
// if a definition cannot be used, and kInvalidArgument for a type that is not there.
class ProtobufTypes {
 public:
  using Message = google::protobuf::Message;

  // From what `protoc --descriptor_set_out` writes.
  explicit ProtobufTypes(std::string_view descriptor_set);
  // From the text of .proto files.
  explicit ProtobufTypes(const RegisteredSchema& schema);
  ~ProtobufTypes();

  // Each gives an empty message, which lives as long as this object.
  // By its full name or an end of that, as in "Order". With no name, the only one of the last file.
  const Message& named(std::string_view name);
  // By its position in the last file, and then in each message around it.
  const Message& at(std::span<const int64_t> path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gamay

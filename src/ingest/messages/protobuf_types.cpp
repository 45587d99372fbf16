#include "ingest/messages/protobuf_types.h"

#include <fmt/ranges.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "common/value_text.h"

namespace gamay {
namespace {

namespace pb = google::protobuf;

[[noreturn]] void failAsUnusable(std::string_view cause) {
  fail(ErrorCode::kUnsupported, "the Protobuf definitions cannot be used: {}",
       escapeControls(cause));
}

class FirstError final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }
  void RecordError(absl::string_view /*file*/, absl::string_view element,
                   const pb::Message* /*descriptor*/, ErrorLocation /*location*/,
                   absl::string_view message) override {
    if (text.empty()) text = fmt::format("{}: {}", element, message);
  }

  std::string text;
};

pb::FileDescriptorProto parseProtoText(const SchemaFile& source) {
  pb::io::ArrayInputStream input(source.text.data(), static_cast<int>(source.text.size()));
  FirstError error;
  pb::io::Tokenizer tokens(&input, &error);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&error);
  pb::FileDescriptorProto file;
  if (!parser.Parse(&tokens, &file)) failAsUnusable(error.text);
  file.set_name(source.name);
  return file;
}

}  // namespace

struct ProtobufTypes::State {
  void build(const pb::FileDescriptorSet& set) {
    // An import that is missing may define only options, as confluent/meta.proto does.
    pool.AllowUnknownDependencies();
    for (const pb::FileDescriptorProto& file : set.file()) {
      if (!given.Add(file)) failAsUnusable(fmt::format("{} repeats a name", file.name()));
    }
    for (const pb::FileDescriptorProto& file : set.file()) {
      last_file = pool.FindFileByName(file.name());
      if (last_file == nullptr) failAsUnusable(error.text);
      for (int i = 0; i < last_file->message_type_count(); ++i) add(*last_file->message_type(i));
    }
  }

  void add(const pb::Descriptor& message) {
    messages.push_back(&message);
    for (int i = 0; i < message.field_count(); ++i) {
      const pb::FieldDescriptor& field = *message.field(i);
      if ((field.message_type() != nullptr && field.message_type()->is_placeholder()) ||
          (field.enum_type() != nullptr && field.enum_type()->is_placeholder())) {
        failAsUnusable(fmt::format(
            "the type of {} is in a file that is missing; give protoc --include_imports, or "
            "register that file as a reference",
            field.full_name()));
      }
    }
    for (int i = 0; i < message.nested_type_count(); ++i) add(*message.nested_type(i));
  }

  pb::SimpleDescriptorDatabase given;
  pb::DescriptorPoolDatabase well_known{*pb::DescriptorPool::generated_pool()};
  pb::MergedDescriptorDatabase all{&given, &well_known};
  FirstError error;
  pb::DescriptorPool pool{&all, &error};
  pb::DynamicMessageFactory factory;
  const pb::FileDescriptor* last_file = nullptr;
  std::vector<const pb::Descriptor*> messages;
};

ProtobufTypes::ProtobufTypes(std::string_view descriptor_set) : state_(std::make_unique<State>()) {
  pb::FileDescriptorSet set;
  if (!set.ParseFromString(descriptor_set) || set.file().empty()) {
    failAsUnusable("write them with protoc --include_imports --descriptor_set_out");
  }
  state_->build(set);
}

ProtobufTypes::ProtobufTypes(const RegisteredSchema& schema) : state_(std::make_unique<State>()) {
  pb::FileDescriptorSet set;
  for (const SchemaFile& file : schema.references) *set.add_file() = parseProtoText(file);
  *set.add_file() = parseProtoText({"registered-schema.proto", schema.text});
  state_->build(set);
}

ProtobufTypes::~ProtobufTypes() = default;

const pb::Message& ProtobufTypes::named(std::string_view name) {
  std::vector<const pb::Descriptor*> found;
  std::vector<std::string_view> choices;
  const std::string ending = fmt::format(".{}", name);
  for (const pb::Descriptor* message : state_->messages) {
    if (message->full_name() == name) return *state_->factory.GetPrototype(message);
    const bool is_main =
        message->file() == state_->last_file && message->containing_type() == nullptr;
    if (is_main) choices.push_back(message->full_name());
    if (name.empty() ? is_main : message->full_name().ends_with(ending)) found.push_back(message);
  }
  if (found.size() != 1) {
    fail(ErrorCode::kInvalidArgument, "protoClassName must name one message, such as {}",
         quoteForMessage(fmt::to_string(fmt::join(choices, ", "))));
  }
  return *state_->factory.GetPrototype(found.front());
}

const pb::Message& ProtobufTypes::at(std::span<const int64_t> path) {
  const pb::FileDescriptor& file = *state_->last_file;
  const pb::Descriptor* message = nullptr;
  for (const int64_t position : path) {
    // A map's entries are a type to libprotobuf, but are not counted in the path.
    const int count = message == nullptr ? file.message_type_count() : message->nested_type_count();
    const pb::Descriptor* inner = nullptr;
    int64_t seen = 0;
    for (int i = 0; i < count && inner == nullptr; ++i) {
      const pb::Descriptor* each =
          message == nullptr ? file.message_type(i) : message->nested_type(i);
      if (!each->options().map_entry() && seen++ == position) inner = each;
    }
    message = inner;
    if (message == nullptr) break;
  }
  if (message == nullptr) {
    fail(ErrorCode::kInvalidArgument, "its schema has no message type at [{}]",
         fmt::join(path, ", "));
  }
  return *state_->factory.GetPrototype(message);
}

}  // namespace gamay

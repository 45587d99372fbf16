// Parses messages whose schemas are in a registry.
//
// A message is rejected only for what holds on every replica: it has no frame, or the registry has
// no schema for it, or none that could describe a row. Any other trouble stalls the partition.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "ingest/messages/confluent_frame.h"
#include "ingest/messages/message_parser.h"
#include "ingest/messages/schema_registry.h"

namespace gamay {

// A Reader is made from one schema. Its addValues(body) gives the columns one record's values.
template <typename Reader>
class FramedParser final : public MessageParser {
 public:
  // Throws kInvalidArgument to reject the schema's messages, and any other Failure to stall.
  using MakeReader = std::function<std::unique_ptr<Reader>(const RegisteredSchema&)>;

  FramedParser(const SchemaRegistryConfig& config, std::string schema_type, MakeReader make_reader)
      : registry_(config),
        readers_max_(config.cached_schemas_max),
        schema_type_(std::move(schema_type)),
        make_reader_(std::move(make_reader)) {}

  Status prepare(std::span<const StreamMessage> messages) override {
    if (readers_.size() > readers_max_) readers_.clear();
    for (const StreamMessage& message : messages) {
      const std::optional<ConfluentFrame> frame = findFrame(message.payload);
      if (frame && !readers_.contains(frame->schema_id)) wanted_.insert(frame->schema_id);
    }
    if (wanted_.empty()) return {};
    // That an id is unknown is not kept, since a schema may yet be registered under it.
    GAMAY_ASSIGN_OR_RETURN(const auto schemas, registry_.fetch(wanted_));
    for (const auto& [id, schema] : schemas) GAMAY_RETURN_IF_ERROR(addReader(id, schema));
    wanted_.clear();
    return {};
  }

  void parse(std::span<const StreamMessage> messages, MessageRecords& records) override {
    records.addEach(messages, [&](std::string_view payload) {
      const ConfluentFrame frame = requireFrame(payload);
      const auto found = readers_.find(frame.schema_id);
      if (found == readers_.end()) {
        fail(ErrorCode::kInvalidArgument, "the schema registry has no schema {}", frame.schema_id);
      }
      if (!found->second.ok()) throw Failure(found->second.status());
      (*found->second)->addValues(frame.body);
      records.endRecord();
    });
  }

 private:
  Status addReader(int32_t id, const RegisteredSchema& schema) {
    Result<std::unique_ptr<Reader>> reader = catchFailure([&] {
      if (schema.type != schema_type_) {
        fail(ErrorCode::kInvalidArgument,
             "it is not of the type {}; check stream.kafka.decoder.class.name", schema_type_);
      }
      return make_reader_(schema);
    });
    if (!reader.ok()) {
      Status fault = reader.status().withContext(fmt::format("schema {} of the registry", id));
      if (fault.code() != ErrorCode::kInvalidArgument) return fault;
      reader = std::move(fault);
    }
    readers_.insert_or_assign(id, std::move(reader));
    return {};
  }

  SchemaRegistry registry_;
  const size_t readers_max_;
  const std::string schema_type_;
  const MakeReader make_reader_;
  std::map<int32_t, Result<std::unique_ptr<Reader>>> readers_;
  std::set<int32_t> wanted_;  // They outlast a failure, so the stall lasts until they are fetched.
};

}  // namespace gamay

// How a topic's messages are encoded: Pinot's decoder class, and its properties.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gamay {

class ConfigNode;

enum class MessageEncoding : uint8_t { kJson, kCsv, kAvro, kProtobuf };

struct SchemaRegistryConfig {
  std::vector<std::string> urls;  // Of the same registry's servers.
  std::string user_and_password;  // "user:password". A secret, as is the token.
  std::string bearer_token;
  std::string authority_file;  // PEM. Empty for the machine's own authorities.
  size_t cached_schemas_max = 0;
};

struct MessageFormat {
  MessageEncoding encoding = MessageEncoding::kJson;
  // Each message starts with Confluent's frame, which holds the id of its schema in the registry.
  bool is_framed = false;
  SchemaRegistryConfig registry;  // Not for JSON, which needs no schema.

  std::map<std::string, std::string> csv_properties;  // As the reader of CSV files takes them.

  // Without a frame.
  std::string avro_schema;
  size_t avro_prefix_bytes = 0;  // Before the record.
  std::string descriptor_path;   // Of a Protobuf FileDescriptorSet, on each server.
  std::string protobuf_message;  // Empty if that has only one.
};

// Each takes a map of stream settings, and throws as ConfigNode does.
std::shared_ptr<const MessageFormat> readKafkaMessageFormat(const ConfigNode& settings);
void requireLocalStreamOfJson(const ConfigNode& settings);

}  // namespace gamay

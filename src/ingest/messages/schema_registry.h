// A client of Confluent's schema registry, and of those that answer as it does.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/status.h"
#include "table/message_format.h"

namespace gamay {

struct SchemaFile {
  std::string name;  // By which other files refer to it.
  std::string text;
};

struct RegisteredSchema {
  std::string type;  // AVRO, PROTOBUF or JSON.
  std::string text;
  std::vector<SchemaFile> references;  // Each after those that it refers to in turn.
};

// For one thread.
class SchemaRegistry {
 public:
  explicit SchemaRegistry(const SchemaRegistryConfig& config);
  ~SchemaRegistry();

  // Leaves out an id only if the registry itself says that it has no such schema. Anything else is
  // kUnavailable, be it silence, a refused login or a proxy's 404. No error holds a secret.
  Result<std::map<int32_t, RegisteredSchema>> fetch(const std::set<int32_t>& ids);

 private:
  class Client;
  std::unique_ptr<Client> client_;
  std::set<int32_t> unknown_before_;
};

}  // namespace gamay

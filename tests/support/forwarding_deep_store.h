// A base for deep stores that put a fault in front of some of another's calls.
#pragma once

#include "cluster/deep_store.h"

namespace gamay {

class ForwardingDeepStore : public DeepStore {
 public:
  Status put(TableId table, const std::string& name, std::string_view bytes) override {
    return real().put(table, name, bytes);
  }
  Status fetch(TableId table, const std::string& name, WritableFile& target) override {
    return real().fetch(table, name, target);
  }
  Status readRange(TableId table, const std::string& name, uint64_t offset,
                   std::span<char> target) override {
    return real().readRange(table, name, offset, target);
  }
  Result<uint64_t> sizeBytes(TableId table, const std::string& name) override {
    return real().sizeBytes(table, name);
  }
  Result<std::vector<std::string>> list(TableId table) override { return real().list(table); }
  Status remove(TableId table, const std::string& name) override {
    return real().remove(table, name);
  }
  Status removeTable(TableId table) override { return real().removeTable(table); }

 private:
  virtual DeepStore& real() = 0;
};

}  // namespace gamay

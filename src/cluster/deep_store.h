// The durable home of sealed segments. Metadata, never a listing, says which of its files count.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/ids.h"
#include "cluster/records.h"
#include "common/status.h"

namespace gamay {

class WritableFile;

// Safe to call from any thread. A name is written once.
class DeepStore {
 public:
  virtual ~DeepStore() = default;

  // Durable on success. Readers see all of `bytes` or no file; after an error, either may hold.
  virtual Status put(TableId table, const std::string& name, std::string_view bytes) = 0;
  // Appends the file to `target`. kNotFound if it is absent.
  virtual Status fetch(TableId table, const std::string& name, WritableFile& target) = 0;
  // Fills `target`. It tries once, and may be called again after kUnavailable.
  virtual Status readRange(TableId table, const std::string& name, uint64_t offset,
                           std::span<char> target) = 0;
  // kNotFound if it is absent.
  virtual Result<uint64_t> sizeBytes(TableId table, const std::string& name) = 0;
  // Also lists what an interrupted put() left behind.
  virtual Result<std::vector<std::string>> list(TableId table) = 0;

  // What is absent already is no error.
  virtual Status remove(TableId table, const std::string& name) = 0;
  virtual Status removeTable(TableId table) = 0;
};

// A name that no other file has had.
std::string newSegmentFileName(std::string_view segment);

}  // namespace gamay

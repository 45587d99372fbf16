// A user's data file, wherever it lies, read by range so that it need not fit in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "common/status.h"
#include "storage/file_system.h"

namespace gamay {

// Safe to read from any thread.
class InputFile {
 public:
  virtual ~InputFile() = default;

  virtual uint64_t size() const = 0;
  // Fills all of `target`, which must end within size(). Reads of an object store are requests, so
  // make them large. kIoError if the file has shrunk.
  virtual Status read(uint64_t offset, std::span<char> target) const = 0;
};

// A regular file of this machine.
Result<std::unique_ptr<InputFile>> openLocalInput(const Path& path);
// `bytes` must outlive the file.
std::unique_ptr<InputFile> inputOfBytes(std::string_view bytes);

}  // namespace gamay

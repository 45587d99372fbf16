// Bytes that may be too many for memory: they are appended, and then read in place.
#pragma once

#include <string>
#include <string_view>

#include "common/status.h"

namespace gamay {

// Past a few megabytes, they go to a nameless file in the machine's temporary folder, which is gone
// when this or the process is. For one thread at a time.
class Spool {
 public:
  Spool() = default;
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  Status append(std::string_view bytes);
  // Ends the appending. The bytes are valid while the spool is.
  Result<std::string_view> bytes();

 private:
  Status flush();

  std::string buffer_;
  int file_ = -1;
  size_t file_bytes_ = 0;
  void* mapping_ = nullptr;
};

}  // namespace gamay

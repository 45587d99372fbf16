// A file that is written once and then read in place, whatever its size. It is never durable.
#pragma once

#include "common/spool.h"
#include "storage/file_system.h"

namespace gamay {

class ScratchFile final : public WritableFile {
 public:
  Status append(std::string_view bytes) override { return spool_.append(bytes); }
  Status sync() override { return {}; }
  Status close() override { return {}; }

  // Ends the writing. The bytes are valid while this file is.
  Result<std::string_view> bytes() { return spool_.bytes(); }

 private:
  Spool spool_;
};

}  // namespace gamay

// Bytes that would take too much memory: they are written once, and then read in place.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "storage/input_file.h"
#include "storage/temporary_directory.h"

namespace gamay {

// A few bytes stay in memory, and more go to the machine's temporary folder. Nothing is synced.
class ScratchFile final : public WritableFile {
 public:
  Status append(std::string_view bytes) override;
  Status sync() override { return {}; }
  Status close() override { return {}; }

  // Ends the writing. The bytes are valid while this file is.
  Result<std::string_view> bytes();

 private:
  std::string small_;
  std::optional<TemporaryDirectory> folder_;
  std::unique_ptr<WritableFile> file_;
  std::shared_ptr<const MappedFile> mapped_;
};

// Appends all of `input` to `output`, a piece at a time.
Status copyFile(const InputFile& input, WritableFile& output);

}  // namespace gamay

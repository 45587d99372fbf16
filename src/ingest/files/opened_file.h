// The step between an InputFile and the reader of its format.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ingest/reader_options.h"
#include "storage/input_file.h"
#include "storage/temporary_directory.h"

namespace gamay {

// Throws a Failure.
class OpenedFile {
 public:
  // Refuses an archive or a workbook by name. `file` must outlive this.
  explicit OpenedFile(const InputFile& file);
  ~OpenedFile();

  // The first bytes, less any compression.
  const std::string& head() const { return head_; }
  // Parquet, ORC and Avro files say what they are.
  std::optional<FileFormat> markedFormat() const;

  // What to give the reader of `format`, or an error if the file says that it is of another. Binary
  // formats are read out of order, so a file that is compressed whole is first unpacked to the
  // machine's temporary folder.
  const InputFile& inputFor(FileFormat format);

  uint64_t bytesRead() const;

 private:
  class CountedInput;

  std::unique_ptr<CountedInput> input_;
  std::string head_;
  std::optional<TemporaryDirectory> folder_;
  std::unique_ptr<InputFile> unpacked_;
};

}  // namespace gamay

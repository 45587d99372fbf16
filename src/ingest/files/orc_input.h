// What ORC's library needs to read a file that nobody vouches for.
#pragma once

#include <orc/OrcFile.hh>

#include <ostream>

#include "common/batch.h"
#include "ingest/files/arrow_input.h"

namespace gamay {

class OrcInput final : public orc::InputStream {
 public:
  explicit OrcInput(ArrowInput& input) : input_(input) {}

  uint64_t getLength() const override { return input_.size(); }
  uint64_t getNaturalReadSize() const override { return uint64_t{1} << 20; }
  const std::string& getName() const override { return name_; }
  void read(void* target, uint64_t length, uint64_t offset) override {
    input_.require(input_.ReadAt(static_cast<int64_t>(offset), static_cast<int64_t>(length),
                                 /*allow_short_read=*/false, target));
  }

 private:
  ArrowInput& input_;
  std::string name_ = "the file";
};

// The library asks for whatever a damaged length says, and does not look at the result.
class BoundedOrcPool final : public orc::MemoryPool {
 public:
  static constexpr uint64_t kAllocationBytesMax = uint64_t{1} << 30;

  char* malloc(uint64_t bytes) override {
    if (bytes > kAllocationBytesMax) {
      throw std::length_error(fmt::format("{} rows of one column would take more than {} GiB",
                                          kBatchRows, kAllocationBytesMax >> 30));
    }
    return new char[bytes];
  }
  void free(char* memory) override { delete[] memory; }
};

// For one thread. `file` must outlive it.
struct OpenedOrc {
  // With its `tail`, opening reads nothing.
  explicit OpenedOrc(const InputFile& file, const std::string& tail = "") : input(file, "ORC") {
    orc::ReaderOptions options;
    options.setMemoryPool(pool).setErrorStream(no_log);
    if (!tail.empty()) options.setSerializedFileTail(tail);
    reader =
        input.guard([&] { return orc::createReader(std::make_unique<OrcInput>(input), options); });
  }

  ArrowInput input;
  BoundedOrcPool pool;
  std::ostream no_log{nullptr};
  std::unique_ptr<orc::Reader> reader;
};

}  // namespace gamay

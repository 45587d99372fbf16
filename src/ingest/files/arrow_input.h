// Lets Parquet's and ORC's libraries read an InputFile, and turns their errors into ours.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "storage/input_file.h"

namespace gamay {

// For one thread.
class ArrowInput final : public arrow::io::RandomAccessFile {
 public:
  // The most that expect() holds in memory.
  static constexpr int64_t kExpectedBytesMax = int64_t{96} << 20;

  // `format` names the file's kind in errors. `file` must outlive this.
  ArrowInput(const InputFile& file, std::string_view format) : file_(file), format_(format) {}

  uint64_t size() const { return file_.size(); }

  // Until the next call, each of `ranges` is fetched whole when any of it is first read. This turns
  // Arrow's small reads into few requests.
  void expect(const std::vector<arrow::io::ReadRange>& ranges);

  // These throw a Failure: that of the InputFile, if that is what Arrow met.
  [[noreturn]] void failAsUnreadable(std::string_view cause) const;
  void require(const arrow::Status& status) const {
    if (!status.ok()) failAsUnreadable(status.message());
  }
  template <typename T>
  T require(arrow::Result<T> result) const {
    require(result.status());
    return std::move(result).MoveValueUnsafe();
  }
  void requireRowCount(uint64_t declared, uint64_t found) const;
  // Runs `work`, in which Parquet's and ORC's libraries may throw what they like.
  template <typename Work>
  auto guard(Work work) const {
    try {
      return work();
    } catch (const Failure&) {
      throw;
    } catch (const std::exception& error) {
      failAsUnreadable(error.what());
    }
  }

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t count, bool allow_short_read,
                                void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t count,
                                                       bool allow_short_read) override;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t count, void* out) override {
    return ReadAt(position, count, true, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t count) override {
    return ReadAt(position, count, true);
  }
  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(file_.size()); }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

  // Neither format is read as a stream.
  arrow::Result<int64_t> Tell() const override { return notAStream(); }
  arrow::Status Seek(int64_t /*position*/) override { return notAStream(); }
  arrow::Result<int64_t> Read(int64_t /*count*/, void* /*out*/) override { return notAStream(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t /*count*/) override {
    return notAStream();
  }

 private:
  struct Piece {
    int64_t start = 0;
    std::shared_ptr<arrow::Buffer> bytes;  // Null until it is read.
  };

  static arrow::Status notAStream() {
    return arrow::Status::NotImplemented("a read without a position");
  }
  arrow::Result<int64_t> bytesAvailable(int64_t position, int64_t count,
                                        bool allow_short_read) const;
  arrow::Status fetch(int64_t position, int64_t count, void* out);
  // From `position` to the end of the expected range that holds it, or null if there is none.
  arrow::Result<std::shared_ptr<arrow::Buffer>> expectedFrom(int64_t position);

  const InputFile& file_;
  std::string_view format_;
  std::map<int64_t, Piece> pieces_;  // By their ends.
  Status input_error_;
};

}  // namespace gamay

// One version of a file in a lake.
#pragma once

#include <cstdint>
#include <string>

#include "common/checksum.h"
#include "common/status.h"

namespace gamay {

enum class FileLayout : uint8_t { kParquet, kOrc };

struct StoredFile {
  std::string location;  // As LakeStore::locationOf() gives it.
  uint64_t size_bytes = 0;
  // From a listing, and then checked by each read. Empty for a file that is never written twice.
  std::string tag;
  int64_t modified_ms = 0;
  FileLayout layout = FileLayout::kParquet;

  uint64_t id() const { return checksumOf(description()); }
  std::string description() const {
    return fmt::format("{} {} {} {}", size_bytes, modified_ms, tag, location);
  }
};

// A file of the deep store.
struct DeepFile {
  uint64_t table = 0;
  std::string name;
  uint64_t size_bytes = 0;
  uint64_t checksum = 0;
};

// Runs `work`, and has whatever it throws name the file.
template <typename Work>
auto namingFile(std::string_view location, Work work) {
  try {
    return work();
  } catch (const Failure& failure) {
    const Status& cause = failure.status();
    // Neither is the fault of whoever asks.
    const ErrorCode code = cause.code() == ErrorCode::kInvalidArgument ? ErrorCode::kCorrupt
                           : cause.code() == ErrorCode::kNotFound      ? ErrorCode::kIoError
                                                                       : cause.code();
    const Status status(code, cause.message());
    const bool is_named = cause.message().find(location) != std::string::npos;
    throw Failure(is_named ? status : status.withContext(location));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail(ErrorCode::kCorrupt, "{} is damaged: {}", location, error.what());
  }
}

}  // namespace gamay

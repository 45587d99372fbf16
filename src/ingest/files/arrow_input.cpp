#include "ingest/files/arrow_input.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>

#include "common/value_text.h"

namespace gamay {
namespace {

using BufferPointer = std::shared_ptr<arrow::Buffer>;

// Arrow's own pool would keep memory that the rest of the process cannot reuse.
arrow::Result<BufferPointer> allocate(int64_t bytes) {
  return arrow::AllocateBuffer(bytes, arrow::system_memory_pool());
}

}  // namespace

void ArrowInput::expect(const std::vector<arrow::io::ReadRange>& ranges) {
  pieces_.clear();
  int64_t room = kExpectedBytesMax;
  for (const auto& [start, length] : ranges) {
    if (length > room || !bytesAvailable(start, length, false).ok()) continue;
    pieces_[start + length].start = start;
    room -= length;
  }
}

void ArrowInput::failAsUnreadable(std::string_view cause) const {
  failIfError(input_error_);
  fail(ErrorCode::kInvalidArgument, "not a readable {} file: {}", format_, escapeControls(cause));
}

void ArrowInput::requireRowCount(uint64_t declared, uint64_t found) const {
  if (found != declared)
    failAsUnreadable(fmt::format("it declares {} rows, but holds {}", declared, found));
}

arrow::Result<int64_t> ArrowInput::bytesAvailable(int64_t position, int64_t count,
                                                  bool allow_short_read) const {
  const auto size = static_cast<int64_t>(file_.size());
  if (position < 0 || count < 0 || position > size ||
      (count > size - position && !allow_short_read)) {
    return arrow::Status::Invalid("it refers to bytes past its end");
  }
  return std::min(count, size - position);
}

arrow::Status ArrowInput::fetch(int64_t position, int64_t count, void* out) {
  const Status status = file_.read(position, {static_cast<char*>(out), static_cast<size_t>(count)});
  if (status.ok()) return {};
  input_error_ = status;
  return arrow::Status::IOError(status.message());
}

arrow::Result<BufferPointer> ArrowInput::expectedFrom(int64_t position) {
  const auto found = pieces_.upper_bound(position);
  if (found == pieces_.end() || position < found->second.start) return nullptr;
  auto& [end, piece] = *found;
  if (!piece.bytes) {
    ARROW_ASSIGN_OR_RAISE(BufferPointer bytes, allocate(end - piece.start));
    ARROW_RETURN_NOT_OK(fetch(piece.start, bytes->size(), bytes->mutable_data()));
    piece.bytes = std::move(bytes);
  }
  return arrow::SliceBuffer(piece.bytes, position - piece.start);
}

arrow::Result<int64_t> ArrowInput::ReadAt(int64_t position, int64_t count, bool allow_short_read,
                                          void* out) {
  ARROW_ASSIGN_OR_RAISE(count, bytesAvailable(position, count, allow_short_read));
  for (int64_t done = 0; done < count;) {
    char* const target = static_cast<char*>(out) + done;
    ARROW_ASSIGN_OR_RAISE(const BufferPointer expected, expectedFrom(position + done));
    if (!expected) {
      ARROW_RETURN_NOT_OK(fetch(position + done, count - done, target));
      break;
    }
    done += static_cast<int64_t>(std::string_view(*expected).copy(target, count - done));
  }
  return count;
}

arrow::Result<BufferPointer> ArrowInput::ReadAt(int64_t position, int64_t count,
                                                bool allow_short_read) {
  ARROW_ASSIGN_OR_RAISE(count, bytesAvailable(position, count, allow_short_read));
  ARROW_ASSIGN_OR_RAISE(const BufferPointer expected, expectedFrom(position));
  if (expected && expected->size() >= count) return arrow::SliceBuffer(expected, 0, count);
  ARROW_ASSIGN_OR_RAISE(BufferPointer bytes, allocate(count));
  ARROW_RETURN_NOT_OK(ReadAt(position, count, allow_short_read, bytes->mutable_data()));
  return bytes;
}

}  // namespace gamay

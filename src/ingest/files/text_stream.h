// A text file's content, as UTF-8.
#pragma once

#include <string>

#include "ingest/files/byte_stream.h"

namespace gamay {

// A line of CSV, or a JSON object, is held whole.
inline constexpr size_t kRecordBytesMax = size_t{64} << 20;

[[noreturn]] void failForLongRecord(uint64_t line);

// Whether iconv knows the name.
bool isKnownEncoding(const std::string& name);

// Without its compression or byte-order mark, and with the first of it read. A mark decides the
// encoding; without one it is `encoding` or, if that is empty, UTF-8 or UTF-16. Text that is taken
// for UTF-8 is passed on unchecked. `file` must outlive the window.
ByteWindow openText(const InputFile& file, const std::string& encoding);

}  // namespace gamay

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/status.h"

namespace gamay {

class WritableFile;

bool isGzip(std::string_view bytes);

// kCorrupt if the data is damaged or cut short, and kResourceLimit past 2 GiB.
Result<std::string> gunzip(std::string_view compressed);
// The same, appended to `output`, and with a limit of the caller's.
Status gunzip(std::string_view compressed, uint64_t bytes_max, WritableFile& output);

// Appends `pieces`, end to end, as one gzip stream. Favours speed over size.
Status writeGzip(std::span<const std::string_view> pieces, WritableFile& output);

}  // namespace gamay

#pragma once

#include <span>
#include <string_view>

#include "common/status.h"

namespace gamay {

struct Limit;
class WritableFile;

bool isGzip(std::string_view bytes);

// kCorrupt if the data is damaged or cut short, and kResourceLimit past `limit`.
Status gunzip(std::string_view compressed, const Limit& limit, WritableFile& output);

// Appends `pieces`, end to end, as one gzip stream. Favours speed over size.
Status writeGzip(std::span<const std::string_view> pieces, WritableFile& output);

}  // namespace gamay

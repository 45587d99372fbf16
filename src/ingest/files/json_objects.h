// Streams the objects of a JSON file: one after another, each on any number of lines, or one list.
#pragma once

#include <functional>
#include <string_view>

#include "ingest/reader_options.h"
#include "storage/input_file.h"

namespace gamay {

// Objects are cut out by their brackets alone, and are for `take` to judge. Throws a Failure, which
// names the line if `take` returned it or the file's structure is at fault.
void forEachJsonObject(const InputFile& file, const ReaderOptions& options,
                       const std::function<Status(std::string_view object)>& take);

}  // namespace gamay

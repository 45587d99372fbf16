// Works out which rows of a piece Iceberg's delete files leave.
#pragma once

#include "lake/rows/open_lake_file.h"

namespace gamay {

CacheKey keyOfLiveRows(const OpenLakeFile& file, size_t piece);

// It keeps them under that key. Waits for I/O, and throws a Failure.
std::shared_ptr<const LiveRows> liveRowsOf(const OpenLakeFile& file, const FileOutline& outline,
                                           size_t piece, const LakeAccess& access);

}  // namespace gamay

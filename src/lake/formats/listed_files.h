// For the formats that keep no statistics: what a listing lacks is taken from the files' footers.
#pragma once

#include "lake/formats/snapshot_request.h"

namespace gamay {

struct ListedTable {
  std::string location;
  std::vector<LakeField> fields;  // If empty, they are all that the files have.
  std::vector<LakeField> partition_fields;
  std::vector<LakeFile> files;                        // With their constants.
  std::vector<std::string> stored_partition_columns;  // The files have these. They too come last.
};

SharedSnapshot describeListedFiles(const SnapshotRequest& request, ListedTable table);

// Whether a name below `folder` begins with '_' or '.', as those of unfinished files do.
bool isHiddenFile(std::string_view folder, std::string_view location);
// From its text in Hive's or Delta's metadata. A time without an offset is in UTC.
Value partitionValueOf(const LakeField& field, std::optional<std::string_view> text);

inline constexpr std::string_view kHiveNullPartition = "__HIVE_DEFAULT_PARTITION__";

}  // namespace gamay

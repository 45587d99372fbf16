// The files that one manifest of an Iceberg table lists, with what it tells of their values.
#pragma once

#include "lake/formats/iceberg_metadata.h"

namespace gamay {

struct IcebergManifest {
  std::string path;
  int64_t spec = 0;
  int64_t sequence = 0;    // Of the entries that state none.
  int64_t size_bytes = 0;  // If it is known.
};

struct IcebergEntry {
  int64_t sequence = 0;
  std::string partition;                 // Empty if its spec has no field.
  std::shared_ptr<const LakeFile> data;  // Or else the next.
  std::shared_ptr<const DeleteFile> deletes;
  std::string only_target;  // Of position deletes that are all of one file.
};

// Without those that it marks as deleted. Through the cache. Throws a Failure.
std::shared_ptr<const std::vector<IcebergEntry>> readManifest(const LakeAccess& access,
                                                              const IcebergManifest& manifest,
                                                              const IcebergMetadata& table);

}  // namespace gamay

// How each table format is asked for a snapshot. All wait for I/O, and throw a Failure.
#pragma once

#include <memory>

#include "common/as_of.h"
#include "lake/lake_file.h"
#include "lake/remote_file.h"

namespace gamay {

using SharedSnapshot = std::shared_ptr<const LakeSnapshot>;

struct SnapshotRequest {
  const LakeAccess& access;
  bool lists_as_json = false;
  AsOf as_of;
  SharedSnapshot previous;  // It is the answer while it is current. May be null.

  bool isAnsweredBy(std::string_view version) const {
    return previous && previous->version == version;
  }
  // Throws a Failure if it asks for an older one.
  void requireNewest(std::string_view kind_of_table) const {
    if (!as_of.isNewest())
      fail(ErrorCode::kUnsupported, "AS OF is for Iceberg and Delta tables, and this is {}",
           kind_of_table);
  }
};

// A location is as LakeStore::locationOf() gives it.
SharedSnapshot readFolder(const SnapshotRequest& request, const std::string& location,
                          FileLayout layout);
SharedSnapshot readDelta(const SnapshotRequest& request, const std::string& location);
SharedSnapshot readHudi(const SnapshotRequest& request, const std::string& location);
// From the table's folder, or one of its metadata files.
SharedSnapshot readIceberg(const SnapshotRequest& request, const std::string& location);
// From the text of such a file.
SharedSnapshot readIcebergFrom(const SnapshotRequest& request, std::string_view metadata);

}  // namespace gamay

// An external table or a catalog, as what snapshots are read from.
#pragma once

#include "lake/formats/snapshot_request.h"

namespace gamay {

// Safe to call from any thread. Its functions wait for I/O, and throw a Failure.
class LakeSource {
 public:
  virtual ~LakeSource() = default;

  static std::unique_ptr<LakeSource> open(const LakeConfig& config);

  // Of a catalog: "namespace.table" for each.
  virtual std::vector<std::string> listTables(const LakeAccess& /*access*/) { return {}; }
  // `name` is such a one, in any case, and is ignored by an external table. kUnknownTable if the
  // catalog lacks it.
  virtual SharedSnapshot read(const SnapshotRequest& request, std::string_view name) = 0;
};

std::unique_ptr<LakeSource> openRestCatalog(const LakeConfig& config);
std::unique_ptr<LakeSource> openHiveCatalog(const LakeConfig& config);

}  // namespace gamay

// Replays a Delta table's log, from its last checkpoint, up to one version.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "lake/formats/snapshot_request.h"

namespace gamay {

// The actions that still hold.
struct DeltaState {
  nlohmann::json protocol;
  nlohmann::json metadata;
  std::map<std::string, nlohmann::json> adds;  // By path.
};

// Its functions throw a Failure.
class DeltaLog {
 public:
  // `access` must outlive it.
  DeltaLog(const LakeAccess& access, const std::string& table_location);

  int64_t versionFor(const AsOf& as_of) const;
  // Tells a version from the same one of a table that was made anew.
  std::string identify(int64_t version) const;
  DeltaState replayTo(int64_t version) const;

 private:
  std::shared_ptr<const std::string> textOf(const StoredFile& commit) const;
  std::optional<int64_t> recordedTimeOf(const StoredFile& commit) const;
  int64_t versionAt(int64_t time_ms) const;
  void applyCheckpoint(const StoredFile& part, DeltaState& state) const;

  const LakeAccess& access_;
  const std::string folder_;
  std::map<int64_t, StoredFile> commits_;
  std::map<int64_t, std::vector<StoredFile>> checkpoints_;  // Only complete ones.
  bool has_v2_checkpoint_ = false;
};

}  // namespace gamay

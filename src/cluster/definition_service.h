// The calls that a broker makes on the leading controller for CREATE, DROP, REFRESH and INSERT.
#pragma once

#include "cluster/lake_record.h"
#include "planner/view_command.h"

namespace gamay {

struct TableChange {
  std::string name;          // With a suffix, it means only that half of a hybrid table.
  std::string bundle_json;   // As /tableConfigs takes it. Empty to drop the table.
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
};

struct LakeChange {
  // The numbers travel between nodes.
  enum class Action : uint8_t { kCreate, kReplace, kDrop, kAddIndex, kDropIndex, kRefresh };

  Action action = Action::kCreate;
  LakeRecord source;  // After the first two, only its name and kind count, and one index.
  bool is_optional = false;
};

struct ClusteringWait {
  TableId table{};
};

// An INSERT has its rows made into segments a file at a time, and then commits all of those.
struct RowInsertion {
  TableId table{};
  uint64_t id = 0;  // The same in each call.
  std::string parquet;
  std::vector<SegmentRecord> staged;
  bool commits = false;
};

struct StagedRows {
  std::vector<SegmentRecord> segments;
};

struct ChangeReply {
  bool is_changed = false;  // If not, the change was optional and had nothing to do.
  std::vector<std::string> warnings;
  bool is_pending = false;  // A refresh is still under way, so ask again.
};

// Each returns once the live brokers have the change. kAlreadyExists if the name is taken,
// kNotFound if there is nothing to drop, and kInvalidArgument or kUnsupported for a bad definition.
class DefinitionService {
 public:
  virtual ~DefinitionService() = default;

  virtual Result<ChangeReply> changeView(const ViewChange& change) = 0;
  virtual Result<ChangeReply> changeTable(const TableChange& change) = 0;
  virtual Result<ChangeReply> changeLake(const LakeChange& change) = 0;
  // It is pending while minions have any of the table left to cluster.
  virtual Result<ChangeReply> awaitClustering(const ClusteringWait& wait) = 0;
  virtual Result<StagedRows> insertRows(const RowInsertion& insertion) = 0;
};

}  // namespace gamay

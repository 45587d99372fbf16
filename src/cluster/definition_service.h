// The calls that a broker makes on the leading controller for CREATE, DROP and REFRESH.
#pragma once

#include "planner/view_command.h"

namespace gamay {

struct TableChange {
  std::string name;          // With a suffix, it means only that half of a hybrid table.
  std::string bundle_json;   // As /tableConfigs takes it. Empty to drop the table.
  bool is_optional = false;  // IF NOT EXISTS, IF EXISTS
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
};

}  // namespace gamay

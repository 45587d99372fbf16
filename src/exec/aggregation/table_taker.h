// The sink of a final aggregation. A partial step that feeds it directly hands it its last table
// whole, where it would else write out the states for the sink to hash again.
#pragma once

#include <memory>

#include "exec/aggregation/group_states.h"
#include "exec/operator.h"

namespace gamay {

class TableTaker : public Operator {
 public:
  virtual std::shared_ptr<const AggregateShape> shape() const = 0;
  // Says that the rows to come have too many keys for a table within the cache.
  virtual void expectManyKeys(size_t group_bytes) = 0;

  virtual bool takesTable() const = 0;
  // In place of the last pushes. The table must not keep ids.
  virtual void takeTable(std::unique_ptr<GroupStates> groups) = 0;
};

}  // namespace gamay

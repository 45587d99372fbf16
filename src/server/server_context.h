// What the parts of one server share. All of it is safe to use from any thread.
#pragma once

#include <atomic>
#include <functional>

#include "cluster/member.h"
#include "common/clock.h"
#include "common/memory_budget.h"

namespace gamay {

class KeyFolders;
class LocalLog;
class Sealer;
class SegmentCache;

struct ServerContext {
  ClusterMember& member;
  MemoryBudget& memory;
  const Clock& clock;
  SegmentCache& cache;
  KeyFolders& keys;
  Sealer& sealer;
  LocalLog* local_log;  // nullptr outside standalone.
  const std::atomic<bool>& stopping;
  // Has some consuming segment sealed early. False if there is none whose memory could be freed.
  std::function<bool()> free_memory;
};

}  // namespace gamay

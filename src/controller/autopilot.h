// The advisor's automatic mode: it changes the configs and views of the tables that ask for it. The
// ViewKeeper then has minions build what those say.
#pragma once

#include <map>
#include <string>

#include "cluster/background_loop.h"
#include "controller/controller_context.h"

namespace gamay {

class Workload;

// It acts only while its controller leads. A new leader counts every addition as just used.
class Autopilot {
 public:
  // `context` must outlive it.
  explicit Autopilot(ControllerContext& context);

  void requestStop() { loop_.requestStop(); }
  // Also waits for the pass in hand. For the owner's thread.
  void stop() { loop_.stop(); }

 private:
  struct Memory {
    int64_t tended_ms = 0;
    bool awaits_building = false;
    int64_t built_ms = 0;                       // Earlier queries did not have all its additions.
    std::map<std::string, int64_t> used_ms;     // By addition.
    std::map<std::string, uint64_t> too_large;  // The sizes of those that broke the budget.
    std::string fault;
  };

  void runPass();
  void tend(const ClusterState& state, const TableState& table, const Workload& workload,
            Memory& memory);

  ControllerContext& context_;
  std::map<TableId, Memory> memories_;  // For the loop alone.
  BackgroundLoop loop_;
};

}  // namespace gamay

// Where one query's joins on one node leave their key filters, and where its scans wait for them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "exec/wait_list.h"

namespace gamay {

class KeyFilter;
struct QueryContext;

// Safe to use from any thread. Filters are numbered as in the plan.
class KeyFilterBoard {
 public:
  // Passes a message of at most 9 MB to receive() on each other worker. It is called on a query's
  // thread, and must neither wait nor throw. If a message is lost, the scans there wait until the
  // query is stopped.
  using SendToOthers = std::function<void(std::string message)>;

  // For a query that has no other worker.
  KeyFilterBoard() = default;
  // `worker` is this node's place among the query's workers.
  KeyFilterBoard(uint32_t worker, uint32_t worker_count, SendToOthers send);

  uint32_t workerCount() const { return worker_count_; }

  // A partial filter is ready once every worker's part is here.
  void publish(uint32_t filter, bool is_partial, std::shared_ptr<const KeyFilter> keys);

  // A message may come at any time, and more than once. kCorrupt if it is none, kUnsupported if it
  // is of a newer version.
  Status receive(std::string_view message);

  // Null if the filter is not ready, and then `waker` is run when it is, unless it is forgotten.
  std::shared_ptr<const KeyFilter> await(uint32_t filter, const Waker& waker);
  void forget(const Waker& waker);

 private:
  struct Entry {
    std::map<uint32_t, std::shared_ptr<const KeyFilter>> parts;  // By worker, until all are here.
    bool has_all_parts = false;
    std::shared_ptr<const KeyFilter> whole;
    WaitList waiting;
  };

  void addPart(uint32_t filter, uint32_t worker, std::shared_ptr<const KeyFilter> part);
  void complete(uint32_t filter, std::shared_ptr<const KeyFilter> whole);

  const uint32_t worker_ = 0;
  const uint32_t worker_count_ = 1;
  const SendToOthers send_;

  std::mutex mutex_;
  std::map<uint32_t, Entry> entries_;
};

// Whether the query's joins publish filters here, and its scans wait for them.
bool usesKeyFilters(const QueryContext& context);

}  // namespace gamay

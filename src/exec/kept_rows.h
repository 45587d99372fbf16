// Rows that are computed once and read any number of times. Past their memory they go to disk.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "exec/operator.h"
#include "exec/query_context.h"
#include "exec/spill/spill_file.h"

namespace gamay {

// Safe to use from any thread. It must outlive its readers.
class KeptRows final : public Exchange {
 public:
  explicit KeptRows(std::shared_ptr<const QueryContext> context)
      : context_(std::move(context)), memory_(*context_) {}

  Flow send(Batch batch, const Waker& waker) override;
  // Called once, after the last batch. An error fails the readers.
  void finish(const Status& status);

  // Its sources are blocked until finish(), and then give each row once between them.
  std::unique_ptr<RowSupply> makeReader();

 private:
  class Reader;

  // False, and `waker` is run later, if more rows may come.
  bool isWhole(const Waker* waker);

  const std::shared_ptr<const QueryContext> context_;
  std::mutex mutex_;
  OperatorMemory memory_;
  std::vector<Batch> batches_;
  SpilledRun spilled_;
  std::optional<Status> outcome_;
  std::vector<Waker> waiting_;
};

// The same, within one fragment. `types` must outlive it.
std::unique_ptr<Breaker> makeRowBuffer(std::span<const Type> types,
                                       std::shared_ptr<const QueryContext> context);

}  // namespace gamay

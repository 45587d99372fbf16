#include "exec/sort/ordered_receive.h"

#include <atomic>

#include "exec/sort/sorted_runs.h"

namespace gamay {
namespace {

class QueueInput final : public SortedInput {
 public:
  QueueInput(ExchangeQueue& queue, const Waker& waker) : queue_(queue), waker_(waker) {}

  Next next() override {
    ExchangeQueue::Received received = valueOrFail(queue_.receive(waker_));
    return {std::move(received.batch), received.ended};
  }

 private:
  ExchangeQueue& queue_;
  const Waker& waker_;
};

class QueueSource final : public Source {
 public:
  QueueSource(std::vector<std::unique_ptr<SortedInput>> inputs, const SortSpec& spec,
              const QueryContext& context)
      : merge_(std::move(inputs), spec.keys, spec.types, context) {}

  Flow produce(Operator& next) override {
    if (const BatchView* rows = merge_.next()) return next.push(*rows);
    return merge_.hasEnded() ? Flow::kEnough : Flow::kBlocked;
  }

 private:
  SortedMerge merge_;
};

class OrderedReceive final : public RowSupply {
 public:
  OrderedReceive(std::span<const std::shared_ptr<ExchangeQueue>> queues, const SortSpec& spec,
                 const QueryContext& context)
      : queues_(queues), spec_(spec), context_(context) {}

  std::unique_ptr<Source> makeSource(const Waker& waker) override {
    std::vector<std::unique_ptr<SortedInput>> inputs;
    if (!is_taken_.exchange(true)) {
      for (const auto& queue : queues_)
        inputs.push_back(std::make_unique<QueueInput>(*queue, waker));
    }
    return std::make_unique<QueueSource>(std::move(inputs), spec_, context_);
  }
  size_t partsLeft() const override { return is_taken_ ? 0 : 1; }

 private:
  const std::span<const std::shared_ptr<ExchangeQueue>> queues_;
  const SortSpec spec_;
  const QueryContext& context_;
  std::atomic<bool> is_taken_ = false;
};

}  // namespace

std::unique_ptr<RowSupply> makeOrderedReceive(
    const ReceiveNode& node, std::span<const std::shared_ptr<ExchangeQueue>> queues,
    std::span<const Type> types, const QueryContext& context) {
  return std::make_unique<OrderedReceive>(queues, SortSpec{types, node.order}, context);
}

}  // namespace gamay

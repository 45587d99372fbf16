#include "exec/operators/exchange_ends.h"

#include <algorithm>

#include "exec/row_hash.h"

namespace gamay {
namespace {

// Wide rows are sent before they fill a batch.
constexpr size_t kBufferedBytesMax = size_t{1} << 20;

// Holds nothing back, so that a LIMIT above it ends a sparse scan as early as it can.
class Gather final : public Operator {
 public:
  Gather(Exchange& exchange, std::span<const Type> types, const Waker& waker)
      : exchange_(exchange), types_(types), waker_(waker) {}

  Flow push(const BatchView& input) override {
    Batch batch(types_);
    batch.append(input);
    return exchange_.send(std::move(batch), waker_);
  }

  Flow drain() override { return Flow::kEnough; }

 private:
  Exchange& exchange_;
  std::span<const Type> types_;
  const Waker& waker_;
};

// Gives each row to one output by its hash or, without hash columns, to all.
class Distribute final : public Operator {
 public:
  Distribute(std::span<const Type> types, std::span<const uint32_t> hash_columns,
             const std::vector<Exchange*>& outputs, const Waker& waker)
      : types_(types), hash_columns_(hash_columns), waker_(waker), open_count_(outputs.size()) {
    outlets_.reserve(outputs.size());
    for (Exchange* output : outputs)
      outlets_.push_back({.exchange = output, .batch = Batch(types)});
  }

  Flow push(const BatchView& input) override {
    if (!hash_columns_.empty()) divide(input);
    part_ = input;
    bool is_blocked = false;
    for (Outlet& outlet : outlets_) {
      if (outlet.exchange == nullptr) continue;
      if (!hash_columns_.empty()) part_.rows = Selection::of(outlet.rows);
      if (part_.rows.size == 0) continue;
      outlet.batch.append(part_);
      // Half is enough, so that the next rows seldom take it far past a batch.
      if (outlet.batch.row_count > kBatchRows / 2 ||
          outlet.batch.memoryBytes() > kBufferedBytesMax) {
        is_blocked |= send(outlet) == Flow::kBlocked;
      }
    }
    if (open_count_ == 0) return Flow::kEnough;
    return is_blocked ? Flow::kBlocked : Flow::kMore;
  }

  Flow drain() override {
    for (Outlet& outlet : outlets_) {
      if (outlet.exchange != nullptr && outlet.batch.row_count > 0) send(outlet);
    }
    return Flow::kEnough;
  }

 private:
  struct Outlet {
    Exchange* exchange = nullptr;  // Null once it has had enough.
    Batch batch;
    Buffer<uint32_t> rows;
  };

  void divide(const BatchView& input) {
    keys_.clear();
    for (const uint32_t column : hash_columns_) keys_.push_back(input.columns[column]);
    hashRows(keys_, input.rows, kExchangeSeed, hashes_.resize(input.rows.size));
    for (Outlet& outlet : outlets_) outlet.rows.clear();
    const auto count = static_cast<uint32_t>(outlets_.size());
    for (size_t i = 0; i < input.rows.size; ++i) {
      outlets_[partOf(hashes_[i], count)].rows.push(input.rows[i]);
    }
  }

  Flow send(Outlet& outlet) {
    const Flow flow = outlet.exchange->send(std::exchange(outlet.batch, Batch(types_)), waker_);
    if (flow == Flow::kEnough) {
      outlet.exchange = nullptr;
      --open_count_;
    }
    return flow;
  }

  std::span<const Type> types_;
  std::span<const uint32_t> hash_columns_;
  const Waker& waker_;
  std::vector<Outlet> outlets_;
  size_t open_count_;
  std::vector<const Vector*> keys_;
  Buffer<uint64_t> hashes_;
  BatchView part_;
};

class Receive final : public RowSupply {
 public:
  explicit Receive(ExchangeQueue& queue) : queue_(queue) {}

  std::unique_ptr<Source> makeSource(const Waker& waker) override {
    return std::make_unique<BatchSource>(queue_, waker);
  }

  // More threads help only if one is falling behind.
  size_t partsLeft() const override { return queue_.queuedRows() / (2 * kBatchRows); }

 private:
  class BatchSource final : public Source {
   public:
    BatchSource(ExchangeQueue& queue, const Waker& waker) : queue_(queue), waker_(waker) {}

    Flow produce(Operator& next) override {
      received_ = valueOrFail(queue_.receive(waker_));
      if (!received_.batch) return received_.ended ? Flow::kEnough : Flow::kBlocked;
      return received_.batch->row_count == 0 ? Flow::kMore : next.push(received_.batch->view());
    }

   private:
    ExchangeQueue& queue_;
    const Waker& waker_;
    ExchangeQueue::Received received_;
  };

  ExchangeQueue& queue_;
};

}  // namespace

std::unique_ptr<Operator> makeSend(const Fragment& fragment, const std::vector<Exchange*>& outputs,
                                   const Waker& waker) {
  const std::span<const Type> types = fragment.root.output_types;
  if (fragment.delivery == Delivery::kGather) {
    return std::make_unique<Gather>(*outputs.front(), types, waker);
  }
  if (fragment.delivery != Delivery::kHash) return makeBufferedSend(types, outputs, waker);
  return std::make_unique<Distribute>(types, fragment.hash_columns, outputs, waker);
}

std::unique_ptr<Operator> makeBufferedSend(std::span<const Type> types,
                                           const std::vector<Exchange*>& outputs,
                                           const Waker& waker) {
  return std::make_unique<Distribute>(types, std::span<const uint32_t>(), outputs, waker);
}

std::unique_ptr<RowSupply> makeReceive(ExchangeQueue& queue) {
  return std::make_unique<Receive>(queue);
}

}  // namespace gamay

#include "exec/kept_rows.h"

#include <atomic>

#include "exec/operators/exchange_ends.h"

namespace gamay {

class KeptRows::Reader final : public RowSupply {
 public:
  explicit Reader(KeptRows& rows) : rows_(rows) {}

  std::unique_ptr<Source> makeSource(const Waker& waker) override {
    return std::make_unique<BatchSource>(*this, waker);
  }

  size_t partsLeft() const override {
    if (!rows_.isWhole(nullptr)) return 1;
    const size_t count = rows_.batches_.size() + rows_.spilled_.size();
    return count - std::min(count, next_batch_.load());
  }

 private:
  class BatchSource final : public Source {
   public:
    BatchSource(Reader& reader, const Waker& waker) : reader_(reader), waker_(waker) {}

    Flow produce(Operator& next) override {
      KeptRows& rows = reader_.rows_;
      if (!rows.isWhole(&waker_)) return Flow::kBlocked;
      size_t batch = reader_.next_batch_++;
      if (batch < rows.batches_.size()) return next.push(rows.batches_[batch].view());
      batch -= rows.batches_.size();
      if (batch >= rows.spilled_.size()) return Flow::kEnough;
      loaded_ = rows.context_->spill_file->read(rows.spilled_[batch]);
      return next.push(loaded_.view());
    }

   private:
    Reader& reader_;
    const Waker& waker_;
    Batch loaded_;
  };

  KeptRows& rows_;
  std::atomic<size_t> next_batch_ = 0;
};

Flow KeptRows::send(Batch batch, const Waker& /*waker*/) {
  std::unique_lock lock(mutex_);
  if (memory_.tryResize(memory_.bytes() + sizeof(Batch) + batch.memoryBytes())) {
    batches_.push_back(std::move(batch));
    return Flow::kMore;
  }
  lock.unlock();
  const SpillFile::Extent extent = context_->spill_file->write(batch);
  lock.lock();
  spilled_.push_back(extent);
  return Flow::kMore;
}

void KeptRows::finish(const Status& status) {
  std::vector<Waker> waiting;
  {
    const std::scoped_lock lock(mutex_);
    outcome_ = status;
    waiting.swap(waiting_);
  }
  for (const Waker& waker : waiting) waker();
}

bool KeptRows::isWhole(const Waker* waker) {
  const std::scoped_lock lock(mutex_);
  if (outcome_) {
    failIfError(*outcome_);
    return true;
  }
  if (waker != nullptr) waiting_.push_back(*waker);
  return false;
}

std::unique_ptr<RowSupply> KeptRows::makeReader() { return std::make_unique<Reader>(*this); }

namespace {

class RowBuffer final : public Breaker {
 public:
  RowBuffer(std::span<const Type> types, std::shared_ptr<const QueryContext> context)
      : types_(types), rows_(std::move(context)), reader_(rows_.makeReader()) {}

  std::unique_ptr<Operator> makeSink() override {
    return makeBufferedSend(types_, {&rows_}, never_woken_);
  }
  void finishInput() override { rows_.finish({}); }
  std::unique_ptr<Source> makeSource(const Waker& waker) override {
    return reader_->makeSource(waker);
  }
  size_t partsLeft() const override { return reader_->partsLeft(); }

 private:
  std::span<const Type> types_;
  const Waker never_woken_;
  KeptRows rows_;
  std::unique_ptr<RowSupply> reader_;
};

}  // namespace

std::unique_ptr<Breaker> makeRowBuffer(std::span<const Type> types,
                                       std::shared_ptr<const QueryContext> context) {
  return std::make_unique<RowBuffer>(types, std::move(context));
}

}  // namespace gamay

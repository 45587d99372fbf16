#include "exec/sort/sort.h"

#include "exec/sort/run_collector.h"

namespace gamay {
namespace {

class RunSource final : public Source {
 public:
  RunSource(SortedRuns runs, const SortSpec& spec, const QueryContext& context)
      : reader_(std::move(runs), spec, context) {}

  Flow produce(Operator& next) override {
    if (const BatchView* rows = reader_.step()) return next.push(*rows);
    return reader_.hasEnded() ? Flow::kEnough : Flow::kMore;
  }

 private:
  RunReader reader_;
};

class Sort final : public Sorting {
 public:
  Sort(const SortSpec& spec, const QueryContext& context)
      : spec_(spec), context_(context), runs_(spec, {}, context) {}

  std::unique_ptr<Operator> makeSink() override { return runs_.makeSink(); }
  void finishInput() override {}

  std::unique_ptr<Source> makeSource(const Waker& /*waker*/) override {
    return std::make_unique<RunSource>(runs_.takePart(), spec_, context_);
  }
  size_t partsLeft() const override { return runs_.partsLeft(); }
  const std::atomic<uint64_t>& worstPrefix() const override { return runs_.worstPrefix(); }

 private:
  const SortSpec spec_;
  const QueryContext& context_;
  RunCollector runs_;
};

}  // namespace

std::unique_ptr<Sorting> makeSort(const SortNode& node, std::span<const Type> types,
                                  const QueryContext& context) {
  return std::make_unique<Sort>(SortSpec{types, node.keys, node.limit.value_or(UINT64_MAX)},
                                context);
}

}  // namespace gamay

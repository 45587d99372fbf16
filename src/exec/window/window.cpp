#include "exec/window/window.h"

#include "exec/sort/run_collector.h"
#include "exec/window/window_pass.h"

namespace gamay {
namespace {

std::vector<SortKey> sortKeysOf(const WindowNode& node) {
  std::vector<SortKey> keys;
  keys.reserve(node.partition_columns.size() + node.order.size());
  for (const uint32_t column : node.partition_columns) keys.push_back({column});
  keys.insert(keys.end(), node.order.begin(), node.order.end());
  return keys;
}

class Window final : public Breaker {
 public:
  Window(const WindowNode& node, std::span<const Type> input_types, const QueryContext& context)
      : node_(node),
        context_(context),
        keys_(sortKeysOf(node)),
        spec_{input_types, keys_},
        runs_(spec_, node.partition_columns, context) {}

  std::unique_ptr<Operator> makeSink() override { return runs_.makeSink(); }
  void finishInput() override {}

  std::unique_ptr<Source> makeSource(const Waker& /*waker*/) override {
    return std::make_unique<PartSource>(*this);
  }
  size_t partsLeft() const override { return runs_.partsLeft(); }

 private:
  class PartSource final : public Source {
   public:
    explicit PartSource(Window& window) : window_(window) {}

    Flow produce(Operator& next) override {
      if (!pass_ || pass_->hasEnded()) return startPart() ? Flow::kMore : Flow::kEnough;
      if (!pass_->needsRows()) {
        const BatchView* rows = pass_->step();
        return rows != nullptr ? next.push(*rows) : Flow::kMore;
      }
      if (const BatchView* rows = reader_->step()) pass_->take(*rows);
      if (reader_->hasEnded()) pass_->finishInput();
      return Flow::kMore;
    }

   private:
    bool startPart() {
      SortedRuns runs = window_.runs_.takePart();
      if (runs.empty()) return false;
      reader_.emplace(std::move(runs), window_.spec_, window_.context_);
      pass_.emplace(window_.node_, window_.spec_.types, window_.context_);
      return true;
    }

    Window& window_;
    std::optional<RunReader> reader_;
    std::optional<WindowPass> pass_;
  };

  const WindowNode& node_;
  const QueryContext& context_;
  const std::vector<SortKey> keys_;
  const SortSpec spec_;
  RunCollector runs_;
};

}  // namespace

std::unique_ptr<Breaker> makeWindow(const WindowNode& node, std::span<const Type> input_types,
                                    const QueryContext& context) {
  return std::make_unique<Window>(node, input_types, context);
}

}  // namespace gamay

#include "unit/exec/test_engine.h"

#include <latch>
#include <mutex>

#include "common/batch_codec.h"

namespace gamay {
namespace {

struct Rows final : Exchange {
  Flow send(Batch batch, const Waker& /*waker*/) override {
    const std::scoped_lock lock(mutex);
    std::ranges::move(describeRows(batch), std::back_inserter(rows));
    return Flow::kMore;
  }
  std::mutex mutex;
  std::vector<std::string> rows;
};

struct Wire final : Exchange {
  explicit Wire(std::shared_ptr<ExchangeQueue> receiver) : queue(std::move(receiver)) {}
  Flow send(Batch batch, const Waker& waker) override {
    return queue->send(valueOrFail(decodeBatch(encodeBatch(batch))), waker);
  }
  std::shared_ptr<ExchangeQueue> queue;
};

}  // namespace

TestEngine::TestEngine(const SegmentSpec& spec) : table_(std::make_shared<CatalogTable>()) {
  table_->name = "t";
  for (const ColumnSpec& column : spec.columns) {
    const Value default_value = withPhysicalType(column.type.physical(), [&]<typename T>() {
      return Value::of(column.type.element(), T{});
    });
    table_->columns.push_back({column.id, column.name, column.type, default_value, true});
  }
}

Result<std::vector<std::string>> TestEngine::query(
    std::string_view sql, const std::vector<std::vector<PinnedSegment>>& servers) {
  GAMAY_ASSIGN_OR_RETURN(const PlannedQuery planned, planQuery(sql, "", Dialect::kStandard, *this));
  const auto context = std::make_shared<QueryContext>();
  context->parameters = planned.parameters;
  context->memory = &memory;
  context->accelerate = planned.options.accelerate;
  adjust_context(*context);

  const auto finished = std::make_shared<std::latch>(std::ssize(servers) + 1);
  const auto queue = std::make_shared<ExchangeQueue>(servers.size(), exchange_capacity_bytes);
  for (const auto& segments : servers) {
    const auto on_finished = [&, finished](const Status& status, FragmentStats stats) {
      if (&segments == &servers.back()) last_stats = std::move(stats.scans[0]);
      queue->finishSender(status);
      finished->count_down();
    };
    startFragment({planned.plan,
                   1,
                   context,
                   {{0, segments}},
                   {},
                   {std::make_shared<Wire>(queue)},
                   on_finished},
                  scheduler_);
  }
  const auto result = std::make_shared<Rows>();
  Status outcome;
  const auto on_finished = [&, finished](Status status, const FragmentStats&) {
    outcome = std::move(status);
    finished->count_down();
  };
  startFragment({planned.plan, 0, context, {}, {{1, {queue}}}, {result}, on_finished}, scheduler_);
  finished->wait();
  GAMAY_RETURN_IF_ERROR(outcome);
  return std::move(result->rows);
}

}  // namespace gamay

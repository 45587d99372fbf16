#include "unit/exec/breaker_rig.h"

#include <gtest/gtest.h>

#include <future>
#include <numeric>

namespace gamay {
namespace {

void onThreads(uint32_t count, const std::function<void(uint32_t)>& work) {
  std::vector<std::future<void>> threads(count);
  for (uint32_t i = 0; i < count; ++i) threads[i] = std::async(std::launch::async, work, i);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace

BreakerRig::BreakerRig(uint32_t threads, size_t limit_bytes, size_t budget_bytes)
    : memory(budget_bytes), space{.folder = testing::TempDir()} {
  context.memory = &memory;
  context.thread_count = threads;
  context.operator_memory.limit_bytes = limit_bytes;
  context.spill_file = std::make_shared<SpillFile>(space);
}

BreakerRig::~BreakerRig() {
  EXPECT_EQ(memory.usedBytes(), 0);
  EXPECT_EQ(context.operator_memory.used_bytes, 0);
}

void BreakerRig::feed(Breaker& breaker, const Batch& input, const MakeStage& make_stage,
                      size_t batch_rows) const {
  const uint32_t threads = context.thread_count;
  onThreads(threads, [&](uint32_t thread) {
    const std::unique_ptr<Operator> sink = breaker.makeSink();
    const std::unique_ptr<Operator> stage = make_stage ? make_stage(*sink) : nullptr;
    Operator& first = stage ? *stage : *sink;
    const auto settle = [&] {
      while (sink->hasMore() || first.hasMore()) (sink->hasMore() ? *sink : first).resume();
    };
    BatchView view = input.view();
    std::vector<uint32_t> rows;
    for (size_t at = thread * batch_rows; at < input.row_count; at += threads * batch_rows) {
      rows.resize(std::min(batch_rows, input.row_count - at));
      std::iota(rows.begin(), rows.end(), at);
      view.rows = at == 0 ? Selection::first(rows.size()) : Selection::of(rows);
      if (first.push(view) == Flow::kEnough) break;
      settle();
    }
    while (first.drain() != Flow::kEnough) settle();
  });
}

Batch BreakerRig::run(Breaker& breaker, const Batch& input, std::span<const Type> output_types,
                      const MakeStage& make_stage, size_t batch_rows) const {
  feed(breaker, input, make_stage, batch_rows);
  breaker.finishInput();

  std::vector<Batch> outputs(std::clamp<size_t>(breaker.partsLeft(), 1, context.thread_count));
  onThreads(outputs.size(), [&](uint32_t thread) {
    const Waker waker;
    RowKeeper keeper(output_types);
    const std::unique_ptr<Source> source = breaker.makeSource(waker);
    while (source->produce(keeper) != Flow::kEnough) {
    }
    outputs[thread] = std::move(keeper.rows);
  });
  for (size_t i = 1; i < outputs.size(); ++i) outputs[0].append(outputs[i].view());
  return std::move(outputs[0]);
}

Batch randomBatch(std::span<const ColumnRecipe> recipes, size_t rows, std::mt19937_64& random) {
  Batch batch;
  batch.row_count = rows;
  for (const ColumnRecipe& recipe : recipes) {
    batch.columns.push_back(randomColumn(recipe, rows, random));
  }
  return batch;
}

std::vector<Type> typesOf(const Batch& batch) {
  std::vector<Type> types(batch.columns.size());
  std::ranges::transform(batch.columns, types.begin(), &Vector::type);
  return types;
}

Batch rowsOf(const Batch& batch, std::span<const uint32_t> rows) {
  Batch chosen(typesOf(batch));
  chosen.append({batch.view().columns, Selection::of(rows)});
  return chosen;
}

}  // namespace gamay

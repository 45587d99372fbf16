#include "exec/join/join.h"

#include <numeric>

#include "exec/join/key_filter_maker.h"
#include "exec/join/matcher.h"
#include "exec/join/spilled_join.h"

namespace gamay {

struct Join::State {
  State(const PlanNode& node, const QueryContext& query)
      : context(query),
        layout(node),
        keys(layout),
        filters(layout, query),
        spilled(layout, keys, query) {}

  void planTable();
  void planSpilling();

  const QueryContext& context;
  const JoinLayout layout;

  std::mutex mutex;  // Guards these two while sinks run, and `table` while sources do.
  KeySummary keys;
  std::vector<std::unique_ptr<HeldPart>> parts;
  std::atomic<size_t> held_row_count = 0;
  std::atomic<bool> spills = false;

  KeyFilterMaker filters;
  StagedWork building;
  std::shared_ptr<JoinTable> table;
  SpilledJoin spilled;
  SpilledRun spilled_right;
};

// Holds rows until some sink finds no memory. From then on all write theirs to disk.
class Join::Sink final : public Operator {
 public:
  explicit Sink(State& join)
      : join_(join),
        layout_(join.layout),
        keys_(layout_),
        part_(std::make_unique<HeldPart>(layout_.right, join.context)) {}

  Flow push(const BatchView& input) override {
    layout_.right.narrow(input, rows_);
    keys_.add(layout_.right, rows_, scratch_);
    if (!layout_.yieldsUnmatchedRight()) dropNullKeys();
    if (rows_.rows.size == 0) return Flow::kMore;
    if (!join_.spills) {
      hold();
      return Flow::kMore;
    }
    if (!partitioner_) partitioner_ = join_.spilled.makePartitioner(layout_.right);
    partitioner_->add(rows_);
    return Flow::kMore;
  }

  Flow drain() override {
    if (!part_) return Flow::kEnough;
    if (partitioner_) join_.spilled.addRight(*partitioner_);
    const std::scoped_lock lock(join_.mutex);
    join_.keys.add(keys_);
    join_.parts.push_back(std::move(part_));
    return Flow::kEnough;
  }

 private:
  void dropNullKeys() {
    for (size_t k = 0; k < keys_.keys.size(); ++k) {
      const Vector& key = *rows_.columns[layout_.right.keys[k]];
      if (key.nulls() == nullptr || layout_.nullsMatch(k)) continue;
      const Selection before = rows_.rows;
      uint32_t* kept = kept_rows_.resize(before.size);
      size_t count = 0;
      for (size_t i = 0; i < before.size; ++i) {
        kept[count] = before[i];
        count += key.isNull(before[i]) ? 0 : 1;
      }
      rows_.rows = {kept, count};
    }
  }

  void hold() {
    part_->add(rows_);
    const size_t bytes = JoinTable::bytesToBuild(layout_, *part_);
    const bool can_be_numbered = (join_.held_row_count += rows_.rows.size) <= KeyIndex::kRowsMax;
    if (can_be_numbered && part_->memory().tryResize(bytes)) return;
    // To spill a small table would send the whole left side to disk, and save next to nothing.
    constexpr size_t kSmallBytesMax = size_t{1} << 20;
    const QueryContext& context = join_.context;
    if (can_be_numbered &&
        bytes <= std::min(kSmallBytesMax, context.operator_memory.limit_bytes / 16)) {
      part_->memory().resize(bytes);
      return;
    }
    if (!context.spill_file) {
      fail(ErrorCode::kResourceLimit, "a join can hold {} rows, and this node cannot spill more",
           KeyIndex::kRowsMax);
    }
    join_.spills = true;
    part_->memory().resize(part_->memoryBytes());
  }

  State& join_;
  const JoinLayout& layout_;
  KeySummary keys_;
  std::unique_ptr<HeldPart> part_;
  std::unique_ptr<Partitioner> partitioner_;

  BatchView rows_;
  Buffer<uint32_t> kept_rows_;
  Buffer<int64_t> scratch_;
};

class Join::Probe final : public Operator {
 public:
  Probe(State& join, Operator& next)
      : layout_(join.layout),
        wants_rows_(join.table->rows().row_count > 0 || layout_.yieldsUnmatchedLeft()),
        matcher_(layout_, *join.table, join.keys, join.context),
        next_(next) {}

  Flow push(const BatchView& input) override {
    if (!wants_rows_) return Flow::kEnough;
    layout_.left.narrow(input, rows_);
    matcher_.start(rows_);
    return resume();
  }

  bool hasMore() const override { return wants_rows_ && matcher_.hasMore(); }
  Flow resume() override {
    const Flow flow = matcher_.step(next_);
    if (flow == Flow::kEnough) wants_rows_ = false;
    return flow;
  }
  Flow drain() override { return next_.drain(); }

 private:
  const JoinLayout& layout_;
  bool wants_rows_;
  Matcher matcher_;
  Operator& next_;
  BatchView rows_;
};

class Join::SpillingProbe final : public Operator {
 public:
  SpillingProbe(State& join, Operator& next)
      : join_(join), partitioner_(join.spilled.makePartitioner(join.layout.left)), next_(next) {}

  Flow push(const BatchView& input) override {
    join_.layout.left.narrow(input, rows_);
    partitioner_->add(rows_);
    return Flow::kMore;
  }

  Flow drain() override {
    if (const auto partitioner = std::move(partitioner_)) join_.spilled.addLeft(*partitioner);
    return next_.drain();
  }

 private:
  State& join_;
  std::unique_ptr<Partitioner> partitioner_;
  Operator& next_;
  BatchView rows_;
};

class Join::RightRows final : public Source {
 public:
  explicit RightRows(State& join) : join_(join), reader_(join.layout, *join.context.memory) {
    const std::scoped_lock lock(join.mutex);
    table_ = join.table;
  }

  Flow produce(Operator& next) override {
    if (!table_) return Flow::kEnough;
    if (const auto flow = reader_.step(*table_, next)) return *flow;
    const std::scoped_lock lock(join_.mutex);
    join_.table.reset();
    return Flow::kEnough;
  }

 private:
  State& join_;
  std::shared_ptr<JoinTable> table_;
  RightRowReader reader_;
};

void Join::State::planTable() {
  table = std::make_shared<JoinTable>(layout, std::move(parts), context, building);
  // Filters come first, as scans on other nodes may be waiting for them.
  if (filters.hasFilters()) {
    building.addStep([this] { filters.begin(keys); });
    building.addRuns(table->rows().row_count, 8 * kBatchRows, [this](size_t first, size_t count) {
      Buffer<uint32_t> rows;
      rows.resize(count);
      std::iota(rows.begin(), rows.end(), first);
      filters.add({table->rows().view().columns, Selection::of(rows)});
    });
    building.addStep([this] { filters.publish(); });
  }
  table->addIndexing(keys, building);
}

void Join::State::planSpilling() {
  std::vector<std::pair<HeldPart*, size_t>> chunks;
  for (const auto& part : parts) {
    for (size_t chunk = 0; chunk < part->chunkCount(); ++chunk) chunks.emplace_back(&*part, chunk);
  }
  building.addTasks(chunks.size(), [this, chunks](size_t task) {
    const auto partitioner = spilled.makePartitioner(layout.right);
    partitioner->add(chunks[task].first->takeChunk(chunks[task].second).view());
    spilled.addRight(*partitioner);
  });
  building.addStep([this] { parts.clear(); });
  if (!filters.hasFilters()) return;
  building.addStep([this] {
    filters.begin(keys);
    spilled_right = spilled.rightBatches();
  });
  building.addTasks(
      [this] { return spilled_right.size(); },
      [this](size_t batch) { filters.add(context.spill_file->read(spilled_right[batch]).view()); });
  building.addStep([this] { filters.publish(); });
}

Join::Join(const PlanNode& node, const QueryContext& context)
    : state_(std::make_unique<State>(node, context)) {}

Join::~Join() = default;

std::unique_ptr<Operator> Join::makeSink() { return std::make_unique<Sink>(*state_); }

void Join::finishInput() {
  if (state_->spills) {
    state_->planSpilling();
  } else {
    state_->planTable();
  }
}

RowSupply& Join::tableBuilding() { return state_->building; }

std::unique_ptr<Operator> Join::makeProbe(Operator& next) {
  if (state_->spills) return std::make_unique<SpillingProbe>(*state_, next);
  return std::make_unique<Probe>(*state_, next);
}

void Join::finishProbing() {
  if (!state_->spills && partsLeft() == 0) state_->table.reset();
}

std::unique_ptr<Source> Join::makeSource(const Waker& waker) {
  if (state_->spills) return state_->spilled.makeSource(waker);
  return std::make_unique<RightRows>(*state_);
}

size_t Join::partsLeft() const {
  if (state_->spills) return state_->spilled.partsLeft();
  const std::scoped_lock lock(state_->mutex);
  return state_->table ? state_->table->batchesToYield() : 0;
}

}  // namespace gamay

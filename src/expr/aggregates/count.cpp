#include "expr/aggregates/families.h"
#include "expr/aggregates/fold.h"
#include "expr/aggregates/totals.h"

namespace gamay {
namespace {

class Count final : public Accumulator {
 public:
  void grow(size_t group_count) override { counts_.resize(group_count, 0); }

  bool clear() override {
    counts_.clear();
    return true;
  }

  void add(Columns arguments, const uint32_t* groups, size_t rows) override {
    const uint8_t* nulls = nullsOf(arguments);
    const auto add_run = [&](uint32_t group, size_t /*first*/, size_t count) {
      counts_[group] += static_cast<int64_t>(count);
    };
    if (nulls == nullptr && addByRuns(groups, rows, add_run)) return;
    if (nulls == nullptr && takesTurns(counts_.size(), rows)) {
      TurnTotals<uint32_t> counts(counts_.size());
      counts.add(groups, rows, [](size_t) { return 1; });
      for (size_t group = 0; group < counts_.size(); ++group) {
        for (const uint32_t count : counts.of(group)) counts_[group] += count;
      }
    } else if (nulls == nullptr) {
      int64_t* counts = counts_.data();
#pragma unroll 8
      for (size_t row = 0; row < rows; ++row) ++counts[groups[row]];
    } else {
      foldRows(counts_.data(), groups, nulls, rows, [](int64_t& count, size_t) { ++count; });
    }
  }

  Columns viewAsStates(Columns arguments, size_t rows) override {
    view_ = &row_counts_.of(nullsOf(arguments), rows);
    return {&view_, 1};
  }

  void merge(Columns states, const uint32_t* groups, size_t rows) override {
    foldValues<int64_t>(counts_.data(), groups, *states[0], rows,
                        [](int64_t& count, int64_t more) { count += more; });
  }

  void writeStates(Selection groups, std::span<Vector> states) override {
    writeResults(groups, states[0]);
  }

  void writeResults(Selection groups, Vector& results) override {
    appendForGroups(groups, results,
                    [counts = counts_.data()](uint32_t group) { return counts[group]; });
  }

  size_t memoryBytes() const override { return counts_.memoryBytes() + row_counts_.memoryBytes(); }

 private:
  static const uint8_t* nullsOf(Columns arguments) {
    return arguments.empty() ? nullptr : arguments[0]->nulls();
  }

  Buffer<int64_t> counts_;
  RowCounts row_counts_;
  const Vector* view_ = nullptr;
};

AggregateForm resolveCount(const AggregateCall& call) {
  AggregateForm form{.state_types = {TypeId::kLong},
                     .result_types = {TypeId::kLong},
                     .make_accumulator = [](Type) { return std::make_unique<Count>(); },
                     .state_key = "count"};
  if (!call.arguments.empty()) form.argument_types = {call.arguments[0].type.element()};
  return form;
}

}  // namespace

void registerCount(std::vector<AggregateFunction>& functions) {
  functions.push_back({.name = "count",
                       .usage = "count(*), count(x)",
                       .summary = "Counts rows, or the values that are not null.",
                       .example = {"count(*)", "4"},
                       .counts_rows = true,
                       .with_distinct = "distinctcount",
                       .resolve = resolveCount});
}

}  // namespace gamay

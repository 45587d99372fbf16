// Joins batches of left rows to a table, for every kind of join. It walks the chains of all a
// batch's rows together, a batch of pairs at each step, and then yields the rows that stand alone.
#pragma once

#include <memory>
#include <optional>

#include "exec/join/pair_columns.h"
#include "exec/join/row_finder.h"
#include "expr/evaluator.h"

namespace gamay {

// For one thread at a time. Its arguments must outlive it.
class Matcher {
 public:
  // `all_keys` tells of the whole right side, of which the table may have a part.
  Matcher(const JoinLayout& layout, JoinTable& table, const KeySummary& all_keys,
          const QueryContext& context);

  // The rows' vectors and selection must last while there is more.
  void start(const BatchView& left);
  // The same, where the right rows that could match come as several tables, one after another.
  // `carried` is what carry() gave for these left rows and the table before.
  void startBlock(const BatchView& left, std::optional<Batch> carried, bool is_last);
  // Whether one table has anything to tell the next.
  bool carries() const { return layout_.tracksLeft() || layout_.node.asof; }
  Batch carry() const;

  bool hasMore() const { return !open_.places.empty() || has_rest_; }
  // Pushes at most one batch.
  Flow step(Operator& next);

 private:
  // For a left row. It only ever rises.
  enum Outcome : uint8_t { kNoMatch, kUnknown, kMatch };

  struct Pairs {
    Buffer<uint32_t> places;  // Among the selected left rows.
    Buffer<uint32_t> rows;    // Right ones.

    template <typename Test>
    void keepIf(Test test);
  };

  struct PairExpression {
    PairColumns columns;
    std::unique_ptr<Evaluator> evaluator;
    Vector scratch;
  };

  void lookUp(const BatchView& left);
  void keepNearerThan(std::optional<Batch> earlier);
  void openChains();
  void takePairs();
  const Vector& evaluate(PairExpression& expression);
  void recordMatches();
  Flow yieldRest(Operator& next);
  void makeMarks();

  const JoinLayout& layout_;
  JoinTable& table_;
  const KeySummary& all_keys_;
  RowFinder finder_;
  const uint32_t* next_rows_;  // Null if a left row has one candidate at most.
  std::optional<PairExpression> condition_;
  std::optional<PairExpression> test_;
  PairColumns output_;

  BatchView left_;
  const Batch* right_;  // The table's rows, or `asof_pool_`.
  std::span<uint32_t> firsts_;
  Pairs open_;  // The next candidate of each left row that has one.
  Pairs pairs_;
  Buffer<uint8_t> outcomes_;
  bool has_rest_ = false;
  bool yields_all_at_once_ = false;  // Each left row with its `firsts_`.
  Vector marks_{TypeId::kBoolean};
  Batch asof_pool_;
};

// Yields the right rows that stand alone, once a table has met every left row.
class RightRowReader {
 public:
  RightRowReader(const JoinLayout& layout, MemoryBudget& budget)
      : output_(PairColumns::forOutput(layout, budget)) {}

  // Pushes at most one batch. Nothing if no row is left.
  std::optional<Flow> step(JoinTable& table, Operator& next);

 private:
  PairColumns output_;
  Buffer<uint32_t> rows_;
};

}  // namespace gamay

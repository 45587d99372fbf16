// What all the parts of a join need to know of its plan. Each side is narrowed to the columns that
// the join reads, and those alone are held or spilled.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/batch.h"
#include "planner/plan.h"

namespace gamay {

inline constexpr uint32_t kNoRow = UINT32_MAX;

struct JoinSide {
  std::vector<uint32_t> inputs;  // For each column, its position in the side's input.
  std::vector<Type> types;
  std::vector<uint32_t> keys;
  uint32_t asof = 0;

  void narrow(const BatchView& input, BatchView& narrowed) const;
  // Refills `vectors` with the keys among the side's `columns`.
  void listKeys(std::span<const Vector* const> columns, std::vector<const Vector*>& vectors) const;
};

struct PairColumn {
  enum class Origin : uint8_t { kLeft, kRight, kMark };

  Origin origin = Origin::kLeft;
  uint32_t column = 0;    // In its JoinSide.
  uint32_t position = 0;  // In a pair.
};

struct JoinLayout {
  // `plan` holds a JoinNode, and must outlive this.
  explicit JoinLayout(const PlanNode& plan);

  bool isAnyOf(std::initializer_list<JoinKind> kinds) const;
  bool yieldsPairs() const;
  // Whether it yields left rows alone, by whether they have a match.
  bool judgesLeftRows() const;
  bool yieldsUnmatchedLeft() const;
  bool yieldsUnmatchedRight() const;
  bool tracksLeft() const { return judgesLeftRows() || yieldsUnmatchedLeft(); }
  bool tracksRight() const { return yieldsUnmatchedRight() || node.kind == JoinKind::kRightSemi; }
  bool testsPairs() const { return node.condition || node.test; }
  // If so, it does not matter which right rows have a key.
  bool needsOnlyKeys() const { return judgesLeftRows() && !testsPairs(); }
  bool nullsMatch(size_t key) const { return node.keys[key].nulls == KeyNulls::kMatchNulls; }

  const JoinNode& node;
  JoinSide left;
  JoinSide right;
  size_t pair_width = 0;  // Without a mark.
  std::vector<PairColumn> outputs;
  std::vector<PairColumn> condition_columns;
  std::vector<PairColumn> test_columns;
};

}  // namespace gamay

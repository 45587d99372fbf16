#include "exec/sort/sorted_merge.h"

#include <numeric>

#include "exec/sort/row_order.h"

namespace gamay {

SortedMerge::SortedMerge(std::vector<std::unique_ptr<SortedInput>> inputs,
                         std::span<const SortKey> keys, std::span<const Type> types,
                         const QueryContext& context)
    : keys_(keys),
      cursors_(inputs.size()),
      open_count_(inputs.size()),
      heads_(inputs.size()),
      losers_(inputs.size()),
      staged_(types),
      memory_(*context.memory, MemoryUse::kQuery) {
  for (size_t i = 0; i < inputs.size(); ++i) cursors_[i].input = std::move(inputs[i]);
}

const BatchView* SortedMerge::next() {
  if (hasEnded()) return nullptr;
  if (cursors_.size() == 1) return refill(0) && !hasEnded() ? &cursors_[0].view : nullptr;
  while (filled_count_ < cursors_.size()) {
    if (!refill(filled_count_)) return nullptr;
    if (++filled_count_ == cursors_.size()) winner_ = playFrom(1);
  }

  staged_.clear();
  order_.resize(kBatchRows);
  uint32_t count = 0;
  while (count < kBatchRows) {
    if (winner_is_empty_) {
      if (!refill(winner_)) break;
      winner_is_empty_ = false;
      replay();
    }
    if (hasEnded()) break;
    Cursor& cursor = cursors_[winner_];
    cursor.places.push(count++);
    if (++cursor.row < cursor.batch.row_count) {
      heads_[winner_] = cursor.prefixes[cursor.row];
      replay();
    } else {
      stage(cursor);
      winner_is_empty_ = true;
    }
  }
  if (count == 0) return nullptr;
  for (Cursor& cursor : cursors_) stage(cursor);
  failIfError(memory_.resize(cursor_bytes_ + staged_.memoryBytes()));
  output_ = staged_.view();
  output_.rows = {order_.data(), count};
  return &output_;
}

// False if the cursor's input has no rows yet.
bool SortedMerge::refill(uint32_t index) {
  Cursor& cursor = cursors_[index];
  SortedInput::Next next = cursor.input->next();
  while (next.batch && next.batch->row_count == 0) next = cursor.input->next();
  if (!next.batch && !next.ended) return false;
  cursor_bytes_ -= cursor.batch.memoryBytes();
  if (!next.batch) {
    cursor = {};
    heads_[index] = UINT64_MAX;
    --open_count_;
    return true;
  }
  cursor.batch = *std::move(next.batch);
  cursor.view = cursor.batch.view();
  cursor.row = 0;
  cursor_bytes_ += cursor.batch.memoryBytes();
  if (cursors_.size() == 1) return true;
  uint64_t* prefixes = cursor.prefixes.assign(cursor.batch.row_count, 0);
  if (!keys_.empty()) {
    writePrefixes(keys_[0], *cursor.view.columns[keys_[0].column], cursor.view.rows, prefixes);
  }
  heads_[index] = prefixes[0];
  return true;
}

bool SortedMerge::isBefore(uint32_t a, uint32_t b) const {
  return heads_[a] != heads_[b] ? heads_[a] < heads_[b] : winsTie(a, b);
}

bool SortedMerge::winsTie(uint32_t a, uint32_t b) const {
  const Cursor& left = cursors_[a];
  const Cursor& right = cursors_[b];
  if (!left.input || !right.input) return left.input != nullptr;
  const int order =
      compareRows(keys_, {left.view.columns, left.row}, {right.view.columns, right.row});
  return order != 0 ? order < 0 : a < b;
}

// Plays all the matches under `node`, and returns their winner.
uint32_t SortedMerge::playFrom(size_t node) {
  if (node >= cursors_.size()) return static_cast<uint32_t>(node - cursors_.size());
  const uint32_t a = playFrom(node * 2);
  const uint32_t b = playFrom(node * 2 + 1);
  const bool a_wins = isBefore(a, b);
  losers_[node] = a_wins ? b : a;
  return a_wins ? a : b;
}

// The winner has a new row, and meets again those that it beat.
void SortedMerge::replay() {
  uint32_t winner = winner_;
  for (size_t node = (cursors_.size() + winner) / 2; node > 0; node /= 2) {
    const uint32_t other = losers_[node];
    // A swap without a branch, since the outcome is a coin toss.
    const uint32_t change = (winner ^ other) & -static_cast<uint32_t>(isBefore(other, winner));
    losers_[node] = other ^ change;
    winner ^= change;
  }
  winner_ = winner;
}

void SortedMerge::stage(Cursor& cursor) {
  const size_t count = cursor.places.size();
  if (count == 0) return;
  for (size_t i = 0; i < count; ++i) order_[cursor.places[i]] = staged_.row_count + i;
  range_.resize(count);
  std::iota(range_.begin(), range_.end(), cursor.row - count);
  cursor.view.rows = Selection::of(range_);
  staged_.append(cursor.view);
  cursor.places.clear();
}

}  // namespace gamay

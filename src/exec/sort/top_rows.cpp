#include "exec/sort/top_rows.h"

#include <algorithm>

namespace gamay {

Selection TopRows::candidates(const BatchView& input) {
  const SortKey& key = spec_.keys[0];
  size_t count = input.rows.size;
  uint64_t* prefixes = prefixes_.resize(count);
  uint32_t* rows = rows_.resize(count);
  writePrefixes(key, *input.columns[key.column], input.rows, prefixes);

  const auto keep_up_to = [&](uint64_t worst, Selection from) {
    count = 0;
    for (size_t i = 0; i < from.size; ++i) {
      const uint64_t prefix = prefixes[i];
      rows[count] = from[i];
      prefixes[count] = prefix;
      count += prefix <= worst ? 1 : 0;
    }
  };
  keep_up_to(worst_prefix_.load(std::memory_order_relaxed), input.rows);
  if (count / 4 > spec_.limit) {
    // Input in the opposite order beats all that came before, but not the rest of its own batch.
    ranked_.clear();
    ranked_.append({prefixes, count});
    uint64_t* last = ranked_.begin() + spec_.limit - 1;
    std::nth_element(ranked_.begin(), last, ranked_.end());
    tighten(*last);
    keep_up_to(*last, {rows, count});
  }
  if (last_row_.row_count == 0) return {rows, count};

  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    if (prefixes[i] < last_prefix_ ||
        compareRows(spec_.keys, {input.columns, rows[i]}, {last_view_.columns, 0}) < 0) {
      rows[kept++] = rows[i];
    }
  }
  return {rows, kept};
}

void TopRows::noteLastRow(RowAt last) {
  last_row_ = Batch(spec_.types);
  last_row_.append({{last.columns.begin(), last.columns.end()}, {&last.row, 1}});
  last_view_ = last_row_.view();
  last_prefix_ = prefixAt(last_row_.columns[spec_.keys[0].column], 0);
  tighten(last_prefix_);
}

void TopRows::noteChunk(const Batch& chunk) {
  chunks_.emplace_back(prefixAt(chunk.columns[spec_.keys[0].column], chunk.row_count - 1),
                       chunk.row_count);
  std::ranges::push_heap(chunks_);
  chunk_rows_ += chunk.row_count;
  while (chunk_rows_ - chunks_.front().second >= spec_.limit) {
    chunk_rows_ -= chunks_.front().second;
    std::ranges::pop_heap(chunks_);
    chunks_.pop_back();
  }
  if (chunk_rows_ >= spec_.limit) tighten(chunks_.front().first);
}

uint64_t TopRows::prefixAt(const Vector& values, uint32_t row) const {
  uint64_t prefix = 0;
  writePrefixes(spec_.keys[0], values, {&row, 1}, &prefix);
  return prefix;
}

void TopRows::tighten(uint64_t prefix) {
  uint64_t worst = worst_prefix_.load(std::memory_order_relaxed);
  while (prefix < worst && !worst_prefix_.compare_exchange_weak(worst, prefix)) {
  }
}

}  // namespace gamay

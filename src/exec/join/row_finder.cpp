#include "exec/join/row_finder.h"

#include "exec/query_context.h"

namespace gamay {
namespace {

constexpr uint32_t kNotSeen = kNoRow - 1;
constexpr size_t kRememberedEntriesMax = size_t{1} << 20;

}  // namespace

RowFinder::RowFinder(const JoinLayout& layout, const JoinTable& table, const QueryContext& context)
    : layout_(layout), table_(table), memory_(*context.memory, MemoryUse::kQuery) {}

std::span<uint32_t> RowFinder::find(const BatchView& left) {
  firsts_.resize(left.rows.size);
  layout_.left.listKeys(left.columns, keys_);
  if (keys_.size() == 1 && remembers(*keys_[0], left.rows.size)) {
    findByEntry(*keys_[0], left.rows);
  } else {
    table_.keys().find(keys_, left.rows, scratch_, firsts_.data());
  }
  if (layout_.node.asof) {
    table_.asof().findNearest(*left.columns[layout_.left.asof], left.rows, firsts_.data());
  }
  return firsts_;
}

bool RowFinder::remembers(const Vector& key, size_t row_count) {
  const Dictionary* dictionary = key.dictionary();
  if (dictionary == nullptr || dictionary->size > kRememberedEntriesMax ||
      !table_.keys().hashes()) {
    return false;
  }
  if (dictionary->identity != dictionary_identity_) {
    dictionary_identity_ = dictionary->identity;
    dictionary_rows_seen_ = 0;
    first_of_id_.clear();
  }
  // Entries must be likely to repeat, and a text's lookup is dearer than a number's.
  dictionary_rows_seen_ += row_count;
  const size_t entries_per_row = key.type().physical() == Physical::kText ? 8 : 1;
  if (dictionary_rows_seen_ * entries_per_row < dictionary->size) return false;
  if (first_of_id_.size() >= dictionary->size) return true;
  const size_t bytes = std::max(memory_.bytes(), 2 * sizeof(uint32_t) * dictionary->size);
  if (!memory_.resize(bytes).ok()) return false;
  first_of_id_.resize(dictionary->size, kNotSeen);
  return true;
}

void RowFinder::findByEntry(const Vector& key, Selection rows) {
  const uint32_t* ids = key.ids();
  const uint8_t* nulls = key.nulls();
  uint32_t* first_of_id = first_of_id_.data();
  uint32_t* firsts = firsts_.data();
  uint32_t* places = unseen_places_.resize(rows.size);
  size_t count = 0;
  for (size_t i = 0; i < rows.size; ++i) {
    const uint32_t row = rows[i];
    firsts[i] = nulls != nullptr && nulls[row] != 0 ? kNotSeen : first_of_id[ids[row]];
    places[count] = static_cast<uint32_t>(i);
    count += firsts[i] == kNotSeen ? 1 : 0;
  }
  if (count == 0) return;

  uint32_t* unseen = unseen_rows_.resize(count);
  for (size_t i = 0; i < count; ++i) unseen[i] = rows[places[i]];
  uint32_t* found = unseen_firsts_.resize(count);
  table_.keys().find(keys_, {unseen, count}, scratch_, found);
  for (size_t i = 0; i < count; ++i) {
    firsts[places[i]] = found[i];
    if (!key.isNull(unseen[i])) first_of_id[ids[unseen[i]]] = found[i];
  }
}

}  // namespace gamay

#include "exec/join/held_rows.h"

#include <algorithm>
#include <numeric>

namespace gamay {
namespace {

constexpr size_t kChunkRows = 8 * kBatchRows;
constexpr size_t kNumberedTextsMax = 8192;

bool isText(Type type) { return !type.is_array && type.physical() == Physical::kText; }

Dictionary dictionaryOf(const TextInterner& interner) {
  return {.identity = Dictionary::newIdentity(),
          .size = static_cast<uint32_t>(interner.texts().size()),
          .values = interner.texts().data()};
}

void copyNulls(const Vector& source, Vector& target) {
  if (source.nulls() == nullptr) return;
  std::copy_n(source.nulls(), source.size(), target.mutableNulls());
}

}  // namespace

HeldPart::HeldPart(const JoinSide& side, const QueryContext& context)
    : side_(side), interners_(side.types.size()), chunk_types_(side.types), memory_(context) {
  std::ranges::replace_if(chunk_types_, isText, TypeId::kLong);
}

void HeldPart::add(const BatchView& rows) {
  if (!is_chunk_open_ || chunks_.back().row_count + rows.rows.size > kChunkRows) beginChunk();
  Batch& chunk = chunks_.back();
  for (size_t column = 0; column < chunk.columns.size(); ++column) {
    if (isNumbered(chunk, column)) {
      addTexts(column, *rows.columns[column], rows.rows);
    } else {
      chunk.columns[column].append(*rows.columns[column], rows.rows);
    }
  }
  chunk.row_count += rows.rows.size;
  row_count_ += rows.rows.size;
}

void HeldPart::beginChunk() {
  if (!chunks_.empty()) closed_chunk_bytes_ += chunks_.back().memoryBytes();
  Batch& chunk = chunks_.emplace_back(chunk_types_);
  is_chunk_open_ = true;
  // Once there are many rows, there is no point in growing a chunk by steps.
  if (row_count_ < 2 * kChunkRows) return;
  for (Vector& column : chunk.columns) {
    if (column.type().is_array) continue;
    withPhysicalType(column.type().physical(),
                     [&]<typename T>() { column.resetFlat<T>(kChunkRows); });
    column.clear();
  }
}

void HeldPart::addTexts(size_t column, const Vector& texts, Selection rows) {
  selected_.gather(texts, rows);
  interners_[column].intern(selected_, rows.size, numbers_.resize(rows.size));
  std::ranges::copy(numbers_, numbered_.resetFlat<int64_t>(rows.size));
  copyNulls(selected_, numbered_);
  chunks_.back().columns[column].append(numbered_, Selection::first(rows.size));
  if (interners_[column].texts().size() > kNumberedTextsMax) {
    chunk_types_[column] = side_.types[column];
    is_chunk_open_ = false;
  }
}

size_t HeldPart::memoryBytes() const {
  size_t bytes = closed_chunk_bytes_ + (chunks_.empty() ? 0 : chunks_.back().memoryBytes());
  for (const TextInterner& interner : interners_) bytes += interner.memoryBytes();
  return bytes;
}

size_t HeldPart::copyBytes() const {
  size_t row_bytes = 0;
  for (const Type type : chunk_types_) {
    row_bytes += isText(type) ? sizeof(std::string_view) : sizeof(int64_t);
  }
  const bool has_arrays = std::ranges::any_of(chunk_types_, &Type::is_array);
  return std::max(row_bytes * row_count_, has_arrays ? memoryBytes() : 0);
}

Batch HeldPart::takeChunk(size_t chunk) {
  Batch rows = std::move(chunks_[chunk]);
  for (size_t column = 0; column < rows.columns.size(); ++column) {
    if (!isNumbered(rows, column)) continue;
    Vector texts(side_.types[column]);
    std::copy_n(rows.columns[column].values<int64_t>(), rows.row_count,
                texts.resetIds(rows.row_count, dictionaryOf(interners_[column])));
    copyNulls(rows.columns[column], texts);
    rows.columns[column] = std::move(texts);
  }
  return rows;
}

HeldRows::HeldRows(const JoinSide& side, std::vector<std::unique_ptr<HeldPart>> parts,
                   StagedWork& work)
    : side_(side),
      parts_(std::move(parts)),
      ids_(side.types.size()),
      nulls_(side.types.size()),
      batch_(side.types) {
  for (size_t part = 0; part < parts_.size(); ++part) {
    for (Batch& rows : parts_[part]->chunks_) {
      chunks_.push_back({part, &rows, batch_.row_count});
      batch_.row_count += rows.row_count;
    }
  }
  if (chunks_.empty()) return;
  work.addStep([this] {
    for (size_t column = 0; column < side_.types.size(); ++column) prepareColumn(column);
  });
  work.addTasks(chunks_.size(), [this](size_t chunk) {
    for (size_t column = 0; column < side_.types.size(); ++column) {
      if (!side_.types[column].is_array) copyColumn(chunks_[chunk], column);
    }
  });
  for (size_t column = 0; column < side_.types.size(); ++column) {
    if (!side_.types[column].is_array) continue;
    work.addSteps([this, column, done = size_t{0}]() mutable {
      const Vector arrays = std::exchange(chunks_[done].rows->columns[column], Vector());
      batch_.columns[column].append(arrays, Selection::first(arrays.size()));
      return ++done < chunks_.size();
    });
  }
}

void HeldRows::prepareColumn(size_t column) {
  const Type type = side_.types[column];
  if (type.is_array) return;
  Vector& whole = batch_.columns[column];
  const bool is_numbered = std::ranges::all_of(chunks_, [&](const Chunk& chunk) {
    return parts_[chunk.part]->isNumbered(*chunk.rows, column);
  });
  if (is_numbered) {
    uniteInterners(column);
    whole.resetIds(batch_.row_count, dictionaryOf(parts_.front()->interners_[column]));
  } else {
    withPhysicalType(type.physical(), [&]<typename T>() { whole.resetFlat<T>(batch_.row_count); });
  }
  const bool has_nulls = std::ranges::any_of(
      chunks_, [&](const Chunk& chunk) { return chunk.rows->columns[column].nulls() != nullptr; });
  if (has_nulls) nulls_[column] = whole.mutableNulls();
}

void HeldRows::uniteInterners(size_t column) {
  TextInterner& united = parts_.front()->interners_[column];
  Vector flat(side_.types[column]);
  for (const auto& part : parts_) {
    const auto texts = part->interners_[column].texts();
    uint32_t* ids = ids_[column].emplace_back().resize(texts.size());
    if (part == parts_.front()) {
      std::iota(ids, ids + texts.size(), 0);
    } else {
      std::ranges::copy(texts, flat.resetFlat<std::string_view>(texts.size()));
      united.intern(flat, texts.size(), ids);
    }
  }
}

void HeldRows::copyColumn(const Chunk& chunk, size_t column) {
  Vector& whole = batch_.columns[column];
  Vector& source = chunk.rows->columns[column];
  const HeldPart& part = *parts_[chunk.part];
  const std::span numbers(source.values<int64_t>(), source.size());
  if (whole.dictionary() != nullptr) {
    const Buffer<uint32_t>& ids = ids_[column][chunk.part];
    std::ranges::transform(numbers, whole.mutableValues<uint32_t>() + chunk.first_row,
                           [&](int64_t number) { return ids[number]; });
  } else if (part.isNumbered(*chunk.rows, column)) {
    const auto texts = part.interners_[column].texts();
    std::ranges::transform(numbers, whole.mutableValues<std::string_view>() + chunk.first_row,
                           [&](int64_t number) { return texts[number]; });
  } else {
    withPhysicalType(whole.type().physical(), [&]<typename T>() {
      std::copy_n(source.values<T>(), source.size(), whole.mutableValues<T>() + chunk.first_row);
    });
  }
  if (source.nulls() != nullptr) {
    std::copy_n(source.nulls(), source.size(), nulls_[column] + chunk.first_row);
  }
  Vector only_texts;
  std::swap(only_texts.arena(), source.arena());
  source = std::move(only_texts);
}

size_t HeldRows::memoryBytes() const {
  size_t bytes = batch_.memoryBytes();
  for (const Chunk& chunk : chunks_) bytes += chunk.rows->memoryBytes();
  for (const auto& part : parts_) {
    for (const TextInterner& interner : part->interners_) bytes += interner.memoryBytes();
  }
  return bytes;
}

void HeldRows::releaseParts() {
  for (const auto& part : parts_) part->memory().resize(0);
}

}  // namespace gamay

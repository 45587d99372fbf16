#include "exec/aggregation/state_runs.h"

#include <bit>
#include <numeric>

#include "common/ordered_code.h"
#include "common/word_kernels.h"

namespace gamay {
namespace {

constexpr size_t kRunRows = size_t{1} << 15;
constexpr size_t kRunOutsideBytesMax = size_t{4} << 20;
constexpr size_t kBatchOutsideBytesMax = size_t{1} << 20;
constexpr size_t kNumberedTextsMax = 1024;
constexpr uint64_t kNullWord = 0x5851f42d4c957f2d;

bool isText(Type type) { return !type.is_array && type.physical() == Physical::kText; }

}  // namespace

StateRuns::StateRuns(const AggregateShape& shape, uint32_t part_bits, uint32_t seed,
                     const MemoryBudget& budget)
    : shape_(shape),
      part_bits_(part_bits),
      seed_(seed),
      columns_(shape.state_types.size()),
      arena_(budget),
      selected_(columns_.size()) {
  uint32_t lane_count = 0;
  for (size_t position = 0; position < columns_.size(); ++position) {
    const Type type = shape.state_types[position];
    StoredColumn& column = columns_[position];
    column.first_lane = lane_count;
    lane_count += (isText(type) ? kTextHash : kWord) + 1;
    if (type.is_array) column.arrays = Vector(type);
    if (!isText(type) || position >= shape.key_count) continue;
    column.interner = std::make_unique<TextInterner>();
    column.dictionary.identity = Dictionary::newIdentity();
    column.numbered_runs_end = SIZE_MAX;
  }
  drafts_.resize(lane_count);
  lane_varies_.assign(lane_count, 0);
}

std::span<const uint32_t> StateRuns::add(const BatchView& states) {
  const size_t rows = states.rows.size;
  if (parts_.size() + rows > kRunRows || outside_bytes_ > kRunOutsideBytesMax) endRun();
  const auto values_of = [&](size_t position) -> const Vector& {
    return states.rows.isPrefix() ? *states.columns[position] : selected_[position];
  };
  for (size_t position = 0; position < columns_.size(); ++position) {
    if (!states.rows.isPrefix()) selected_[position].gather(*states.columns[position], states.rows);
    if (isNumbered(position, runs_.size())) {
      numberTexts(values_of(position), rows, columns_[position]);
    }
  }
  const uint32_t* hashes = hashes_.assign(rows, seed_);
  for (size_t position = 0; position < columns_.size(); ++position) {
    addColumn(position, values_of(position), rows);
  }
  uint16_t* parts = parts_.extend(rows);
  std::transform(hashes, hashes + rows, parts, [shift = 32 - part_bits_](uint32_t hash) {
    return static_cast<uint16_t>(hash >> shift);
  });
  row_count_ += rows;
  return hashes_;
}

void StateRuns::numberTexts(const Vector& texts, size_t rows, StoredColumn& column) {
  column.interner->intern(texts, rows, column.numbers.resize(rows));
  const std::span<const std::string_view> entries = column.interner->texts();
  column.dictionary.values = entries.data();
  if (entries.size() > kNumberedTextsMax) {
    endRun();
    column.numbered_runs_end = runs_.size();
    return;
  }
  for (const std::string_view entry : entries.subspan(column.dictionary.size)) {
    column.hash_of_number.push(TextInterner::hashOf(entry));
  }
  column.dictionary.size = static_cast<uint32_t>(entries.size());
}

template <typename WordOf>
const uint64_t* StateRuns::makeWords(size_t rows, WordOf word_of) {
  uint64_t* words = words_.resize(rows);
  for (size_t row = 0; row < rows; ++row) words[row] = word_of(row);
  return words;
}

template <typename WordOf>
void StateRuns::addLane(uint32_t lane, size_t rows, WordOf word_of) {
  drafts_[lane].append({makeWords(rows, word_of), rows});
}

void StateRuns::hashKey(const Vector& key, const uint64_t* words) {
  const size_t rows = hashes_.size();
  if (const uint8_t* nulls = key.nulls()) {
    words = makeWords(rows, [=](size_t row) { return nulls[row] != 0 ? kNullWord : words[row]; });
  }
  addToHashes({words, rows}, hashes_.data());
}

void StateRuns::addColumn(size_t position, const Vector& values, size_t rows) {
  StoredColumn& column = columns_[position];
  const Type type = shape_.state_types[position];
  if (const uint8_t* nulls = values.nulls()) {
    addLane(column.first_lane + kNull, rows, [&](size_t row) { return nulls[row]; });
  } else {
    drafts_[column.first_lane + kNull].appendZeros(rows);
  }

  if (isText(type)) return addTexts(position, values, rows);
  if (type.is_array) {
    const size_t first = column.arrays.size();
    const size_t bytes_before = column.arrays.memoryBytes();
    column.arrays.append(values, Selection::first(rows));
    outside_bytes_ += column.arrays.memoryBytes() - bytes_before;
    return addLane(column.first_lane + kWord, rows, [&](size_t row) { return first + row; });
  }
  const auto* words = values.flat(flat_).values<uint64_t>();
  drafts_[column.first_lane + kWord].append({words, rows});
  if (position >= shape_.key_count) return;
  if (type.physical() == Physical::kReal) {
    words =
        makeWords(rows, [=](size_t row) { return orderedCode(std::bit_cast<double>(words[row])); });
  }
  hashKey(values, words);
}

void StateRuns::addTexts(size_t position, const Vector& values, size_t rows) {
  const StoredColumn& column = columns_[position];
  if (isNumbered(position, runs_.size())) {
    const uint32_t* numbers = column.numbers.data();
    const uint32_t* hash_of_number = column.hash_of_number.data();
    addLane(column.first_lane + kWord, rows, [=](size_t row) { return numbers[row]; });
    hashKey(values, makeWords(rows, [=](size_t row) { return hash_of_number[numbers[row]]; }));
    return;
  }
  const auto* texts = values.flat(flat_).values<std::string_view>();
  addLane(column.first_lane + kTextSize, rows, [=](size_t row) { return texts[row].size(); });
  outside_bytes_ += std::reduce(words_.begin(), words_.end());
  addLane(column.first_lane + kWord, rows, [&](size_t row) {
    auto* copy = reinterpret_cast<char*>(arena_.allocate(texts[row].size()));
    std::ranges::copy(texts[row], copy);
    return std::bit_cast<uint64_t>(copy);
  });
  if (position >= shape_.key_count) return;
  addLane(column.first_lane + kTextHash, rows,
          [=](size_t row) { return TextInterner::hashOf(texts[row]); });
  hashKey(values, words_.data());
}

void StateRuns::endRun() {
  const size_t rows = parts_.size();
  if (rows == 0) return;
  Run& run = runs_.emplace_back();
  // Each start begins as its part's end, and moves down as the part is filled.
  uint32_t* __restrict starts = run.starts.assign((size_t{1} << part_bits_) + 1, 0);
  uint32_t* __restrict order = order_.resize(rows);
  const uint16_t* parts = parts_.data();
#pragma unroll 4
  for (size_t row = 0; row < rows; ++row) ++starts[parts[row]];
  std::partial_sum(starts, starts + run.starts.size(), starts);
#pragma unroll 4
  for (size_t row = rows; row-- > 0;) order[--starts[parts[row]]] = static_cast<uint32_t>(row);

  run.lanes.reserve(drafts_.size());
  for (size_t i = 0; i < drafts_.size(); ++i) {
    const Lane& lane = run.lanes.emplace_back(drafts_[i].finish(order_, arena_));
    if (!lane.isConstant() || lane.high_bits != runs_[0].lanes[i].high_bits) lane_varies_[i] = 1;
  }
  run_bytes_ += sizeof(Run) + run.starts.memoryBytes() + run.lanes.size() * sizeof(Lane);
  for (size_t position = 0; position < columns_.size(); ++position) {
    const Type type = shape_.state_types[position];
    if (!type.is_array) continue;
    run.arrays.resize(columns_.size());
    run.arrays[position] = std::exchange(columns_[position].arrays, Vector(type));
    run_bytes_ += run.arrays[position].memoryBytes();
  }
  run.outside_bytes_per_row = std::exchange(outside_bytes_, 0) / rows;
  parts_.clear();
}

void StateRuns::seal() {
  endRun();
  for (LaneDraft& draft : drafts_) draft = {};
  parts_ = {};
  order_ = {};
}

size_t StateRuns::memoryBytes() const {
  size_t bytes = arena_.memoryBytes() + run_bytes_ + parts_.memoryBytes() + order_.memoryBytes();
  for (const LaneDraft& draft : drafts_) bytes += draft.memoryBytes();
  for (const StoredColumn& column : columns_) {
    bytes += column.arrays.memoryBytes() + (column.interner ? column.interner->memoryBytes() : 0);
  }
  return bytes;
}

bool StateRuns::Reader::read(StateRows& out) {
  do {
    if (next_run_ == source_.runs_.size()) return false;
    out.batch.row_count = row_count_ = takeSlices();
  } while (row_count_ == 0);
  const size_t run = slices_[0].run - source_.runs_.data();
  out.text_hashes.assign(source_.shape_.key_count, nullptr);
  for (size_t position = 0; position < source_.columns_.size(); ++position) {
    readColumn(position, source_.isNumbered(position, run), out);
  }
  return true;
}

size_t StateRuns::Reader::takeSlices() {
  slices_.clear();
  size_t rows = 0;
  size_t outside_bytes = 0;
  // A text column has one form in all of a batch.
  size_t runs_end = source_.runs_.size();
  for (const StoredColumn& column : source_.columns_) {
    if (column.numbered_runs_end > next_run_)
      runs_end = std::min(runs_end, column.numbered_runs_end);
  }
  while (next_run_ < runs_end && rows < kBatchRows && outside_bytes < kBatchOutsideBytesMax) {
    const Run& run = source_.runs_[next_run_];
    const uint32_t first = run.starts[parts_.begin] + rows_taken_;
    const uint32_t left = run.starts[parts_.end] - first;
    const auto count = std::min<uint32_t>(left, kBatchRows - rows);
    if (count > 0) slices_.push({&run, first, count});
    rows += count;
    outside_bytes += count * run.outside_bytes_per_row;
    rows_taken_ = count < left ? rows_taken_ + count : 0;
    next_run_ += count < left ? 0 : 1;
  }
  for (size_t lane = 0; lane < source_.lane_varies_.size(); ++lane) {
    if (source_.lane_varies_[lane] == 0) continue;
    for (const Slice& slice : slices_) slice.run->lanes[lane].prefetch(slice.first, slice.count);
  }
  return rows;
}

void StateRuns::Reader::readLane(uint32_t lane, uint64_t* words) const {
  if (source_.lane_varies_[lane] == 0)
    return source_.runs_[0].lanes[lane].read(0, row_count_, words);
  for (const Slice& slice : slices_) {
    slice.run->lanes[lane].read(slice.first, slice.count, words);
    words += slice.count;
  }
}

void StateRuns::Reader::readColumn(size_t position, bool is_numbered, StateRows& out) {
  const StoredColumn& column = source_.columns_[position];
  const size_t rows = out.batch.row_count;
  Vector& values = out.batch.columns[position];
  uint64_t* words = words_.resize(rows);
  const bool has_words = !values.type().is_array && !isText(values.type());
  readLane(column.first_lane + kWord, has_words ? values.resetFlat<uint64_t>(rows) : words);

  if (is_numbered) {
    std::copy_n(words, rows, values.resetIds(rows, column.dictionary));
  } else if (values.type().is_array) {
    values.clear();
    const uint32_t* places = places_.resize(rows);
    std::ranges::copy(words_, places_.begin());
    for (const Slice& slice : slices_) {
      values.append(slice.run->arrays[position], {places, slice.count});
      places += slice.count;
    }
  } else if (!has_words) {
    readLane(column.first_lane + kTextSize, sizes_.resize(rows));
    std::ranges::transform(words_, sizes_, values.resetFlat<std::string_view>(rows),
                           [](uint64_t address, uint64_t size) {
                             return std::string_view(std::bit_cast<const char*>(address), size);
                           });
    if (position < out.text_hashes.size()) {
      readLane(column.first_lane + kTextHash, words);
      uint32_t* hashes = text_hashes_.resize(out.text_hashes.size() * rows) + position * rows;
      std::copy_n(words, rows, hashes);
      out.text_hashes[position] = hashes;
    }
  }

  const uint32_t null_lane = column.first_lane + kNull;
  if (source_.lane_varies_[null_lane] == 0 && source_.runs_[0].lanes[null_lane].high_bits == 0)
    return;
  readLane(null_lane, words);
  std::copy_n(words, rows, values.mutableNulls());
}

}  // namespace gamay

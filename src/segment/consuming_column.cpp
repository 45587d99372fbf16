#include "segment/consuming_column.h"

#include <numeric>

#include "common/bits.h"
#include "common/short_text_cache.h"
#include "common/text_interner.h"
#include "segment/growing_integers.h"

namespace gamay {

// A column's values, apart from its nulls and array bounds.
class ConsumingColumn::Values {
 public:
  virtual ~Values() = default;
  virtual void append(const Vector& values, size_t count) = 0;
  virtual size_t memoryBytes() const = 0;

  virtual void read(std::span<const uint32_t> positions, Vector& out) const = 0;
  virtual std::optional<IntegerRange> integerBounds() const { return std::nullopt; }
  virtual std::optional<Dictionary> dictionary() const { return std::nullopt; }
  virtual const GrowingIntegers* codes() const { return nullptr; }
};

namespace {

template <typename Stored, typename Out>
void readItems(const ChunkedArray<Stored>& items, std::span<const uint32_t> positions, Out* out) {
  const auto reader = items.reader();
  for (const uint32_t position : positions) *out++ = reader[position];
}

// Numbers get no dictionary: appending needs no lookup, and sealing picks the encoding.
class Integers final : public ConsumingColumn::Values {
 public:
  void append(const Vector& values, size_t count) override {
    Vector scratch;
    integers_.append({values.flat(scratch).values<int64_t>(), count});
  }
  size_t memoryBytes() const override { return integers_.memoryBytes(); }

  void read(std::span<const uint32_t> positions, Vector& out) const override {
    integers_.read(positions, out.resetFlat<int64_t>(positions.size()));
  }
  std::optional<IntegerRange> integerBounds() const override { return integers_.bounds(); }
  const GrowingIntegers* codes() const override { return &integers_; }

 private:
  GrowingIntegers integers_;
};

template <typename Stored>
class Reals final : public ConsumingColumn::Values {
 public:
  void append(const Vector& values, size_t count) override {
    Vector scratch;
    const double* reals = values.flat(scratch).values<double>();
    reals_.append(count, [&](size_t i) { return reals[i]; });
  }
  size_t memoryBytes() const override { return reals_.memoryBytes(); }

  void read(std::span<const uint32_t> positions, Vector& out) const override {
    readItems(reals_, positions, out.resetFlat<double>(positions.size()));
  }

 private:
  ChunkedArray<Stored> reals_;
};

class DictionaryTexts final : public ConsumingColumn::Values {
 public:
  void append(const Vector& values, size_t count) override {
    findIds(values, count);
    for (const std::string_view text : interner_.texts().subspan(entries_.size())) {
      entries_.push(text);
    }
    entry_count_.store(entries_.size(), std::memory_order_release);
    ids_.append(batch_ids_);
  }
  size_t memoryBytes() const override {
    return interner_.memoryBytes() + recent_.memoryBytes() + entries_.memoryBytes() +
           ids_.memoryBytes();
  }

  void read(std::span<const uint32_t> positions, Vector& out) const override {
    ids_.read(positions, out.resetIds(positions.size(), *dictionary()));
  }
  const GrowingIntegers* codes() const override { return &ids_; }
  std::optional<Dictionary> dictionary() const override {
    // The count is read first, so that the copy read next holds at least that many.
    const uint32_t size = entry_count_.load(std::memory_order_acquire);
    return Dictionary{.identity = identity_, .size = size, .values = entries_.data()};
  }

 private:
  void findIds(const Vector& values, size_t count) {
    int64_t* ids = batch_ids_.resize(count);
    if (values.dictionary() != nullptr) {
      interner_.intern(values, count, interned_ids_.resize(count));
      std::ranges::copy(interned_ids_, ids);
      return;
    }
    const auto* texts = values.values<std::string_view>();
    missed_rows_.clear();
    for (uint32_t row = 0; row < count; ++row) {
      if (const uint32_t* id = recent_.find(texts[row])) {
        ids[row] = *id;
      } else {
        missed_rows_.push(row);
      }
    }
    if (missed_rows_.empty()) return;
    missed_.gather(values, Selection::of(missed_rows_));
    interner_.intern(missed_, missed_.size(), interned_ids_.resize(missed_.size()));
    for (size_t i = 0; i < missed_rows_.size(); ++i) {
      ids[missed_rows_[i]] = interned_ids_[i];
      recent_.remember(texts[missed_rows_[i]], interned_ids_[i]);
    }
  }

  const uint64_t identity_ = Dictionary::newIdentity();
  TextInterner interner_;
  ShortTextCache<uint32_t> recent_;
  PublishedArray<std::string_view> entries_;
  std::atomic<uint32_t> entry_count_ = 0;
  GrowingIntegers ids_;

  // Of the latest batch.
  Buffer<int64_t> batch_ids_;
  Buffer<uint32_t> missed_rows_;
  Vector missed_;
  Buffer<uint32_t> interned_ids_;
};

class RawTexts final : public ConsumingColumn::Values {
 public:
  void append(const Vector& values, size_t count) override {
    texts_.append(count, [&](size_t i) { return arena_.copy(values.at<std::string_view>(i)); });
  }
  size_t memoryBytes() const override { return arena_.memoryBytes() + texts_.memoryBytes(); }

  void read(std::span<const uint32_t> positions, Vector& out) const override {
    readItems(texts_, positions, out.resetFlat<std::string_view>(positions.size()));
  }

 private:
  TextArena arena_;
  ChunkedArray<std::string_view> texts_;
};

std::unique_ptr<ConsumingColumn::Values> makeValues(const ColumnSpec& spec,
                                                    ConsumingColumn::Texts texts) {
  if (spec.type.physical() == Physical::kText) {
    if (texts == ConsumingColumn::Texts::kRaw) return std::make_unique<RawTexts>();
    return std::make_unique<DictionaryTexts>();
  }
  if (spec.type.physical() == Physical::kInteger) return std::make_unique<Integers>();
  if (spec.type.id == TypeId::kFloat) return std::make_unique<Reals<float>>();
  return std::make_unique<Reals<double>>();
}

}  // namespace

ConsumingColumn::ConsumingColumn(const ColumnSpec& spec, Texts texts)
    : type_(spec.type),
      prefers_raw_(spec.prefers_raw),
      indexes_(spec),
      values_(makeValues(spec, texts)) {
  if (type_.is_array) array_offsets_.append(1, [](size_t) { return 0; });
}

ConsumingColumn::~ConsumingColumn() = default;

void ConsumingColumn::append(const Vector& rows, size_t count) {
  const size_t values = type_.is_array ? rows.offsets()[count] : count;
  values_->append(type_.is_array ? rows.elements() : rows, values);
  if (type_.is_array) {
    array_offsets_.append(count,
                          [&](size_t row) { return value_count_ + rows.offsets()[row + 1]; });
  }
  appendNulls(rows.nulls(), count);
  if (!indexes_.all().empty()) indexAppended(rows, count, values);
  row_count_ += count;
  value_count_ += values;
  judgeDictionary();
}

void ConsumingColumn::judgeDictionary() {
  // Where the table asked for none, one that shows no sign of filling up goes before it is large.
  constexpr size_t kEarlyValues = 4096;
  // Enough to tell a column of some 100,000 texts from one whose texts never repeat.
  constexpr size_t kSampleValues = 1 << 16;
  const std::optional<Dictionary> entries = dictionary();
  if (!entries || indexes_.needsDictionary() || judged_.values >= kSampleValues) return;
  if (value_count_ < std::clamp(judged_.values * 2, kEarlyValues / 2, kSampleValues)) return;

  const Growth now{.values = value_count_, .entries = entries->size};
  const Growth before = std::exchange(judged_, now);
  const bool is_sampled = now.values >= kSampleValues;
  if (!prefers_raw_) {
    has_useless_dictionary_ = is_sampled && now.entries > now.values / 8 * 7;
    return;
  }
  const bool grows_as_fast =
      before.values > 0 && (now.entries - before.entries) * before.values * 8 >
                               before.entries * (now.values - before.values) * 7;
  has_useless_dictionary_ = now.entries > now.values / 4 && (is_sampled || grows_as_fast);
}

void ConsumingColumn::indexAppended(const Vector& rows, size_t count, size_t value_count) {
  Buffer<uint32_t> positions;
  positions.resize(value_count);
  std::iota(positions.begin(), positions.end(), value_count_);
  Vector stored(type_.element());
  values_->read(positions, stored);
  indexes_.append(stored, count, type_.is_array ? rows.offsets() : nullptr);
}

void ConsumingColumn::appendNulls(const uint8_t* nulls, size_t count) {
  if (nulls == nullptr && nulls_.size() == 0) return;
  nulls_.append(row_count_ - nulls_.size(), [](size_t) { return 0; });
  nulls_.append(count, [&](size_t row) { return nulls != nullptr ? nulls[row] : 0; });
  published_null_flags_.store(nulls_.size(), std::memory_order_release);
}

size_t ConsumingColumn::memoryBytes() const {
  return values_->memoryBytes() + array_offsets_.memoryBytes() + nulls_.memoryBytes() +
         indexes_.memoryBytes();
}

void ConsumingColumn::read(std::span<const RowId> rows, bool with_nulls, Vector& out) const {
  if (type_.is_array) {
    const auto stored = array_offsets_.reader();
    uint32_t* offsets = out.resetOffsets(rows.size());
    Buffer<uint32_t> positions;
    for (const RowId row : rows) {
      for (uint32_t position = stored[row]; position < stored[row + 1]; ++position) {
        positions.push(position);
      }
      *++offsets = static_cast<uint32_t>(positions.size());
    }
    values_->read(positions, out.mutableElements());
  } else {
    values_->read(rows, out);
  }
  if (with_nulls && mayHaveNulls()) {
    readItems(nulls_, rows, out.mutableNulls());
  }
}

void ConsumingColumn::readNullBits(size_t first_word, std::span<uint64_t> words) const {
  const size_t flag_count = published_null_flags_.load(std::memory_order_acquire);
  const auto flags = nulls_.reader();
  // A word's 64 flags never span two chunks.
  for (size_t word = 0; word < words.size(); ++word) {
    const size_t row = (first_word + word) * 64;
    packFlags({&flags[row], std::min<size_t>(64, flag_count - row)}, &words[word]);
  }
}

std::optional<IntegerRange> ConsumingColumn::integerBounds() const {
  return values_->integerBounds();
}

std::optional<Dictionary> ConsumingColumn::dictionary() const { return values_->dictionary(); }

const GrowingIntegers* ConsumingColumn::growingCodes() const {
  return type_.is_array ? nullptr : values_->codes();
}

}  // namespace gamay

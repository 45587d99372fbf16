// One column of a consuming segment.
#pragma once

#include <atomic>
#include <memory>

#include "common/append_only.h"
#include "segment/consuming_indexes.h"
#include "segment/segment.h"
#include "segment/segment_spec.h"

namespace gamay {

class ConsumingColumn final : public Column {
 public:
  class Values;

  enum class Texts : uint8_t { kInDictionary, kRaw };

  ConsumingColumn(const ColumnSpec& spec, Texts texts);
  ~ConsumingColumn() override;

  // For the writer alone. Readers learn of the rows from the segment's row count.
  void append(const Vector& rows, size_t count);
  size_t valueCount() const { return value_count_; }
  size_t memoryBytes() const;
  // Whether its texts repeat too seldom. That is judged while they are few, and cheap to copy.
  bool hasUselessDictionary() const { return has_useless_dictionary_; }

  Type type() const override { return type_; }
  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override;
  bool mayHaveNulls() const override { return published_null_flags_ > 0; }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override;
  std::optional<IntegerRange> integerBounds() const override;
  std::optional<Dictionary> dictionary() const override;
  const GrowingIntegers* growingCodes() const override;
  std::span<const std::unique_ptr<Index>> indexes() const override { return indexes_.all(); }

 private:
  struct Growth {
    size_t values = 0;
    size_t entries = 0;
  };

  void judgeDictionary();
  void appendNulls(const uint8_t* nulls, size_t count);
  void indexAppended(const Vector& rows, size_t count, size_t value_count);

  const Type type_;
  const bool prefers_raw_;
  ConsumingIndexes indexes_;
  const std::unique_ptr<Values> values_;  // Of the rows, or of their elements.
  ChunkedArray<uint32_t> array_offsets_;
  size_t row_count_ = 0;
  size_t value_count_ = 0;
  Growth judged_;  // As it was when last judged, which is each time that the values have doubled.
  bool has_useless_dictionary_ = false;

  // A byte for each row, kept from the first null on.
  ChunkedArray<uint8_t> nulls_;
  std::atomic<size_t> published_null_flags_ = 0;
};

}  // namespace gamay

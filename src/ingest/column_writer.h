// The one place where a source's values become a column's, whatever the format: conversion, range
// checks, length rules and null defaults.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/clock.h"
#include "common/vector.h"
#include "ingest/conversion_counts.h"
#include "ingest/instant_cache.h"
#include "ingest/json_minifier.h"
#include "ingest/logical_text.h"
#include "ingest/padded_text.h"
#include "ingest/spelling.h"
#include "table/table_config.h"

namespace gamay {

// Pinot takes a time outside 1971..2071 for a mistake, such as seconds given as milliseconds.
inline constexpr IntegerRange kPlausibleMillis{31'536'000'000, 3'187'296'000'000};

// Why rows of a batch cannot be stored, by their positions in it.
using RowFaults = std::map<uint32_t, std::string>;

// A row is any number of add calls, then endRow(). With none, the row is null.
//
// A value that does not fit throws a kInvalidArgument Failure that names the column, and the row
// must then be dropped with truncate(). Under continueOnError it counts as not added instead.
class ColumnWriter {
 public:
  ColumnWriter(const Field& field, const TableConfig& config, const Clock& clock);

  const Field& field() const { return field_; }
  const Vector& vector() const { return column_; }
  size_t rowCount() const { return row_count_; }
  const ConversionCounts& counts() const { return counts_; }

  // Whether a list in the source is one value, for addNested(), rather than several.
  bool keepsListsAsJson() const {
    return field_.type == TypeId::kString || field_.type == TypeId::kJson;
  }

  // Whether addInteger() stores a number in its range as it is.
  bool takesIntegers() const { return takes_integers_; }
  bool holdsNumbers() const;
  bool holdsTimes() const {
    return field_.type.id == TypeId::kDate || field_.type.id == TypeId::kTimestamp ||
           field_.role == FieldRole::kDateTime;
  }

  // From now on, a text may also be spelt as people write it in files.
  void acceptSpelling(Spelling spelling) { speller_.emplace(spelling); }
  // How many of those texts were words such as N/A, which became null.
  uint64_t nullWordCount() const { return null_word_count_; }

  // A transform computes the column wherever the source has no value, so a reader must not fill it
  // from a source column whose name is merely alike.
  void markDerived() { is_derived_ = true; }
  bool isDerived() const { return is_derived_; }

  void addBoolean(bool value);
  [[gnu::always_inline]] void addInteger(int64_t value) {
    if (takes_integers_ && value >= integer_range_.min && value <= integer_range_.max) {
      values().push(value);
    } else {
      convertInteger(value);
    }
  }
  void addReal(double value);
  void addFloat(float value);
  // A number of any size and precision, as JSON writes it.
  void addNumber(std::string_view digits);
  // `unscaled` / 10^scale.
  void addDecimal(int64_t unscaled, uint8_t scale);
  // `text` must be UTF-8. A date-time column turns a date or an ISO 8601 time into its format.
  void addText(std::string_view text);
  // The same but quicker, for a text that has kTextPaddingBytes after it that may be read.
  [[gnu::always_inline, gnu::flatten]] void addPaddedText(std::string_view text) {
    if (text.size() >= plain_text_bytes_end_) return addText(text);
    Vector& texts = values();
    char* copy = texts.arena().allocate(text.size() + kTextPaddingBytes);
    copyPadded(text, copy);
    texts.push(std::string_view());
    texts.mutableValues<std::string_view>()[texts.size() - 1] = {copy, text.size()};
  }
  // Bytes from a source that does not promise UTF-8.
  void addUncheckedText(std::string_view text);
  void addBytes(std::string_view bytes);
  // A list or an object.
  void addNested(std::string_view json);
  // The instant `count` units after the epoch.
  void addInstant(int64_t count, std::chrono::nanoseconds unit);
  void addDate(int64_t days);
  // `count` units after midnight: that count in a column of numbers, and else "03:04:05.123".
  void addTimeOfDay(int64_t count, std::chrono::nanoseconds unit);
  void addUuid(std::span<const char, kUuidBytes> bytes);

  void endRow() {
    if (is_plain_ && column_.size() == row_count_ + 1) {
      ++row_count_;
    } else {
      endUnusualRow();
    }
  }

  // Each of these makes a whole batch, a row for each value, as the add functions would but faster.
  // `nulls`, if there are any, has a byte for each row. On false the writer is unchanged, and the
  // values must be added one by one. The writer must be empty, and takes no more until clear().

  // For int16_t, int32_t, int64_t, float and double.
  template <typename Number>
  bool fillWithNumbers(std::span<const Number> numbers, const uint8_t* nulls);
  bool fillWithDecimals(std::span<const int64_t> unscaled, uint8_t scale, const uint8_t* nulls);
  bool fillWithInstants(std::span<const int64_t> counts, std::chrono::nanoseconds unit,
                        const uint8_t* nulls);
  // The texts are UTF-8, and are borrowed until clear().
  bool fillWithTexts(std::span<const std::string_view> texts, const uint8_t* nulls);
  // Readies fillWithIds(), and borrows the texts' characters until the next call.
  bool useDictionary(std::span<const std::string_view> texts);
  // The ids that are not null must lie within the dictionary.
  void fillWithIds(std::span<const int32_t> ids, const uint8_t* nulls);

  // From now on, a value that does not fit is noted instead of thrown, and counts as not added.
  void deferFaults() { defers_faults_ = true; }
  const RowFaults& deferredFaults() const { return deferred_faults_; }

  // Ends a row that will be left out. Unlike endRow(), it cannot fail.
  void endFaultyRow();

  // Keeps the first `rows`, and drops any values added since the last endRow().
  void truncate(size_t rows);
  void clear();

 private:
  Vector& values() { return field_.type.is_array ? column_.mutableElements() : column_; }
  size_t pendingValueCount() const;

  // A text up to this long needs no look at the length rule.
  size_t uncheckedBytesMax() const {
    return field_.length_rule == LengthRule::kKeep ? SIZE_MAX : field_.length_max;
  }

  template <typename T, typename Convert>
  bool fill(size_t count, const uint8_t* nulls, Convert convert);

  void convertInteger(int64_t value);
  // These store nothing, and return false, if the text is not in a standard form.
  bool parseAndStore(std::string_view text);
  bool storeTimeText(std::string_view text);
  bool storeExactNumber(std::string_view digits, bool may_drop_fraction);
  bool storeRealText(std::string_view text);
  void storeRespelled(std::string_view text);
  void storeReal(double value);
  void storeJsonText(std::string_view text);
  void storeText(std::string_view text);

  void endUnusualRow();
  std::optional<int64_t> instantAt(size_t row);
  bool isAcceptedTime(std::optional<int64_t> millis) const;
  void checkTime();
  void pushNullRow();
  void pushDefaultAsNull();

  void reportUnfit(std::string_view problem_and_fix);
  void reportWrongType(std::string_view text);

  Field field_;
  const Clock* clock_;
  bool continue_on_error_;
  bool defers_faults_ = false;
  RowFaults deferred_faults_;
  bool null_is_now_ = false;
  bool checks_time_format_ = false;
  bool checks_time_range_ = false;
  bool is_plain_ = false;  // A row of one value needs nothing more at its end.
  bool takes_integers_ = false;
  bool is_derived_ = false;
  IntegerRange integer_range_{INT64_MIN, INT64_MAX};
  size_t plain_text_bytes_end_ = 0;  // A shorter text is stored as it is.

  Vector column_;
  size_t row_count_ = 0;
  ConversionCounts counts_;
  std::string scratch_;
  JsonMinifier minifier_;
  InstantCache instants_;
  std::optional<Speller> speller_;
  uint64_t null_word_count_ = 0;

  std::vector<std::string_view> dictionary_texts_;  // Always with the default value, for nulls.
  Dictionary dictionary_;
  uint32_t default_id_ = 0;
};

}  // namespace gamay

// The one place where a source's values become a column's, whatever the format: conversion, range
// checks, length rules and null defaults.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/vector.h"
#include "ingest/conversion_counts.h"
#include "ingest/json_minifier.h"
#include "ingest/logical_text.h"
#include "table/table_config.h"

namespace gamay {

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

  void addBoolean(bool value);
  void addInteger(int64_t value) {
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
  // `text` must be UTF-8.
  void addText(std::string_view text);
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

  // Ends a row that will be left out. Unlike endRow(), it cannot fail.
  void endFaultyRow();

  // Keeps the first `rows`, and drops any values added since the last endRow().
  void truncate(size_t rows);
  void clear();

 private:
  Vector& values() { return field_.type.is_array ? column_.mutableElements() : column_; }
  size_t pendingValueCount() const;

  void convertInteger(int64_t value);
  void storeReal(double value);
  void storeExactNumber(std::string_view digits, bool may_drop_fraction);
  void storeRealText(std::string_view text);
  void storeJsonText(std::string_view text);
  void storeText(std::string_view text);

  void endUnusualRow();
  void checkTime();
  void pushNullRow();
  void pushDefaultAsNull();

  void reportUnfit(std::string_view problem_and_fix);
  void reportWrongType(std::string_view text);

  Field field_;
  const Clock* clock_;
  bool continue_on_error_;
  bool null_is_now_ = false;
  bool checks_time_format_ = false;
  bool checks_time_range_ = false;
  bool is_plain_ = false;  // A row of one value needs nothing more at its end.
  bool takes_integers_ = false;
  IntegerRange integer_range_{INT64_MIN, INT64_MAX};

  Vector column_;
  size_t row_count_ = 0;
  ConversionCounts counts_;
  std::string scratch_;
  JsonMinifier minifier_;
};

}  // namespace gamay

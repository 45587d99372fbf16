// Gives a ColumnWriter values that already have a SQL type, so that they keep their meaning.
#pragma once

#include <string>

#include "ingest/column_writer.h"

namespace gamay {

// For one thread.
class ValueCopier {
 public:
  // Adds what one row of `values` holds, and does not end the row. Throws as the writer does.
  void add(const Vector& values, Type type, size_t row, ColumnWriter& writer);

 private:
  void addValue(const Vector& values, Type type, size_t position, ColumnWriter& writer);
  void addAsJsonList(const Vector& values, Type type, size_t row, ColumnWriter& writer);

  std::string scratch_;
  std::string list_;
  JsonMinifier minifier_;
};

}  // namespace gamay

// Gathers a whole column through the writers of ingest/, which know every type of both formats.
#pragma once

#include <functional>

#include "ingest/column_writer.h"

namespace gamay {

// Its functions throw a Failure.
class ValueCollector {
 public:
  explicit ValueCollector(const Field& field);

  // It takes a list's elements as rows, if the field is an array.
  ColumnWriter& writer() { return writer_; }
  // Takes what the writer holds, and empties that.
  void flush();
  // Of an array: the next list is null, or has so many of the elements.
  void addList(std::optional<int64_t> size) { list_sizes_.push_back(size); }

  Vector finish() &&;

 private:
  const Field& field_;
  const SystemClock clock_{};  // Only a table's time column would read it.
  ColumnWriter writer_;
  Vector values_;
  std::vector<std::optional<int64_t>> list_sizes_;
};

}  // namespace gamay

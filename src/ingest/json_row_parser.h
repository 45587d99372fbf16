// Reads one JSON object as one row. A key fills the column of that name.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ingest/row_writer.h"

namespace gamay {

[[noreturn]] void failAsMalformedJson(bool is_for_encoding);

// For one thread.
class JsonRowParser {
 public:
  // With kAlike, a key also fills the column whose name it is like (ingest/column_names.h), until
  // some object has that column's exact key.
  enum class Keys : uint8_t { kExact, kAlike };

  // `rows` must outlive the parser.
  explicit JsonRowParser(RowWriter& rows, Keys keys = Keys::kExact);
  ~JsonRowParser();

  // Adds the whole row, or nothing of it.
  Status addRow(std::string_view json);
  // Leaves it to the caller to end the row, or to drop it if this throws a Failure.
  void addValues(std::string_view json);

  // For each column, whether any object so far had its key.
  const std::vector<bool>& columnsSeen() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace gamay

// Reads Avro records as rows. Which field fills which column is settled once, and the other fields
// are stepped over.
#pragma once

#include <string>
#include <vector>

#include "ingest/avro/avro_input.h"
#include "ingest/row_writer.h"

namespace gamay {

// For one thread.
class AvroRowDecoder {
 public:
  // Both must outlive the decoder. Throws as matchColumns() does.
  AvroRowDecoder(const AvroSchema& schema, RowWriter& rows);

  // Gives the columns the next record's values, and leaves it to the caller to end the row. Throws
  // as AvroInput and ColumnWriter do.
  void addValues(AvroInput& input);

  // For each column, whether the schema has a field for it.
  const std::vector<bool>& columnsPresent() const { return present_; }

 private:
  struct Step {
    const AvroType* type = nullptr;
    ColumnWriter* column = nullptr;  // nullptr to skip the field.
    bool is_read_again = false;      // By the next step, for another column.
  };

  std::vector<Step> stepsFor(const AvroType& record, RowWriter& rows);
  void addField(const AvroType& type, AvroInput& input, ColumnWriter& column);
  void addValue(const AvroType& type, AvroInput& input, ColumnWriter& column);

  const AvroType& root_;
  std::vector<bool> present_;
  std::vector<std::vector<Step>> plans_;  // For the root, or for each of its branches.
  std::string scratch_;
};

}  // namespace gamay

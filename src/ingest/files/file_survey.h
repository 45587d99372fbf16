// What data files hold, for making a table to load them into.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "common/type.h"
#include "ingest/reader_options.h"
#include "storage/input_file.h"

namespace gamay {

struct SurveyedColumn {
  // As in the file, unless a schema cannot take that: "Order Date" is Order_Date. readDataFile()
  // matches either.
  std::string name;
  Type type;  // An array for a multi-value column.
  // The `format` of a dateTimeFieldSpec: "TIMESTAMP" for that type, or such as "EPOCH|SECONDS" for
  // a LONG whose name and values both say so. Dates need no pattern, however they are spelt.
  std::optional<std::string> time_format;
  bool has_nulls = false;  // Or may have.
  std::string remark;      // What its user should know of the choice of type, if anything.
};

// By the content, through any compression, and else by the ending of `name`.
Result<FileFormat> guessFileFormat(const InputFile& file, std::string_view name);

// Gives each column a type that changes none of its values: 007 stays text, and so does a column
// of mixed kinds.
class ColumnSurvey {
 public:
  ColumnSurvey();
  ~ColumnSurvey();

  // Reads the file's schema or, if it has none, all of its rows.
  Status add(const InputFile& file, const ReaderOptions& options);
  // In order of first appearance.
  std::vector<SurveyedColumn> columns() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gamay

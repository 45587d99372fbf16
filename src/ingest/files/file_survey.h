// What a data file holds, for making a table to load it into.
#pragma once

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
  // Fit for a schema, and unique ignoring case. readDataFile() matches it to the file's column.
  std::string name;
  Type type;  // An array for a multi-value column.
  // The `format` of a dateTimeFieldSpec, if the values are times: "TIMESTAMP", or "EPOCH|SECONDS"
  // for a LONG column whose name and values both say so.
  std::optional<std::string> time_format;
  bool has_nulls = false;  // In the sample, or by the file's schema.
};

// By the content, through any compression, and else by the ending of `name`.
Result<FileFormat> guessFileFormat(const InputFile& file, std::string_view name);

// The file's columns, from its schema or from a sample of its first rows. Each gets a type that
// changes no value of the sample: 007 stays text, and so does a column of mixed kinds.
Result<std::vector<SurveyedColumn>> surveyColumns(const InputFile& file,
                                                  const ReaderOptions& options);

}  // namespace gamay

// Finds a CSV file's header and delimiter. Spreadsheets in many countries write semicolons, and
// reports put a title on top.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "ingest/files/byte_stream.h"
#include "ingest/reader_options.h"

namespace gamay {

struct CsvHeader {
  CsvOptions options;              // With the delimiter settled.
  std::vector<std::string> names;  // None if the file is empty.
  size_t line = 1;
  size_t first_row_line = 1;
  std::string note;  // Tells of any lines that were passed over unasked.
};

// How many of a table's columns a line would name, were it the header.
using CountNamedColumns = std::function<size_t(std::span<const std::string> names)>;

// Consumes `text` up to its first row. The header is the line near the top that names the most
// columns or, without `count_named`, the first that has the shape of the rows. Throws a Failure.
CsvHeader readCsvHeader(ByteWindow& text, const CsvOptions& options,
                        const CountNamedColumns& count_named);

}  // namespace gamay

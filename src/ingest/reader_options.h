// How to read a data file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "ingest/spelling.h"
#include "table/ignored_key.h"

namespace gamay {

enum class FileFormat : uint8_t { kCsv, kJson, kParquet, kOrc, kAvro };

struct CsvOptions {
  char delimiter = ',';
  bool delimiter_is_given = false;  // If not, the header may show it to be another.
  std::optional<char> multi_value_delimiter = ';';
  std::optional<char> quote = '"';
  std::optional<char> escape;
  std::optional<char> comment_marker;
  std::optional<std::string> header;  // The column names, if the first line does not give them.
  bool skip_header = false;           // With `header`: the first line is not data.
  std::optional<std::string> null_text;
  std::optional<size_t> skip_lines;  // Above the header. If not given, the header is looked for.
  bool ignore_empty_lines = true;
  bool ignore_surrounding_spaces = true;
};

struct ReaderOptions {
  FileFormat format = FileFormat::kJson;
  CsvOptions csv;
  std::string encoding;  // Of CSV and JSON, by iconv's name for it. Empty if not given.
  // If these are not given, the first rows of a CSV file may show them.
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  std::vector<IgnoredKey> ignored;

  // As far as it is given.
  Spelling spelling() const;
};

// As parseReaderOptions() takes it: "csv".
std::string_view nameOf(FileFormat format);

// From a format's name ("csv", in any case) and the properties of Pinot's reader for it.
Result<ReaderOptions> parseReaderOptions(std::string_view format,
                                         const std::map<std::string, std::string>& properties);

// From the batchConfigMapStr parameter of /ingestFromFile: "inputFormat" and
// "recordReader.prop.<property>".
Result<ReaderOptions> parseBatchConfig(const std::map<std::string, std::string>& config);

}  // namespace gamay

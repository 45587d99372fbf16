// Readers of data files. Each throws a Failure that names the line (or row) and column of the
// first fault, and returns, for each of the writer's columns, whether the file has it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/files/file_survey.h"
#include "ingest/reader_options.h"
#include "ingest/row_writer.h"
#include "storage/input_file.h"

namespace gamay {

// Takes the rows that the RowWriter holds, and clears it. A reader calls it after each batch's
// worth, and leaves the last rows to its caller.
using FlushRows = std::function<void()>;

// `notes` gets a sentence for each thing that was skipped, or that looks amiss.
std::vector<bool> readCsv(const InputFile& file, const ReaderOptions& options, RowWriter& rows,
                          const FlushRows& flush, std::vector<std::string>& notes);
std::vector<bool> readJson(const InputFile& file, const ReaderOptions& options, RowWriter& rows,
                           const FlushRows& flush);
std::vector<bool> readParquet(const InputFile& file, RowWriter& rows, const FlushRows& flush);
std::vector<bool> readOrc(const InputFile& file, RowWriter& rows, const FlushRows& flush);

// The columns that a file declares, under the names that it gives them.
std::vector<SurveyedColumn> surveyParquet(const InputFile& file);
std::vector<SurveyedColumn> surveyOrc(const InputFile& file);

// Multi-value if it can be, and else JSON.
Type typeToHoldListOf(Type element);

// The name of a file's column whose heading is blank.
std::string nameOfUnnamedColumn(size_t position);

// For each column, its position among a file's column `names`: the one spelt exactly so, or else
// the one that is alike (ingest/column_names.h). Throws if there are several.
std::vector<std::optional<size_t>> matchColumns(std::span<const std::string> names,
                                                RowWriter& rows);

// The columns to read from a file that stores each apart.
struct WantedColumns {
  std::vector<size_t> positions;                       // Among the file's, ascending.
  std::vector<std::optional<size_t>> index_of_column;  // In `positions`, for each of the writer's.

  // Throws if there are none.
  WantedColumns(std::span<const std::string> names, RowWriter& rows);
  std::vector<bool> present() const;
};

// Has `add` give each column, by its position, all of a batch's rows. Throws the fault that is in
// the earliest row, after what `place_of` says of that row.
void addByColumn(RowWriter& rows, const std::function<void(size_t, ColumnWriter&)>& add,
                 const std::function<std::string(size_t row)>& place_of);
void addNullRows(ColumnWriter& column, size_t count);

// `advice` says what the file has instead, or what to change.
[[noreturn]] void failForLackOfColumns(RowWriter& rows, std::string_view advice);

}  // namespace gamay

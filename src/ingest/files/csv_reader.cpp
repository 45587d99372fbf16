#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/files/csv_rows.h"
#include "ingest/files/file_reader.h"

namespace gamay {
namespace {

size_t countNamedColumns(std::span<const std::string> names, RowWriter& rows) {
  const auto positions = catchFailure([&] { return matchColumns(names, rows); });
  if (!positions.ok()) return 1;  // A column is named twice, which is reported later.
  return positions->size() - std::ranges::count(*positions, std::optional<size_t>());
}

class CsvReader {
 public:
  CsvReader(const InputFile& file, const ReaderOptions& options, RowWriter& rows)
      : options_(options),
        rows_(rows),
        csv_(file, options, [&rows](auto names) { return countNamedColumns(names, rows); }) {}

  std::vector<bool> read(const FlushRows& flush, std::vector<std::string>& notes) {
    std::vector<bool> present(rows_.columns().size(), true);
    if (csv_.header().names.empty()) return present;
    const Status status = catchFailure([&] { matchHeader(); });
    failIfError(status.withContext(fmt::format("line {}", csv_.header().line)));

    for (bool is_first = true; csv_.next(); is_first = false) {
      if (is_first) settleSpelling();
      addBatch();
      noteTotalsRow();
      flush();
    }
    notes = csv_.notes();
    if (!point_note_.empty()) notes.push_back(point_note_);
    if (!totals_note_.empty()) notes.push_back(totals_note_);
    for (size_t i = 0; i < present.size(); ++i) present[i] = positions_[i].has_value();
    return present;
  }

 private:
  void matchHeader() {
    const CsvHeader& header = csv_.header();
    positions_ = matchColumns(header.names, rows_);
    if (std::ranges::any_of(positions_, [](auto position) { return position.has_value(); })) return;
    const std::string line =
        fmt::to_string(fmt::join(header.names, std::string_view(&header.options.delimiter, 1)));
    failForLackOfColumns(
        rows_,
        fmt::format(
            "its header is {}. Check the reader's {}, or give the names in the reader's header",
            quoteForMessage(line),
            isValidUtf8(line) ? fmt::format("delimiter (now {:?})", header.options.delimiter)
                              : "encoding"));
  }

  void settleSpelling() {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < positions_.size(); ++i) {
      if (positions_[i] && rows_.columns()[i].holdsNumbers() &&
          !rows_.columns()[i].field().type.is_array) {
        numbers.push_back(*positions_[i]);
      }
    }
    Spelling spelling = options_.spelling();
    spelling.decimal_mark = csv_.decimalMarkOf(numbers);
    // A job that names its delimiter was written for Pinot, which knows only the point.
    if (spelling.decimal_mark == DecimalMark::kUnknown && options_.csv.delimiter_is_given) {
      spelling.decimal_mark = DecimalMark::kLikelyPoint;
      noteAssumedPoint(numbers);
    }
    for (size_t i = 0; i < positions_.size(); ++i) {
      ColumnWriter& column = rows_.columns()[i];
      if (!positions_[i]) continue;
      if (column.holdsTimes()) spelling.date_order = csv_.dateOrderOf(*positions_[i]);
      column.acceptSpelling(spelling);
    }
  }

  void noteAssumedPoint(std::span<const size_t> positions) {
    const auto has_point = [](std::string_view cell) { return absl::StrContains(cell, '.'); };
    for (const size_t position : positions) {
      const std::span<const std::string_view> cells = csv_.column(position);
      const auto cell = std::ranges::find_if(cells, has_point);
      if (cell == cells.end()) continue;
      point_note_ = fmt::format(
          "line {}: the point in {} was read as a decimal mark; if it groups thousands, set the "
          "reader's decimalSeparator to ','",
          csv_.lineOf(cell - cells.begin()), quoteForMessage(*cell));
      return;
    }
  }

  void addBatch() {
    const bool is_utf8 = csv_.isUtf8();
    const auto add = [&](size_t i, ColumnWriter& column) {
      if (!positions_[i]) return addNullRows(column, csv_.size());
      const std::span<const std::string_view> cells = csv_.column(*positions_[i]);
      if (is_utf8 && column.fillWithTexts(cells, nullsOf(cells))) return;
      for (const std::string_view cell : cells) {
        if (cell.data() != nullptr) addCsvCell({cell, true}, csv_.header().options, column);
        column.endRow();
      }
    };
    addByColumn(rows_, add, [&](size_t row) { return fmt::format("line {}", csv_.lineOf(row)); });
  }

  const uint8_t* nullsOf(std::span<const std::string_view> cells) {
    const auto is_null = [](std::string_view cell) { return cell.data() == nullptr; };
    if (std::ranges::none_of(cells, is_null)) return nullptr;
    std::ranges::transform(cells, nulls_.resize(cells.size()), is_null);
    return nulls_.data();
  }

  // A spreadsheet's sums would double every total, but "Total" may as well be a name.
  void noteTotalsRow() {
    totals_note_.clear();
    const size_t row = csv_.size() - 1;
    for (size_t position = 0; position < csv_.header().names.size(); ++position) {
      const std::string_view cell = csv_.column(position)[row];
      if (cell.empty()) continue;
      for (const std::string_view word : {"total", "totals", "total:", "grand total", "sum"}) {
        if (!absl::EqualsIgnoreCase(cell, word)) continue;
        totals_note_ = fmt::format(
            "line {} starts with {}, and was loaded; remove it if it is a row of totals",
            csv_.lineOf(row), quoteForMessage(cell));
      }
      return;
    }
  }

  const ReaderOptions& options_;
  RowWriter& rows_;
  CsvRows csv_;
  std::vector<std::optional<size_t>> positions_;  // For each column, among the file's.
  Buffer<uint8_t> nulls_;
  std::string point_note_;
  std::string totals_note_;
};

}  // namespace

std::vector<bool> readCsv(const InputFile& file, const ReaderOptions& options, RowWriter& rows,
                          const FlushRows& flush, std::vector<std::string>& notes) {
  return CsvReader(file, options, rows).read(flush, notes);
}

}  // namespace gamay

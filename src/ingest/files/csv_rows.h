// Streams a CSV file's rows as batches of columns.
//
// SIMD finds every delimiter, quote and line end, and a plain row is cut at those alone. Any other
// row goes to CsvTokenizer, which defines the dialect.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/files/csv_header.h"
#include "ingest/files/csv_tokenizer.h"

namespace gamay {

// Throws a Failure that names the line.
class CsvRows {
 public:
  // `file` must outlive this.
  CsvRows(const InputFile& file, const ReaderOptions& options,
          const CountNamedColumns& count_named);

  const CsvHeader& header() const { return header_; }

  // Moves to the next batch, or returns false at the end. The rows above a faulty line come first.
  bool next();

  // Of the current batch, and valid until the next.
  size_t size() const { return size_; }
  // A null cell has no data().
  std::span<const std::string_view> column(size_t position) const {
    return {&cells_[position * column_stride_], size_};
  }
  size_t lineOf(size_t row) const { return lines_[row]; }
  bool isUtf8() const;

  // How that column is spelt, going by the options and then by the current batch.
  DateOrder dateOrderOf(size_t position) const;
  // The same for the numbers of a file, which these columns hold.
  DecimalMark decimalMarkOf(std::span<const size_t> positions) const;

  // Sentences about what was skipped so far.
  std::vector<std::string> notes() const;

 private:
  enum class Cut : uint8_t { kDone, kNotPlain, kOutOfMarks };

  std::string_view& cell(size_t position) { return cells_[(position * column_stride_) + size_]; }
  void fillBatch();
  void findMarks();
  Cut cutPlainRow();
  bool tokenizeRow();
  void addRow(std::span<const CsvCell> cells);
  std::string_view withoutDoubledQuotes(std::string_view text);

  const ReaderOptions& options_;
  ByteWindow window_;
  const CsvHeader header_;
  CsvTokenizer tokenizer_;
  const size_t width_;
  const size_t rows_max_;
  const size_t column_stride_;

  // Positions are in the window.
  size_t at_ = 0;
  size_t line_;
  Buffer<uint64_t> mark_bits_;
  Buffer<uint32_t> marks_;
  size_t next_mark_ = 0;
  size_t marked_from_ = SIZE_MAX;

  size_t size_ = 0;
  size_t batch_start_ = 0;
  std::vector<std::string_view> cells_;
  std::vector<size_t> lines_;
  TextArena unescaped_;

  uint64_t row_count_ = 0;
  uint64_t blank_rows_ = 0;
  uint64_t overlong_rows_ = 0;  // With empty cells past the header's last.
  size_t first_overlong_line_ = 0;
};

}  // namespace gamay

#include "ingest/files/csv_rows.h"

#include <simdjson.h>

#include <algorithm>

#include "common/batch.h"
#include "common/bits.h"
#include "common/value_text.h"
#include "ingest/files/csv_marks.h"
#include "ingest/files/text_stream.h"

namespace gamay {
namespace {

constexpr size_t kMarkedBytes = size_t{32} << 10;
constexpr size_t kBatchCellsMax = size_t{1} << 19;
// Columns a power of two apart would compete for the same lines of the processor's cache.
constexpr size_t kColumnPadding = 4;

std::string_view withoutSpaces(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace

CsvRows::CsvRows(const InputFile& file, const ReaderOptions& options,
                 const CountNamedColumns& count_named)
    : options_(options),
      window_(openText(file, options.encoding)),
      header_(readCsvHeader(window_, options.csv, count_named)),
      tokenizer_({}, header_.options),
      width_(header_.names.size()),
      rows_max_(std::clamp<size_t>(kBatchCellsMax / (width_ + 1), 1, kBatchRows)),
      column_stride_(rows_max_ + kColumnPadding),
      line_(header_.first_row_line) {
  if (width_ > kBatchCellsMax) {
    fail(ErrorCode::kInvalidArgument, "line {}: the header has {} cells; check the file's format",
         header_.line, width_);
  }
  cells_.resize(width_ * column_stride_);
  lines_.resize(rows_max_);
}

bool CsvRows::next() {
  size_ = 0;
  unescaped_.clear();
  while (width_ > 0) {
    batch_start_ = at_;
    fillBatch();
    if (size_ > 0 || window_.isLast()) break;
    window_.consume(std::exchange(at_, 0));
    if (window_.bytes().size() > kRecordBytesMax) failForLongRecord(line_);
    window_.extend(kRecordBytesMax + 1);
    marks_.clear();
    marked_from_ = SIZE_MAX;
    next_mark_ = 0;
  }
  if (const std::optional<std::string>& null_text = header_.options.null_text) {
    for (size_t position = 0; position < width_; ++position) {
      std::ranges::replace(std::span(&cells_[position * column_stride_], size_), *null_text,
                           std::string_view());
    }
  }
  row_count_ += size_;
  return size_ > 0;
}

void CsvRows::fillBatch() {
  while (size_ < rows_max_) {
    const Cut cut = cutPlainRow();
    if (cut == Cut::kOutOfMarks && marked_from_ != at_) {
      findMarks();
    } else if (cut != Cut::kDone && !tokenizeRow()) {
      return;
    }
  }
}

void CsvRows::findMarks() {
  const CsvOptions& csv = header_.options;
  const std::string_view text = window_.bytes().substr(at_, kMarkedBytes);
  findCsvMarks(text,
               {csv.delimiter, '\n', '\r', csv.quote.value_or('\n'), csv.escape.value_or('\n')},
               mark_bits_.resize(wordsForBits(text.size())));
  listBits(mark_bits_, static_cast<uint32_t>(at_), marks_);
  marked_from_ = at_;
  next_mark_ = 0;
}

CsvRows::Cut CsvRows::cutPlainRow() {
  const CsvOptions& csv = header_.options;
  const char delimiter = csv.delimiter;
  const char quote = csv.quote.value_or(delimiter);
  const bool trims = csv.ignore_surrounding_spaces;
  const char* const text = window_.bytes().data();
  const uint32_t* mark = marks_.data() + next_mark_;
  const uint32_t* const marks_end = marks_.end();
  if (mark == marks_end) return Cut::kOutOfMarks;
  if (text[at_] == csv.comment_marker) return Cut::kNotPlain;

  size_t start = at_;
  size_t end = 0;
  bool is_blank = true;
  std::string_view* target = &cell(0);
  const size_t stride = column_stride_;
  for (size_t cells_left = width_; cells_left-- > 0; target += stride, start = end + 1) {
    if (mark == marks_end) return Cut::kOutOfMarks;
    end = *mark++;
    std::string_view value(text + start, end - start);
    if (text[end] != delimiter && text[end] == quote) {
      if (end != start) return Cut::kNotPlain;
      bool has_quotes = false;
      while (true) {
        if (marks_end - mark < 2) return Cut::kOutOfMarks;
        end = *mark++;
        if (text[end] == delimiter) continue;
        if (text[end] != quote) return Cut::kNotPlain;
        if (text[end + 1] != quote) break;
        has_quotes = true;
        ++mark;
      }
      if (*mark++ != ++end) return Cut::kNotPlain;
      value = {text + start + 1, end - start - 2};
      if (has_quotes) value = withoutDoubledQuotes(value);
    } else if (value.empty() || value.front() <= ' ' || value.back() <= ' ') {
      if (trims) value = withoutSpaces(value);
      if (value.empty()) value = {};
    }
    const bool ends_as_due =
        cells_left > 0 ? text[end] == delimiter : text[end] == '\n' || text[end] == '\r';
    if (!ends_as_due) return Cut::kNotPlain;
    is_blank &= value.data() == nullptr;
    *target = value;
  }
  if (is_blank) return Cut::kNotPlain;
  if (text[end] == '\r') {
    if (mark == marks_end) return Cut::kOutOfMarks;
    if (text[start] == '\n') start = *mark++ + 1;
  }
  at_ = start;
  next_mark_ = mark - marks_.data();
  lines_[size_++] = line_++;
  return Cut::kDone;
}

std::string_view CsvRows::withoutDoubledQuotes(std::string_view text) {
  const char quote = *header_.options.quote;
  char* const out = unescaped_.allocate(text.size());
  size_t size = 0;
  bool is_first_of_pair = false;
  for (const char c : text) {
    out[size] = c;
    is_first_of_pair = static_cast<int>(c == quote) > static_cast<int>(is_first_of_pair);
    size += is_first_of_pair ? 0 : 1;
  }
  return {out, size};
}

bool CsvRows::tokenizeRow() {
  tokenizer_.restart(window_.bytes().substr(at_), line_, window_.isLast());
  bool found = false;
  const Status status = catchFailure([&] {
    found = tokenizer_.next();
    if (found) addRow(tokenizer_.cells());
  });
  if (!status.ok()) {
    if (size_ > 0) return false;
    failIfError(status.withContext(fmt::format("line {}", tokenizer_.line())));
  }
  at_ += tokenizer_.restOffset();
  line_ = tokenizer_.restLine();
  while (next_mark_ < marks_.size() && marks_[next_mark_] < at_) ++next_mark_;
  return found;
}

void CsvRows::addRow(std::span<const CsvCell> cells) {
  const auto is_empty = [](const CsvCell& cell) { return cell.text.empty(); };
  if (header_.options.ignore_empty_lines && std::ranges::all_of(cells, &CsvCell::isBlank)) {
    ++blank_rows_;
    return;
  }
  // Some writers end each line with a delimiter, or only the header.
  const bool is_overlong = cells.size() > width_;
  while (cells.size() > width_ && is_empty(cells.back())) cells = cells.first(cells.size() - 1);
  if (cells.size() != width_ && (cells.size() + 1 != width_ || !header_.names.back().empty())) {
    fail(ErrorCode::kInvalidArgument,
         "expected {} cells, as in the header, but found {}, starting with {}; {}", width_,
         cells.size(), quoteForMessage(cells.front().text),
         cells.size() > width_
             ? "quote any cell that holds the delimiter"
             : "give each line every cell, even if empty, and remove lines that are not data");
  }
  for (size_t i = 0; i < width_; ++i) {
    const bool is_null = i >= cells.size() || cells[i].isBlank();
    cell(i) = is_null ? std::string_view() : unescaped_.copy(cells[i].text);
  }
  if (is_overlong && overlong_rows_++ == 0) first_overlong_line_ = tokenizer_.line();
  lines_[size_++] = tokenizer_.line();
}

bool CsvRows::isUtf8() const {
  return simdjson::validate_utf8(window_.bytes().data() + batch_start_, at_ - batch_start_);
}

DateOrder CsvRows::dateOrderOf(size_t position) const {
  if (options_.date_order) return *options_.date_order;
  for (const std::string_view cell : column(position)) {
    if (const std::optional<DateOrder> order = dateOrderShownBy(cell)) return *order;
  }
  return DateOrder::kUnknown;
}

DecimalMark CsvRows::decimalMarkOf(std::span<const size_t> positions) const {
  if (options_.decimal_mark) return *options_.decimal_mark;
  bool has_comma = false;
  for (const size_t position : positions) {
    for (const std::string_view cell : column(position)) {
      const std::optional<DecimalMark> mark = decimalMarkShownBy(cell);
      if (mark == DecimalMark::kPoint) return *mark;
      has_comma |= mark.has_value();
    }
  }
  if (has_comma) return DecimalMark::kComma;
  // Spreadsheets write semicolons where the comma is the decimal mark.
  return header_.options.delimiter == ';' ? DecimalMark::kUnknown : DecimalMark::kLikelyPoint;
}

std::vector<std::string> CsvRows::notes() const {
  std::vector<std::string> notes;
  if (!header_.note.empty()) notes.push_back(header_.note);
  if (blank_rows_ > 0) {
    notes.push_back(
        fmt::format("rows of nothing but delimiters, skipped by the reader's ignoreEmptyLines: {}",
                    blank_rows_));
  }
  if (overlong_rows_ > 0 && overlong_rows_ < row_count_) {
    notes.push_back(
        fmt::format("rows that, unlike the others, have an extra empty cell, such as line {} "
                    "(check for a delimiter that should be in quotes): {}",
                    first_overlong_line_, overlong_rows_));
  }
  return notes;
}

}  // namespace gamay

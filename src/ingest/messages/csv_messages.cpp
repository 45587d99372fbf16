#include "ingest/messages/csv_messages.h"

#include <algorithm>

#include "ingest/byte_order_mark.h"
#include "ingest/files/csv_tokenizer.h"
#include "ingest/files/file_reader.h"

namespace gamay {
namespace {

// Each line of a message is a record. Without `header`, its first line names the columns.
class CsvMessageParser final : public MessageParser {
 public:
  CsvMessageParser(CsvOptions options, RowWriter& rows)
      : options_(std::move(options)), rows_(rows) {
    if (!options_.header) return;
    tokenizer_.restart(*options_.header, /*line=*/1, /*is_last=*/true);
    tokenizer_.next();
    takeHeader();
  }

  void parse(std::span<const StreamMessage> messages, MessageRecords& records) override {
    records.addEach(messages, [&](std::string_view payload) {
      tokenizer_.restart(withoutByteOrderMark(payload), /*line=*/1, /*is_last=*/true);
      const bool has_header = !options_.header || options_.skip_header;
      if ((has_header && !tokenizer_.next()) || !startRecords()) {
        fail(ErrorCode::kInvalidArgument, "the message has no line of values{}",
             options_.header ? "" : " under its header; set stream.kafka.decoder.prop.header");
      }
      do {
        if (isBlank(tokenizer_.cells())) continue;
        addValues(tokenizer_.cells());
        records.endRecord();
      } while (tokenizer_.next());
    });
  }

 private:
  bool startRecords() {
    if (!options_.header && !std::ranges::equal(tokenizer_.cells(), names_, {}, &CsvCell::text)) {
      takeHeader();
    }
    return tokenizer_.next();
  }

  // As in a file, delimiters alone are an empty line.
  bool isBlank(std::span<const CsvCell> cells) const {
    return options_.ignore_empty_lines && cells.size() > 1 &&
           std::ranges::all_of(cells, &CsvCell::isBlank);
  }

  void takeHeader() {
    std::vector<std::string> names = tokenizer_.copyTexts();
    while (!names.empty() && names.back().empty()) names.pop_back();  // After a last delimiter.
    auto cell_of_column = matchColumns(names, rows_);
    if (std::ranges::none_of(cell_of_column, [](auto cell) { return cell.has_value(); })) {
      fail(ErrorCode::kInvalidArgument,
           "the CSV header names none of the table's columns; check "
           "stream.kafka.decoder.prop.header and .delimiter");
    }
    names_ = std::move(names);
    cell_of_column_ = std::move(cell_of_column);
  }

  void addValues(std::span<const CsvCell> cells) {
    // Some writers end each line with a delimiter.
    while (cells.size() > names_.size() && cells.back().text.empty()) {
      cells = cells.first(cells.size() - 1);
    }
    if (cells.size() != names_.size()) {
      fail(ErrorCode::kInvalidArgument,
           "line {}: expected {} cells, as in the header, but found {}", tokenizer_.line(),
           names_.size(), cells.size());
    }
    const std::span<ColumnWriter> columns = rows_.columns();
    for (size_t i = 0; i < columns.size(); ++i) {
      if (cell_of_column_[i]) addCsvCell(cells[*cell_of_column_[i]], options_, columns[i]);
    }
  }

  const CsvOptions options_;
  RowWriter& rows_;
  CsvTokenizer tokenizer_{{}, options_};
  std::vector<std::string> names_;
  std::vector<std::optional<size_t>> cell_of_column_;
};

}  // namespace

std::unique_ptr<MessageParser> makeCsvMessageParser(const MessageFormat& format, RowWriter& rows) {
  return std::make_unique<CsvMessageParser>(
      valueOrFail(parseReaderOptions("csv", format.csv_properties)).csv, rows);
}

}  // namespace gamay

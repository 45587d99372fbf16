// Splits CSV text into records of cells. Arrow's reader is not used because it has no comment
// lines or spaces around quotes, and counts rows rather than lines.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "common/text_arena.h"
#include "ingest/reader_options.h"

namespace gamay {

class ColumnWriter;

struct CsvCell {
  std::string_view text;
  bool quoted = false;

  // A pair of quotes is not blank: it is the empty text.
  bool isBlank() const { return text.empty() && !quoted; }
};

bool isNullCell(const CsvCell& cell, const CsvOptions& options);
// Adds the cell's value or, to a multi-value column, its values. Does not end the row.
void addCsvCell(const CsvCell& cell, const CsvOptions& options, ColumnWriter& column);

// Lines may end with LF, CRLF or CR.
class CsvTokenizer {
 public:
  // Both must outlive the tokenizer.
  CsvTokenizer(std::string_view text, const CsvOptions& options);

  // Goes on with another text, which starts at `line`. Unless it `is_last`, a record that runs to
  // its very end may have more, and is left unread.
  void restart(std::string_view text, size_t line, bool is_last);

  // Moves to the next record, or returns false at the end. Throws a Failure for a stray quote.
  bool next();

  // Of the current record, and valid until the next.
  const std::vector<CsvCell>& cells() const { return cells_; }
  std::vector<std::string> copyTexts() const;
  // Where the current record starts, from 1.
  size_t line() const { return record_line_; }
  // Where what is unread starts.
  size_t restOffset() const { return at_; }
  size_t restLine() const { return line_; }

 private:
  bool atEnd() const { return at_ == text_.size(); }
  bool atLineEnd() const { return atEnd() || text_[at_] == '\n' || text_[at_] == '\r'; }
  // At a line's end. A CR may yet be followed by its LF.
  bool mayBeCutShort() const { return !is_last_ && (atEnd() || text_.substr(at_) == "\r"); }
  bool isIgnoredSpace(char c) const;

  void skipSpaces();
  void skipLineEnd();
  bool skipToRecord();
  CsvCell readQuotedCell();
  CsvCell readBareCell();
  std::string_view unescape(std::string_view raw, bool quoted);

  std::string_view text_;
  const CsvOptions& options_;
  std::array<bool, 256> interrupts_bare_cell_{};
  bool is_last_ = true;
  size_t at_ = 0;
  size_t line_ = 1;
  size_t record_line_ = 1;
  std::vector<CsvCell> cells_;
  TextArena unescaped_;
};

}  // namespace gamay

#include "ingest/files/csv_tokenizer.h"

#include <absl/strings/str_split.h>

#include "ingest/column_writer.h"

namespace gamay {
namespace {

size_t countLineEnds(std::string_view text) {
  size_t count = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool follows_return = i > 0 && text[i - 1] == '\r';
    if (text[i] == '\r' || (text[i] == '\n' && !follows_return)) ++count;
  }
  return count;
}

}  // namespace

bool isNullCell(const CsvCell& cell, const CsvOptions& options) {
  return cell.isBlank() || cell.text == options.null_text;
}

void addCsvCell(const CsvCell& cell, const CsvOptions& options, ColumnWriter& column) {
  if (isNullCell(cell, options)) return;
  if (!column.field().type.is_array || !options.multi_value_delimiter) {
    return column.addUncheckedText(cell.text);
  }
  for (const std::string_view piece :
       absl::StrSplit(cell.text, *options.multi_value_delimiter, absl::SkipEmpty())) {
    column.addUncheckedText(piece);
  }
}

CsvTokenizer::CsvTokenizer(std::string_view text, const CsvOptions& options)
    : text_(text), options_(options) {
  for (const char c : {options.delimiter, '\n', '\r', options.escape.value_or('\n')}) {
    interrupts_bare_cell_[static_cast<uint8_t>(c)] = true;
  }
}

void CsvTokenizer::restart(std::string_view text, size_t line, bool is_last) {
  text_ = text;
  is_last_ = is_last;
  at_ = 0;
  line_ = record_line_ = line;
}

bool CsvTokenizer::next() {
  cells_.clear();
  unescaped_.clear();
  if (!skipToRecord()) return false;
  record_line_ = line_;
  const size_t record_start = at_;
  while (true) {
    skipSpaces();
    cells_.push_back(!atEnd() && text_[at_] == options_.quote ? readQuotedCell() : readBareCell());
    if (atLineEnd()) break;
    ++at_;
  }
  if (mayBeCutShort()) {
    at_ = record_start;
    line_ = record_line_;
    return false;
  }
  skipLineEnd();
  return true;
}

std::vector<std::string> CsvTokenizer::copyTexts() const {
  std::vector<std::string> texts;
  texts.reserve(cells_.size());
  for (const CsvCell& cell : cells_) texts.emplace_back(cell.text);
  return texts;
}

bool CsvTokenizer::isIgnoredSpace(char c) const {
  return (c == ' ' || c == '\t') && options_.ignore_surrounding_spaces && c != options_.delimiter;
}

void CsvTokenizer::skipSpaces() {
  while (!atEnd() && isIgnoredSpace(text_[at_])) ++at_;
}

void CsvTokenizer::skipLineEnd() {
  if (atEnd()) return;
  at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  ++line_;
}

bool CsvTokenizer::skipToRecord() {
  while (!atEnd()) {
    const size_t line_start = at_;
    const bool is_comment = text_[at_] == options_.comment_marker;
    if (is_comment) {
      while (!atLineEnd()) ++at_;
    } else {
      skipSpaces();
    }
    if (!atLineEnd() || mayBeCutShort() || !(is_comment || options_.ignore_empty_lines)) {
      at_ = line_start;
      return !is_comment;
    }
    skipLineEnd();
  }
  return false;
}

CsvCell CsvTokenizer::readQuotedCell() {
  const char quote = text_[at_];
  const size_t start = ++at_;
  bool has_escapes = false;
  for (;; ++at_) {
    if (at_ >= text_.size()) {
      at_ = text_.size();
      if (!is_last_) return {};
      fail(ErrorCode::kInvalidArgument, "cell {} opens a quote that is never closed; close it",
           cells_.size() + 1);
    }
    const bool is_doubled =
        text_[at_] == quote && at_ + 1 < text_.size() && text_[at_ + 1] == quote;
    if (is_doubled || text_[at_] == options_.escape) {
      has_escapes = true;
      ++at_;
    } else if (text_[at_] == quote) {
      break;
    }
  }
  const std::string_view raw = text_.substr(start, at_++ - start);
  line_ += countLineEnds(raw);
  while (!atEnd() && text_[at_] == ' ' && options_.delimiter != ' ') ++at_;
  skipSpaces();
  if (!atLineEnd() && text_[at_] != options_.delimiter) {
    fail(ErrorCode::kInvalidArgument,
         "cell {} goes on after its closing quote; double a quote that is part of the text, or "
         "check the reader's delimiter",
         cells_.size() + 1);
  }
  return {has_escapes ? unescape(raw, /*quoted=*/true) : raw, true};
}

CsvCell CsvTokenizer::readBareCell() {
  const size_t start = at_;
  bool has_escapes = false;
  while (true) {
    while (!atEnd() && !interrupts_bare_cell_[static_cast<uint8_t>(text_[at_])]) ++at_;
    if (atEnd() || text_[at_] != options_.escape) break;
    has_escapes = true;
    at_ = std::min(at_ + 2, text_.size());
  }
  std::string_view raw = text_.substr(start, at_ - start);
  while (!raw.empty() && isIgnoredSpace(raw.back())) raw.remove_suffix(1);
  if (!has_escapes) return {raw, false};
  line_ += countLineEnds(raw);
  return {unescape(raw, /*quoted=*/false), false};
}

std::string_view CsvTokenizer::unescape(std::string_view raw, bool quoted) {
  static constexpr std::string_view kLetters = "nrtbf";
  static constexpr std::string_view kControls = "\n\r\t\b\f";
  char* const out = unescaped_.allocate(raw.size());
  size_t size = 0;
  for (size_t i = 0; i < raw.size(); ++i) {
    char c = raw[i];
    if (quoted && c == options_.quote) {
      ++i;
    } else if (c == options_.escape && i + 1 < raw.size()) {
      // Before any other character the escape stands for itself, so that \N can be the null text.
      const char escaped = raw[i + 1];
      if (const size_t letter = kLetters.find(escaped); letter != std::string_view::npos) {
        c = kControls[letter];
        ++i;
      } else if (interrupts_bare_cell_[static_cast<uint8_t>(escaped)] ||
                 escaped == options_.quote || escaped == options_.comment_marker) {
        c = escaped;
        ++i;
      }
    }
    out[size++] = c;
  }
  return {out, size};
}

}  // namespace gamay

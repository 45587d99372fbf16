#include "ingest/files/csv_header.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/files/csv_tokenizer.h"
#include "ingest/files/text_stream.h"

namespace gamay {
namespace {

constexpr size_t kSearchedLines = 50;
constexpr size_t kSearchedBytes = size_t{128} << 10;

// The start of a text, read with one delimiter.
struct Record {
  size_t skipped_lines = 0;
  std::vector<std::string> cells;
};

struct Choice {
  char delimiter = ',';
  size_t skipped_lines = 0;
};

// With its end.
std::string_view firstLineOf(std::string_view text) {
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

size_t countFilled(const Record& record) {
  return record.cells.size() - std::ranges::count(record.cells, "");
}

// Those that are not blank. A title need not be CSV, so a line that is not is passed over.
std::vector<Record> firstRecordsOf(const ByteWindow& window, const CsvOptions& options) {
  std::vector<Record> records;
  std::string_view text = window.bytes();
  CsvTokenizer tokenizer(text, options);
  for (size_t line = 0; line < kSearchedLines;) {
    tokenizer.restart(text, line, window.isLast());
    const Result<bool> found = catchFailure([&] { return tokenizer.next(); });
    if (found.ok() && !*found) break;
    if (found.ok()) {
      records.push_back({tokenizer.line(), tokenizer.copyTexts()});
      if (countFilled(records.back()) == 0) records.pop_back();
    }
    text.remove_prefix(found.ok() ? tokenizer.restOffset() : firstLineOf(text).size());
    line = found.ok() ? tokenizer.restLine() : line + 1;
  }
  return records;
}

// A record, and how well it does as the header. Zero is not at all.
struct Candidate {
  const Record* record = nullptr;
  size_t merit = 0;
};

// A row could hold a column's name by chance, so a later line must be mostly names to count.
Candidate bestByNames(std::span<const Record> records, const CountNamedColumns& count_named) {
  Candidate best;
  for (const Record& record : records) {
    const size_t named = count_named(record.cells);
    const bool is_convincing =
        &record == records.data() || named * 2 >= countFilled(record) || named >= 3;
    if (is_convincing && named > best.merit) best = {&record, named};
    if (named > 1 && named * 2 > record.cells.size()) break;
  }
  return best;
}

Candidate bestByShape(std::span<const Record> records) {
  const auto width_of = [](const Record& record) { return record.cells.size(); };
  size_t width = 0;
  ptrdiff_t votes = 0;
  for (const Record& record : records) {
    const ptrdiff_t alike = std::ranges::count(records, width_of(record), width_of);
    if (std::pair(alike, width_of(record)) > std::pair(votes, width)) {
      votes = alike;
      width = width_of(record);
    }
  }
  size_t filled_max = 0;
  for (const Record& record : records) filled_max = std::max(filled_max, countFilled(record));
  // A title, or a row of group names, fills few of its cells. A header may lack a name or two.
  const auto header = std::ranges::find_if(records, [&](const Record& record) {
    const size_t filled = countFilled(record);
    return (filled == filled_max || (filled > 1 && filled * 3 >= filled_max * 2)) &&
           width_of(record) + 1 >= width;
  });
  if (width < 2 || header == records.end()) return {};
  // Decimal commas, or lists, split the rows too, but not the header above them.
  const auto above = static_cast<size_t>(header - records.begin());
  if (width == 2 && above == 1 && header->skipped_lines == 1) return {};
  return {&*header,
          (static_cast<size_t>(votes) * kSearchedLines) + std::min(width, kSearchedLines - 1)};
}

Choice choose(const ByteWindow& text, const CsvOptions& options,
              const CountNamedColumns& count_named) {
  Choice choice{options.delimiter};
  size_t merit = 0;
  CsvOptions trial = options;
  for (const char delimiter :
       options.delimiter_is_given ? std::string{options.delimiter} : ",;\t|") {
    trial.delimiter = delimiter;
    std::vector<Record> records = firstRecordsOf(text, trial);
    if (options.skip_lines && records.size() > 1) records.resize(1);
    const Candidate best = count_named ? bestByNames(records, count_named) : bestByShape(records);
    if (best.merit > merit) {
      merit = best.merit;
      choice = {delimiter, best.record->skipped_lines};
    }
  }
  return choice;
}

// Returns the first line that says anything and is no comment.
std::string skipLines(ByteWindow& text, size_t count, CsvHeader& header) {
  std::string first;
  for (size_t i = 0; i < count; ++i, ++header.line) {
    text.extendTo(kSearchedBytes);
    const std::string_view line = firstLineOf(text.bytes());
    const bool is_blank =
        line.find_first_not_of(std::string(" \t\r\n") + header.options.delimiter) ==
        std::string_view::npos;
    if (first.empty() && !is_blank && line[0] != header.options.comment_marker) {
      first = absl::StripAsciiWhitespace(line);
    }
    text.consume(line.size());
  }
  return first;
}

// Excel takes its delimiter from a first line such as "sep=;".
void readSeparatorLine(ByteWindow& text, CsvHeader& header) {
  std::string_view line = firstLineOf(text.bytes());
  line = line.substr(0, line.find_first_of("\r\n"));
  if (line.size() == 7 && line.front() == '"' && line.back() == '"') line = line.substr(1, 5);
  if (line.size() != 5 || !absl::StartsWithIgnoreCase(line, "sep=")) return;
  if (!header.options.delimiter_is_given && line.back() != header.options.quote) {
    header.options.delimiter = line.back();
    header.options.delimiter_is_given = true;
  }
  skipLines(text, 1, header);
}

// Consumes a record, and returns its cells.
std::vector<std::string> takeRecord(ByteWindow& text, CsvHeader& header) {
  CsvTokenizer tokenizer({}, header.options);
  bool found = false;
  while (true) {
    tokenizer.restart(text.bytes(), header.line, text.isLast());
    const Status status = catchFailure([&] { found = tokenizer.next(); });
    failIfError(status.withContext(fmt::format("line {}", tokenizer.line())));
    if (found || text.isLast()) break;
    if (text.bytes().size() > kRecordBytesMax) failForLongRecord(header.line);
    text.extend(kRecordBytesMax + 1);
  }
  text.consume(tokenizer.restOffset());
  header.line = tokenizer.line();
  header.first_row_line = tokenizer.restLine();
  return found ? tokenizer.copyTexts() : std::vector<std::string>();
}

}  // namespace

CsvHeader readCsvHeader(ByteWindow& text, const CsvOptions& options,
                        const CountNamedColumns& count_named) {
  CsvHeader header{.options = options};
  skipLines(text, options.skip_lines.value_or(0), header);
  text.extendTo(kSearchedBytes);
  readSeparatorLine(text, header);
  if (options.header) {
    header.first_row_line = header.line;
    if (options.skip_header) takeRecord(text, header);
    CsvTokenizer given(*options.header, header.options);
    if (given.next()) header.names = given.copyTexts();
    return header;
  }

  const Choice choice = choose(text, header.options, count_named);
  header.options.delimiter = choice.delimiter;
  const std::string title = skipLines(text, choice.skipped_lines, header);
  header.names = takeRecord(text, header);
  if (!title.empty()) {
    header.note =
        fmt::format("the header is on line {}; what is above it was skipped, starting with {}",
                    header.line, quoteForMessage(title));
  }
  return header;
}

}  // namespace gamay

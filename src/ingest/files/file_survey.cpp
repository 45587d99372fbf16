#include "ingest/files/file_survey.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <simdjson.h>

#include <algorithm>
#include <deque>

#include "common/value_text.h"
#include "ingest/avro/avro_file.h"
#include "ingest/column_names.h"
#include "ingest/files/column_evidence.h"
#include "ingest/files/csv_rows.h"
#include "ingest/files/file_reader.h"
#include "ingest/files/json_objects.h"
#include "ingest/files/opened_file.h"
#include "ingest/files/text_stream.h"
#include "ingest/json_row_parser.h"

namespace gamay {
namespace {

namespace ondemand = simdjson::ondemand;

// More than this is a sign that the keys of JSON objects are data.
constexpr size_t kColumnsMax = 4096;

// The columns of all files so far. A row is a JSON object, or a whole file of another format.
class Columns {
 public:
  struct Column {
    std::string name;
    ColumnEvidence evidence;
    uint64_t rows = 0;
    uint64_t last_row = 0;
  };

  void startRow() { ++row_count_; }

  // For a column of the current row.
  ColumnEvidence& evidenceOf(std::string_view heading, size_t position) {
    auto [entry, is_new] = by_heading_.try_emplace(heading, nullptr);
    if (is_new || heading.empty()) entry->second = &find(heading, position);
    Column& column = *entry->second;
    if (std::exchange(column.last_row, row_count_) == row_count_) {
      fail(ErrorCode::kInvalidArgument, "two columns would be named {}, ignoring case; rename one",
           quoteForMessage(column.name));
    }
    ++column.rows;
    return column.evidence;
  }

  std::vector<SurveyedColumn> conclude() const {
    std::vector<SurveyedColumn> columns;
    for (const Column& column : columns_) {
      columns.push_back(column.evidence.conclude(column.name));
      columns.back().has_nulls |= column.rows < row_count_;
    }
    return columns;
  }

 private:
  Column& find(std::string_view heading, size_t position) {
    std::string name = columnNameFor(heading);
    if (name.empty()) name = nameOfUnnamedColumn(position);
    if (!isValidUtf8(name)) {
      fail(ErrorCode::kInvalidArgument,
           "the name {} is not UTF-8; set the reader's encoding, such as windows-1252",
           quoteForMessage(heading));
    }
    for (Column& column : columns_) {
      if (absl::EqualsIgnoreCase(column.name, name)) return column;
    }
    if (columns_.size() == kColumnsMax) {
      fail(ErrorCode::kInvalidArgument,
           "there are more than {} columns; write a schema that names those you need", kColumnsMax);
    }
    return columns_.emplace_back(Column{.name = std::move(name)});
  }

  std::deque<Column> columns_;
  absl::flat_hash_map<std::string, Column*> by_heading_;
  uint64_t row_count_ = 0;
};

// Years are the only numbers that commonly head a column.
void requireNames(const CsvHeader& header) {
  for (const std::string& name : header.names) {
    const std::optional<int64_t> integer = parseInteger(name);
    const bool is_year = integer && *integer >= 1800 && *integer <= 2200;
    const bool is_number = std::ranges::any_of(name, absl::ascii_isdigit) && parseDouble(name);
    if (is_number && !is_year && !header.options.header) {
      fail(ErrorCode::kInvalidArgument,
           "line {} has the number {} where a column's name should be; give the names in the "
           "reader's header, or the number of lines above them in skipLines",
           header.line, quoteForMessage(name));
    }
  }
}

// As a load would settle it, except that outside a file of semicolons 1,5 may be a list.
DecimalMark decimalMarkOf(const CsvRows& csv, const ReaderOptions& options) {
  std::vector<size_t> numbers;
  for (size_t i = 0; i < csv.header().names.size(); ++i) {
    const auto may_be_number = [](std::string_view cell) {
      return hasOnlyMarksOfNumbers(cell) || parseDouble(cell) || isWordForNull(cell);
    };
    if (std::ranges::all_of(csv.column(i), may_be_number)) numbers.push_back(i);
  }
  const DecimalMark mark = csv.decimalMarkOf(numbers);
  const bool is_doubtful =
      mark == DecimalMark::kComma && !options.decimal_mark && csv.header().options.delimiter != ';';
  return is_doubtful ? DecimalMark::kLikelyPoint : mark;
}

void surveyCsv(const InputFile& file, const ReaderOptions& options, Columns& columns) {
  CsvRows csv(file, options, nullptr);
  const std::vector<std::string>& names = csv.header().names;
  if (names.empty()) return;
  requireNames(csv.header());
  columns.startRow();
  // An unnamed column counts once it has a value: a line may end with a delimiter.
  std::vector<ColumnEvidence*> evidence(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) evidence[i] = &columns.evidenceOf(names[i], i);
  }
  std::vector<Speller> spellers;
  while (csv.next()) {
    const bool is_first = spellers.empty();
    if (is_first) {
      Spelling spelling = options.spelling();
      spelling.decimal_mark = decimalMarkOf(csv, options);
      for (size_t i = 0; i < names.size(); ++i) {
        spelling.date_order = csv.dateOrderOf(i);
        spellers.emplace_back(spelling);
      }
    }
    for (size_t i = 0; i < names.size(); ++i) {
      const std::span<const std::string_view> cells = csv.column(i);
      if (evidence[i] == nullptr) {
        if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
        evidence[i] = &columns.evidenceOf("", i);
        if (!is_first) evidence[i]->addNull();
      }
      evidence[i]->addShape(/*is_list=*/false);
      for (const std::string_view cell : cells) {
        if (cell.data() == nullptr) {
          evidence[i]->addNull();
        } else if (!evidence[i]->isText()) {
          evidence[i]->addCell(cell, spellers[i]);
        }
      }
    }
  }
}

class JsonSurvey {
 public:
  JsonSurvey(const ReaderOptions& options, Columns& columns)
      : speller_(options.spelling()), columns_(columns) {}

  void addObject(std::string_view json) {
    padded_.resize(json.size() + simdjson::SIMDJSON_PADDING);
    std::ranges::copy(json, padded_.data());
    columns_.startRow();
    try {
      ondemand::document document = parser_.iterate(padded_.data(), json.size(), padded_.size());
      for (ondemand::field field : document.get_object()) {
        const std::string_view key = field.unescaped_key(/*allow_replacement=*/true);
        if (columnNameIsBlank(key))
          fail(ErrorCode::kInvalidArgument, "the key {} cannot name a column; rename it",
               quoteForMessage(key));
        addField(field.value(), columns_.evidenceOf(key, 0));
      }
    } catch (const simdjson::simdjson_error& error) {
      failAsMalformedJson(error.error() == simdjson::UTF8_ERROR);
    }
  }

 private:
  static bool columnNameIsBlank(std::string_view key) {
    return std::ranges::none_of(key, absl::ascii_isalnum) && columnNameFor(key).empty();
  }

  void addField(ondemand::value value, ColumnEvidence& evidence) {
    const ondemand::json_type type = value.type();
    if (type == ondemand::json_type::null) return evidence.addNull();
    evidence.addShape(type == ondemand::json_type::array);
    if (type != ondemand::json_type::array) return addValue(value, evidence);
    bool is_empty = true;
    for (const ondemand::value element : value.get_array()) {
      addValue(element, evidence);
      is_empty = false;
    }
    if (is_empty) evidence.addNull();
  }

  void addValue(ondemand::value value, ColumnEvidence& evidence) {
    switch (value.type()) {
      case ondemand::json_type::string:
        if (!evidence.isText())
          evidence.addString(value.get_string(/*allow_replacement=*/true), speller_);
        return;
      case ondemand::json_type::boolean:
        return evidence.addKind(TypeId::kBoolean);
      case ondemand::json_type::null:  // A multi-value column would drop it from its list.
      case ondemand::json_type::array:
      case ondemand::json_type::object:
        return evidence.addKind(TypeId::kJson);
      default:
        break;
    }
    const std::string_view digits = absl::StripTrailingAsciiWhitespace(value.raw_json_token());
    if (digits == "NaN") evidence.addNull();
    if (digits == "NaN" || digits.ends_with("Infinity")) return evidence.addKind(TypeId::kDouble);
    if (!evidence.addNumber(digits)) evidence.addKind(TypeId::kString);
  }

  Speller speller_;
  Columns& columns_;
  ondemand::parser parser_;
  std::vector<char> padded_;
};

void addDeclared(const std::vector<SurveyedColumn>& declared, Columns& columns) {
  columns.startRow();
  for (size_t i = 0; i < declared.size(); ++i)
    columns.evidenceOf(declared[i].name, i).addDeclared(declared[i]);
}

bool startsAsJson(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  if (!text.starts_with('[')) return text.starts_with('{');
  text = absl::StripLeadingAsciiWhitespace(text.substr(1));
  return text.starts_with('{') || text.starts_with(']');
}

}  // namespace

Result<FileFormat> guessFileFormat(const InputFile& file, std::string_view name) {
  return catchFailure([&] {
    OpenedFile opened(file);
    if (const std::optional<FileFormat> marked = opened.markedFormat()) return *marked;
    const ByteWindow text = openText(opened.inputFor(FileFormat::kJson), "");
    if (startsAsJson(text.bytes())) return FileFormat::kJson;
    // A file that is not what its name says is best refused by that format's reader.
    const std::string endings = absl::AsciiStrToLower(name.substr(name.rfind('/') + 1)) + ".";
    for (const FileFormat format :
         {FileFormat::kCsv, FileFormat::kParquet, FileFormat::kOrc, FileFormat::kAvro}) {
      if (absl::StrContains(endings, fmt::format(".{}.", nameOf(format)))) return format;
    }
    const bool says_json =
        absl::StrContains(endings, ".json") || absl::StrContains(endings, ".ndjson.");
    return says_json ? FileFormat::kJson : FileFormat::kCsv;
  });
}

struct ColumnSurvey::State : Columns {};

ColumnSurvey::ColumnSurvey() : state_(std::make_unique<State>()) {}

ColumnSurvey::~ColumnSurvey() = default;

Status ColumnSurvey::add(const InputFile& file, const ReaderOptions& options) {
  return catchFailure([&] {
    OpenedFile opened(file);
    const InputFile& input = opened.inputFor(options.format);
    switch (options.format) {
      case FileFormat::kCsv:
        return surveyCsv(input, options, *state_);
      case FileFormat::kJson: {
        JsonSurvey survey(options, *state_);
        return forEachJsonObject(input, options, [&](std::string_view object) {
          return catchFailure([&] { survey.addObject(object); });
        });
      }
      case FileFormat::kParquet:
        return addDeclared(surveyParquet(input), *state_);
      case FileFormat::kOrc:
        return addDeclared(surveyOrc(input), *state_);
      case FileFormat::kAvro:
        return addDeclared(surveyAvro(input), *state_);
    }
  });
}

std::vector<SurveyedColumn> ColumnSurvey::columns() const { return state_->conclude(); }

}  // namespace gamay

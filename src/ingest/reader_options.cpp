#include "ingest/reader_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "common/value_text.h"
#include "ingest/files/text_stream.h"
#include "net/json_text.h"
#include "table/config_document.h"

namespace gamay {
namespace {

using Properties = std::map<std::string, std::string>;

constexpr int64_t kSkippedLinesMax = 1000;

// In the order of FileFormat.
constexpr std::array<std::string_view, 5> kFormatNames = {"csv", "json", "parquet", "orc", "avro"};

FileFormat formatNamed(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  if (const auto* const found = std::ranges::find(kFormatNames, lower);
      found != kFormatNames.end()) {
    return static_cast<FileFormat>(found - kFormatNames.begin());
  }
  fail(ErrorCode::kUnsupported,
       "the format {} is not supported; use csv, json, parquet, orc or avro",
       quoteForMessage(name));
}

std::string toJson(const Properties& properties) {
  std::string json = "{";
  for (const auto& [name, value] : properties) {
    json += fmt::format("{}{}:{}", json.size() > 1 ? "," : "", jsonString(name), jsonString(value));
  }
  return json + "}";
}

// An empty value turns the character off.
void readCharacter(const ConfigNode& node, std::optional<char>& character) {
  if (!node) return;
  const std::string text = node.text() == "\\t" ? "\t" : node.text();
  if (text.size() > 1 || text == "\n" || text == "\r") {
    node.reject(fmt::format("{} is not valid; use one ASCII character", quoteForMessage(text)));
  }
  character = text.empty() ? std::nullopt : std::optional(text.front());
}

CsvOptions presetNamed(const ConfigNode& node) {
  static constexpr std::array<std::string_view, 5> kPresets = {"DEFAULT", "EXCEL", "RFC4180", "TDF",
                                                               "MYSQL"};
  const std::string_view preset = node ? kPresets.at(node.choice(kPresets)) : "DEFAULT";
  if (preset == "TDF") return {.delimiter = '\t'};
  if (preset == "MYSQL") {
    return {.delimiter = '\t', .quote = std::nullopt, .escape = '\\', .null_text = "\\N"};
  }
  return {};
}

CsvOptions readCsvOptions(const ConfigNode& properties) {
  CsvOptions csv = presetNamed(properties["fileFormat"]);
  std::optional<char> delimiter = csv.delimiter;
  readCharacter(properties["delimiter"], delimiter);
  readCharacter(properties["multiValueDelimiter"], csv.multi_value_delimiter);
  readCharacter(properties["quoteCharacter"], csv.quote);
  readCharacter(properties["escapeCharacter"], csv.escape);
  readCharacter(properties["commentMarker"], csv.comment_marker);
  if (!delimiter || delimiter == csv.quote || delimiter == csv.escape ||
      delimiter == csv.comment_marker) {
    properties["delimiter"].reject(
        "use a character other than the quote, escape and comment marker");
  }
  csv.delimiter = *delimiter;
  csv.delimiter_is_given = properties["delimiter"] || csv.delimiter != ',';
  if (csv.escape == csv.quote) csv.escape.reset();  // A doubled quote is understood anyway.
  if (!properties["multiValueDelimiterEnabled"].flag(true)) csv.multi_value_delimiter.reset();

  if (const ConfigNode header = properties["header"]; header.isSet()) {
    csv.header = header.text();
    if (absl::StripAsciiWhitespace(*csv.header).empty() ||
        csv.header->front() == csv.comment_marker) {
      header.reject("it names no column; list the columns, separated by the delimiter");
    }
  }
  if (const ConfigNode null_text = properties["nullStringValue"]) csv.null_text = null_text.text();
  if (const ConfigNode lines = properties["skipLines"])
    csv.skip_lines = lines.integer(0, kSkippedLinesMax);
  csv.skip_header = properties["skipHeader"].flag(false);
  csv.ignore_empty_lines = properties["ignoreEmptyLines"].flag(true);
  csv.ignore_surrounding_spaces = properties["ignoreSurroundingSpaces"].flag(true);
  for (const std::string_view name : {"stopOnError", "skipUnParseableLines"}) {
    properties[name].ignore("a bad line always fails its file");
  }
  for (const std::string_view name : {"recordSeparator", "quoteMode"}) {
    properties[name].ignore("it applies only to writing CSV");
  }
  return csv;
}

void readTextOptions(const ConfigNode& properties, ReaderOptions& options) {
  static constexpr std::array<std::pair<std::string_view, DecimalMark>, 2> kMarks = {
      {{".", DecimalMark::kPoint}, {",", DecimalMark::kComma}}};
  static constexpr std::array<std::pair<std::string_view, DateOrder>, 3> kOrders = {
      {{"DMY", DateOrder::kDayFirst},
       {"MDY", DateOrder::kMonthFirst},
       {"YMD", DateOrder::kYearFirst}}};
  if (const ConfigNode mark = properties["decimalSeparator"])
    options.decimal_mark = mark.choice(kMarks);
  if (const ConfigNode order = properties["dateOrder"]) options.date_order = order.choice(kOrders);
  if (options.format != FileFormat::kCsv && options.format != FileFormat::kJson) return;
  if (const ConfigNode encoding = properties["encoding"]; encoding.isSet()) {
    options.encoding = encoding.text();
    if (!isKnownEncoding(options.encoding)) {
      encoding.reject(fmt::format("{} is not known; use a name such as windows-1252 or Shift_JIS",
                                  quoteForMessage(options.encoding)));
    }
  }
}

}  // namespace

Spelling ReaderOptions::spelling() const {
  return {.decimal_mark = decimal_mark.value_or(DecimalMark::kLikelyPoint),
          .date_order = date_order.value_or(DateOrder::kUnknown),
          .takes_short_years = date_order.has_value()};
}

std::string_view nameOf(FileFormat format) { return kFormatNames.at(static_cast<size_t>(format)); }

Result<ReaderOptions> parseReaderOptions(std::string_view format, const Properties& properties) {
  return catchFailure([&] {
    ReaderOptions options{.format = formatNamed(format)};
    ConfigDocument document(toJson(properties));
    if (options.format == FileFormat::kCsv) options.csv = readCsvOptions(document.root());
    readTextOptions(document.root(), options);
    options.ignored = document.ignoredKeys();
    return options;
  });
}

Result<ReaderOptions> parseBatchConfig(const Properties& config) {
  const auto format = config.find("inputFormat");
  if (format == config.end()) {
    return Status(ErrorCode::kInvalidArgument,
                  R"(batchConfigMapStr: inputFormat is required, as in {"inputFormat":"csv"})");
  }
  Properties properties;
  for (const auto& [key, value] : config) {
    // A key that is no reader's property passes too, to be reported as ignored.
    if (key != format->first)
      properties.emplace(absl::StripPrefix(key, "recordReader.prop."), value);
  }
  Result<ReaderOptions> options = parseReaderOptions(format->second, properties);
  GAMAY_RETURN_IF_ERROR(options.status().withContext("batchConfigMapStr"));
  return options;
}

}  // namespace gamay

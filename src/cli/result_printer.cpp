#include "cli/result_printer.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "common/value_text.h"
#include "net/json_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

// So much of a result's JSON is laid out together.
constexpr size_t kPartBytes = size_t{1} << 20U;
constexpr size_t kEnvelopeBytesMax = size_t{64} << 20U;

std::string cellText(const Json& cell) {
  if (cell.is_null()) return "NULL";
  if (cell.is_string()) return cell.get<std::string>();
  if (!cell.is_number_float()) return cell.dump();
  std::string text;
  appendDouble(text, cell.get<double>());
  return text;
}

bool isNumeric(std::string_view type) {
  return type == "INT" || type == "LONG" || type == "FLOAT" || type == "DOUBLE" ||
         type == "BIG_DECIMAL";
}

// A spreadsheet would run a text that starts like a formula, unless an apostrophe comes first.
std::string csvField(std::string text, bool is_number) {
  if (!is_number && !text.empty() && absl::StrContains("=+-@\t\r", text.front()))
    text.insert(0, 1, '\'');
  if (!text.empty() && text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace

Status ResultPrinter::add(std::string_view text) {
  response_.add(text);
  if (response_.envelope().size() > kEnvelopeBytesMax) {
    return {ErrorCode::kUnavailable, "the reply is not a broker's"};
  }
  return response_.rowBytes() >= kPartBytes ? printRows() : Status();
}

Status ResultPrinter::finish() {
  GAMAY_RETURN_IF_ERROR(printRows());
  if (format_ != OutputFormat::kTable) return sink_(format_ == OutputFormat::kJson ? "\n]\n" : "");
  return sink_(fmt::format("({} {}, {} ms)\n", row_count_, row_count_ == 1 ? "row" : "rows",
                           envelope().value("timeUsedMs", int64_t{0})));
}

Json ResultPrinter::envelope() const {
  return Json::parse(response_.envelope() + response_.closingText());
}

Status ResultPrinter::printRows() {
  const bool is_first = columns_.empty();
  std::string text;
  if (is_first) {
    const Json schema = envelope().at("resultTable").at("dataSchema");
    for (size_t i = 0; i < schema.at("columnNames").size(); ++i) {
      columns_.push_back({schema.at("columnNames").at(i).get<std::string>(),
                          isNumeric(schema.at("columnDataTypes").at(i).get<std::string>())});
      if (format_ == OutputFormat::kCsv)
        text += (i > 0 ? "," : "") + csvField(columns_[i].heading, false);
    }
    text += format_ == OutputFormat::kJson ? "[" : "\n";
  }
  for (const Json& row : Json::parse(response_.takeRows())) {
    if (format_ == OutputFormat::kTable) {
      for (size_t i = 0; i < columns_.size(); ++i) columns_[i].cells.push_back(cellText(row.at(i)));
    } else {
      text += format_ == OutputFormat::kCsv ? csvLine(row)
                                            : (row_count_ > 0 ? ",\n" : "\n") + jsonObject(row);
    }
    ++row_count_;
  }
  return sink_(format_ == OutputFormat::kTable ? formatTablePart(columns_, is_first) : text);
}

// A null is an empty field, and an empty text is "".
std::string ResultPrinter::csvLine(const Json& row) const {
  std::string line;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (i > 0) line += ',';
    if (!row.at(i).is_null()) line += csvField(cellText(row[i]), columns_[i].aligns_right);
  }
  return line + '\n';
}

std::string ResultPrinter::jsonObject(const Json& row) const {
  std::string object = "{";
  for (size_t i = 0; i < columns_.size(); ++i) {
    object +=
        fmt::format("{}{}:{}", i > 0 ? "," : "", jsonString(columns_[i].heading), row.at(i).dump());
  }
  return object + '}';
}

}  // namespace gamay

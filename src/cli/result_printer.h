// Lays a broker's response out a part at a time, as it arrives.
#pragma once

#include <cstdint>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cli/response_splitter.h"
#include "cli/sql_command.h"
#include "cli/text_table.h"

namespace gamay {

using TextSink = std::function<Status(std::string_view)>;

// Throws a Json::exception if the text is no such response.
class ResultPrinter {
 public:
  ResultPrinter(OutputFormat format, TextSink sink) : format_(format), sink_(std::move(sink)) {}

  Status add(std::string_view text);
  Status finish();

  // All but the rows, so far.
  nlohmann::json envelope() const;
  const ResponseSplitter& response() const { return response_; }
  uint64_t rowCount() const { return row_count_; }

 private:
  Status printRows();
  std::string csvLine(const nlohmann::json& row) const;
  std::string jsonObject(const nlohmann::json& row) const;

  const OutputFormat format_;
  const TextSink sink_;
  ResponseSplitter response_;
  std::vector<TextColumn> columns_;
  uint64_t row_count_ = 0;
};

}  // namespace gamay

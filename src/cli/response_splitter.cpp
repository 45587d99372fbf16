#include "cli/response_splitter.h"

#include <ranges>

namespace gamay {
namespace {

// The rows are the first array to open here: in resultTable, which is in the response.
constexpr std::string_view kRowsBrackets = "{{[";

}  // namespace

void ResponseSplitter::add(std::string_view text) {
  for (const char c : text) {
    const size_t depth_before = open_brackets_.size();
    follow(c);
    if (place_ == Place::kInRows && open_brackets_.size() < kRowsBrackets.size()) {
      place_ = Place::kAfterRows;
    }
    if (place_ != Place::kInRows) {
      envelope_ += c;
      if (place_ == Place::kBeforeRows && open_brackets_ == kRowsBrackets) place_ = Place::kInRows;
    } else if (open_brackets_.size() > kRowsBrackets.size()) {
      rows_ += c;
    } else if (depth_before > kRowsBrackets.size()) {
      rows_ += "],";
      whole_bytes_ = rows_.size();
    }
  }
}

std::string ResponseSplitter::takeRows() {
  std::string array = "[" + rows_.substr(0, whole_bytes_);
  if (whole_bytes_ > 0) array.pop_back();
  rows_.erase(0, whole_bytes_);
  whole_bytes_ = 0;
  return array + "]";
}

std::string ResponseSplitter::closingText() const {
  const size_t depth = place_ == Place::kInRows ? kRowsBrackets.size() : open_brackets_.size();
  std::string text;
  for (const char open : std::string_view(open_brackets_).substr(0, depth) | std::views::reverse) {
    text += open == '{' ? '}' : ']';
  }
  return text;
}

void ResponseSplitter::follow(char c) {
  if (is_in_string_) {
    is_in_string_ = is_escaped_ || c != '"';
    is_escaped_ = !is_escaped_ && c == '\\';
  } else if (c == '"') {
    is_in_string_ = true;
  } else if (c == '{' || c == '[') {
    open_brackets_ += c;
  } else if ((c == '}' || c == ']') && !open_brackets_.empty()) {
    open_brackets_.pop_back();
  }
}

}  // namespace gamay

// Takes a broker's response apart as it arrives, so that its rows need never all be in memory.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gamay {

// It follows only strings and brackets, and leaves it to a parser to find any fault.
class ResponseSplitter {
 public:
  void add(std::string_view text);

  // Of the whole rows that have not been taken.
  size_t rowBytes() const { return whole_bytes_; }
  // Those rows, as a JSON array.
  std::string takeRows();

  // The response so far, without its rows.
  const std::string& envelope() const { return envelope_; }
  // What would close the brackets that are open in that.
  std::string closingText() const;

 private:
  void follow(char c);

  enum class Place : uint8_t { kBeforeRows, kInRows, kAfterRows };
  Place place_ = Place::kBeforeRows;
  std::string open_brackets_;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  std::string envelope_;
  std::string rows_;
  size_t whole_bytes_ = 0;
};

}  // namespace gamay

// JSONPath, as the extracting functions take it: docs/search.md has the syntax.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/json/json_document.h"

namespace gamay {

// For one thread.
class JsonPath {
 public:
  // Throws a Failure that names the fault and its position.
  explicit JsonPath(std::string_view text);
  JsonPath(JsonPath&& other) noexcept;
  ~JsonPath();

  // Whether it names one place. Any other path stands for the list of what it finds.
  bool isDefinite() const { return is_definite_; }

  // The names on the way, if it is made of nothing else. Else none.
  std::vector<std::string> memberNames() const;

  // Valid until the next call. Throws kResourceLimit if it finds the same values over and over.
  std::span<const JsonNode* const> find(const JsonNode& root);

  struct Step;

 private:
  std::vector<Step> steps_;
  bool is_definite_ = true;
  bool takes_length_ = false;
  std::vector<const JsonNode*> found_;
  std::vector<const JsonNode*> next_;
  std::vector<JsonNode> lengths_;
};

}  // namespace gamay

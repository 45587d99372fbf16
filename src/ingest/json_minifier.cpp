#include "ingest/json_minifier.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace gamay {

struct JsonMinifier::State {
  simdjson::dom::parser validator;
  simdjson::error_code verdict = simdjson::SUCCESS;
  std::string minified;
};

JsonMinifier::JsonMinifier() = default;
JsonMinifier::JsonMinifier(JsonMinifier&& other) noexcept = default;
JsonMinifier::~JsonMinifier() = default;

std::optional<std::string_view> JsonMinifier::minify(std::string_view json) {
  if (!state_) {
    state_ = std::make_unique<State>();
    state_->validator.number_as_string(true);  // Else integers past 64 bits are errors.
  }
  state_->verdict = state_->validator.parse(json.data(), json.size()).error();
  if (state_->verdict != simdjson::SUCCESS) return std::nullopt;
  // The text is minified, not the parsed document, so that numbers keep their digits.
  state_->minified.resize(json.size() + simdjson::SIMDJSON_PADDING);
  size_t bytes = 0;
  if (simdjson::minify(json.data(), json.size(), state_->minified.data(), bytes) !=
      simdjson::SUCCESS) {
    return std::nullopt;
  }
  return std::string_view(state_->minified.data(), bytes);
}

std::string JsonMinifier::depthFault() const {
  if (!state_ || state_->verdict != simdjson::DEPTH_ERROR) return "";
  return fmt::format("the JSON nests more than {} levels deep, a fixed limit",
                     simdjson::DEFAULT_MAX_DEPTH - 1);
}

}  // namespace gamay

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gamay {

// For one thread. Keeps its memory between calls.
class JsonMinifier {
 public:
  JsonMinifier();
  JsonMinifier(JsonMinifier&& other) noexcept;
  ~JsonMinifier();

  // `json` without white space between its tokens, valid until the next call. Empty if malformed.
  std::optional<std::string_view> minify(std::string_view json);
  // Why the last text was refused, if that was for its depth. Else empty.
  std::string depthFault() const;

 private:
  struct State;
  std::unique_ptr<State> state_;  // Made on first use.
};

}  // namespace gamay

// A kernel whose first argument is a JSON text, and whose result may be null or an array.
#pragma once

#include <memory>
#include <string_view>

#include "expr/json/json_document.h"
#include "expr/row_kernel.h"

namespace gamay {

// The body is called as `body(document, root, result)`, and appends one row to `result`. `root` is
// nullptr if the text is not JSON.
template <typename Body>
class JsonKernel final : public ScalarKernel {
 public:
  JsonKernel(const CallSite& site, Body body, std::vector<std::string> names)
      : texts_(site.constants[0]), body_(std::move(body)) {
    document_.keepOnly(std::move(names));
  }

  void compute(const KernelInput& input, Vector& result) override {
    texts_.bind(input.arguments[0]);
    result.clear();
    for (size_t i = 0; i < input.rows; ++i) {
      if (input.skipped != nullptr && input.skipped[i] != 0) {
        result.pushNull();
      } else {
        body_(document_, document_.parse(texts_[i]), result);
        checkResultBytes(result.memoryBytes());
      }
    }
  }

 private:
  Operand<std::string_view> texts_;
  JsonDocument document_;
  Body body_;
};

// `names` are for JsonDocument::keepOnly().
template <typename Body>
std::unique_ptr<ScalarKernel> makeJsonKernel(const CallSite& site, Body body,
                                             std::vector<std::string> names = {}) {
  return std::make_unique<JsonKernel<Body>>(site, std::move(body), std::move(names));
}

}  // namespace gamay

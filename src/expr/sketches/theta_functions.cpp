// Set operations on theta sketches, such as distinctCountRawThetaSketch returns.
#include <absl/strings/escaping.h>

#include "common/value_text.h"
#include "expr/functions/family.h"
#include "expr/sketches/theta_sketch.h"

namespace gamay {
namespace {

// A BYTES argument arrives as hex. No sketch's Base64 is hex too: its second letter is past F.
ThetaSketch sketchOf(std::string_view text) {
  std::string bytes;
  if (!parseHex(text, bytes) && !absl::Base64Unescape(text, &bytes)) {
    fail(ErrorCode::kSqlRuntime, "{} is not a theta sketch in Base64", quoteForMessage(text));
  }
  return ThetaSketch::deserialize(bytes);
}

using SetOperation = void (ThetaSketch::*)(const ThetaSketch&);

class SetKernel final : public ScalarKernel {
 public:
  SetKernel(const CallSite& site, SetOperation operation) : operation_(operation) {
    operands_.reserve(site.constants.size());
    for (const Value* constant : site.constants) operands_.emplace_back(constant);
  }

  void compute(const KernelInput& input, Vector& result) override {
    for (size_t i = 0; i < operands_.size(); ++i) operands_[i].bind(input.arguments[i]);
    auto* out = result.resetFlat<std::string_view>(input.rows);
    for (size_t row = 0; row < input.rows; ++row) {
      out[row] = {};
      if (input.skipped != nullptr && input.skipped[row] != 0) continue;
      ThetaSketch sketch = sketchOf(operands_[0][row]);
      for (size_t i = 1; i < operands_.size(); ++i)
        (sketch.*operation_)(sketchOf(operands_[i][row]));
      out[row] = result.arena().copy(absl::Base64Escape(sketch.serialize()));
    }
  }

 private:
  SetOperation operation_;
  std::vector<Operand<std::string_view>> operands_;
};

ScalarFunction& addSetOperation(FunctionRegistry& registry, SetOperation operation) {
  return registry
      .overload({TypeId::kString, TypeId::kString}, TypeId::kString,
                [=](const CallSite& site) { return std::make_unique<SetKernel>(site, operation); })
      .last();
}

}  // namespace

void registerThetaSketchFunctions(FunctionRegistry& registry) {
  registry.startFamily("Sketches");
  registry
      .define("getThetaSketchEstimate(sketch)", "The number of distinct values in a theta sketch.",
              {"getThetaSketchEstimate('AQMDAAAazJMV+X3LvYahBQ==')", "1"})
      .overload<std::string_view>([](std::string_view text) { return sketchOf(text).estimate(); });
  registry.define(
      "thetaSketchUnion(a, b, ...)", "The theta sketch of what is in any of two or more.",
      {"thetaSketchUnion('AQMDAAAezJM=', 'AQMDAAAazJMV+X3LvYahBQ==')", "AQMDAAAazJMV+X3LvYahBQ=="});
  addSetOperation(registry, &ThetaSketch::unite).repeats_last_argument = true;
  registry.define(
      "thetaSketchIntersect(a, b, ...)", "The theta sketch of what is in all of two or more.",
      {"thetaSketchIntersect('AQMDAAAezJM=', 'AQMDAAAazJMV+X3LvYahBQ==')", "AQMDAAAezJM="});
  addSetOperation(registry, &ThetaSketch::intersect).repeats_last_argument = true;
  registry.define(
      "thetaSketchDiff(a, b)", "The theta sketch of what is in the first but not the second.",
      {"thetaSketchDiff('AQMDAAAazJMV+X3LvYahBQ==', 'AQMDAAAazJMV+X3LvYahBQ==')", "AQMDAAAezJM="});
  addSetOperation(registry, &ThetaSketch::subtract);
}

}  // namespace gamay

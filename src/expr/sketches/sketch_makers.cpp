// toThetaSketch and toHLL, which make the sketch of one value.
#include <functional>

#include "expr/functions/family.h"
#include "expr/sketches/hyper_log_log.h"
#include "expr/sketches/theta_sketch.h"
#include "expr/sketches/value_hasher.h"

namespace gamay {
namespace {

using namespace family;

class SketchKernel final : public ScalarKernel {
 public:
  SketchKernel(const CallSite& site, HashKind kind, std::function<std::string(uint64_t)> sketch_of)
      : hasher_(kind), sketch_of_(std::move(sketch_of)), constant_(site.argument_types[0]) {
    if (site.constants[0] != nullptr) constant_.pushValue(*site.constants[0]);
  }

  void compute(const KernelInput& input, Vector& result) override {
    const Vector* values = input.arguments[0];
    const std::span<const uint64_t> hashes =
        values != nullptr ? hasher_.hash(*values, input.rows) : hasher_.hash(constant_, 1);
    auto* out = result.resetFlat<Text>(input.rows);
    for (size_t i = 0; i < input.rows; ++i) {
      out[i] = result.arena().copy(sketch_of_(hashes[values != nullptr ? i : 0]));
      checkResultBytes(result.arena().memoryBytes());
    }
  }

 private:
  ValueHasher hasher_;
  std::function<std::string(uint64_t)> sketch_of_;
  Vector constant_;
};

int64_t sizeArgument(const CallSite& site, Text name, IntegerRange range, int64_t otherwise) {
  const auto size = site.constantOr<int64_t>(1, otherwise);
  if (size >= range.min && size <= range.max) return size;
  failValue("{} must be from {} to {}, not {}", name, range.min, range.max, size);
}

template <typename Sketch>
Kernel sketchingInto(const CallSite& site, HashKind kind, const Sketch& empty) {
  return std::make_unique<SketchKernel>(site, kind, [empty](uint64_t hash) {
    Sketch sketch = empty;
    sketch.add(hash);
    return sketch.serialize();
  });
}

Kernel makeToThetaSketch(const CallSite& site) {
  const int64_t entries = sizeArgument(site, "nominalEntries", {16, ThetaSketch::kEntriesMax},
                                       ThetaSketch::kEntriesDefault);
  return sketchingInto(site, HashKind::kTheta, ThetaSketch(entries));
}

Kernel makeToHll(const CallSite& site) {
  const int64_t precision =
      sizeArgument(site, "log2m", {HyperLogLog::kPrecisionMin, HyperLogLog::kPrecisionMax}, 8);
  return sketchingInto(site, HashKind::kHyperLogLog,
                       HyperLogLog(HyperLogLog::Variant::kClassic, static_cast<int>(precision)));
}

void addOverloads(FunctionRegistry& registry, const KernelFactory& make_kernel) {
  for (const Type form : {kLong, kDouble, kText}) {
    registry.overloadsWithConstants({form, kLong}, 1, kBytes, make_kernel);
  }
}

}  // namespace

void registerSketchMakers(FunctionRegistry& registry) {
  addOverloads(registry.define("toThetaSketch(x[, nominalEntries])",
                               "The theta sketch of one value, as BYTES.",
                               {"toBase64(toThetaSketch(1))", "AQMDAAAazJMV+X3LvYahBQ=="}),
               makeToThetaSketch);
  addOverloads(registry.define("toHLL(x[, log2m])", "The HyperLogLog of one value, as BYTES.",
                               {"toHLL('a', 2)", "000000020000000400000001"}),
               makeToHll);
}

}  // namespace gamay

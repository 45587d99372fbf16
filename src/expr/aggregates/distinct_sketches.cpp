// Estimates of the number of distinct values.
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/parameters.h"
#include "expr/aggregates/sketches.h"
#include "expr/sketches/hyper_log_log.h"
#include "expr/sketches/smart_hyper_log_log.h"
#include "expr/sketches/theta_sketch.h"

namespace gamay {
namespace {

constexpr IntegerRange kPrecisions = {HyperLogLog::kPrecisionMin, HyperLogLog::kPrecisionMax};

template <typename Sketch>
AggregateForm counting(const AggregateCall& call, const std::string& state_key, Sketch empty,
                       HashKind hash, void (*write_sketch)(Sketch&, Vector&) = nullptr) {
  SketchRecipe<Sketch> recipe{std::move(empty), hash, TypeId::kString, write_sketch};
  if (write_sketch == nullptr) {
    recipe.result_type = TypeId::kLong;
    recipe.write_result = [](Sketch& sketch, Vector& results) { results.push(sketch.estimate()); };
  }
  const Type type = call.arguments[0].type.element();
  return sketching(isDecimal(type) ? TypeId::kString : type, state_key, recipe);
}

template <SketchOutput kOutput>
AggregateForm resolveHll(const AggregateCall& call) {
  const auto precision = integerSetting(call, 0, "log2m", kPrecisions).value_or(8);
  return counting(call, fmt::format("hll {}", precision),
                  HyperLogLog(HyperLogLog::Variant::kClassic, static_cast<int>(precision)),
                  HashKind::kHyperLogLog,
                  kOutput == SketchOutput::kSketch ? &writeHex<HyperLogLog> : nullptr);
}

template <SketchOutput kOutput>
AggregateForm resolveHllPlus(const AggregateCall& call) {
  const auto precision = integerSetting(call, 0, "p", {4, kPrecisions.max}).value_or(14);
  const auto sparse_precision = integerSetting(call, 1, "sp", {0, 32}).value_or(0);
  if (sparse_precision != 0 && sparse_precision < precision) {
    rejectCall(call, "needs its sp to be 0, or at least its p");
  }
  return counting(call, fmt::format("hll+ {} {}", precision, sparse_precision),
                  HyperLogLog(HyperLogLog::Variant::kPlus, static_cast<int>(precision),
                              static_cast<int>(sparse_precision)),
                  HashKind::kHyperLogLogPlus,
                  kOutput == SketchOutput::kSketch ? &writeHex<HyperLogLog> : nullptr);
}

AggregateForm resolveSmartHll(const AggregateCall& call) {
  constexpr IntegerRange kAny = {INT64_MIN, INT64_MAX};
  Parameters parameters(call);
  const int64_t threshold =
      parameters.take("threshold", kAny, parameters.take("hllconversionthreshold", kAny, 100'000));
  const int64_t precision =
      parameters.take("log2m", kPrecisions, parameters.take("hlllog2m", kPrecisions, 12));
  parameters.take("dictthreshold", kAny, 0);  // Tunes only Pinot's memory.
  parameters.rejectOthers();
  const size_t hashes_max = threshold > 0 ? static_cast<size_t>(threshold) : SIZE_MAX;
  // Its state lists hashes in no fixed order, which a segment's bytes must not do.
  AggregateForm form =
      counting(call, /*state_key=*/"", SmartHyperLogLog(hashes_max, static_cast<int>(precision)),
               HashKind::kHyperLogLogPlus);
  form.single_stage_type = TypeId::kInt;
  return form;
}

template <SketchOutput kOutput>
AggregateForm resolveTheta(const AggregateCall& call) {
  if (call.settings.size() > 1) {
    rejectCall(call,
               "takes no filters or set expression; give distinctCountRawThetaSketch a FILTER for "
               "each set, and combine them with thetaSketchIntersect, Union or Diff");
  }
  Parameters parameters(call);
  const auto entries = static_cast<size_t>(parameters.take(
      "nominalentries", {16, int64_t{ThetaSketch::kEntriesMax}}, ThetaSketch::kEntriesDefault));
  parameters.take("accumulatorthreshold", {0, INT64_MAX}, 0);  // Tunes only Pinot's memory.
  parameters.rejectOthers();
  return counting(call, fmt::format("theta {}", std::bit_ceil(entries)),
                  ThetaSketch(std::bit_ceil(entries)), HashKind::kTheta,
                  kOutput == SketchOutput::kSketch ? &writeBase64<ThetaSketch> : nullptr);
}

}  // namespace

void registerDistinctSketches(std::vector<AggregateFunction>& functions) {
  using enum SketchOutput;
  functions.push_back({.name = "distinctcounthll",
                       .usage = "distinctCountHLL(x[, log2m])",
                       .summary = "Estimates the number of distinct values with a HyperLogLog.",
                       .example = {"distinctCountHLL(s)", "3"},
                       .settings_max = 1,
                       .resolve = resolveHll<kEstimate>});
  functions.push_back({.name = "distinctcountrawhll",
                       .usage = "distinctCountRawHLL(x[, log2m])",
                       .summary = "The HyperLogLog itself, as hex.",
                       .example = {"distinctCountRawHLL(s, 2)", "000000020000000400001001"},
                       .settings_max = 1,
                       .resolve = resolveHll<kSketch>});
  functions.push_back({.name = "distinctcounthllplus",
                       .usage = "distinctCountHLLPlus(x[, p[, sp]])",
                       .summary = "Estimates the number of distinct values with a HyperLogLog++.",
                       .example = {"distinctCountHLLPlus(s)", "3"},
                       .settings_max = 2,
                       .resolve = resolveHllPlus<kEstimate>});
  functions.push_back(
      {.name = "distinctcountrawhllplus",
       .usage = "distinctCountRawHLLPlus(x[, p[, sp]])",
       .summary = "The HyperLogLog++ itself, as hex.",
       .example = {"distinctCountRawHLLPlus(s, 4)", "fffffffe0400000c0c0000010000000000000000"},
       .settings_max = 2,
       .resolve = resolveHllPlus<kSketch>});
  functions.push_back(
      {.name = "distinctcountsmarthll",
       .usage = "distinctCountSmartHLL(x[, 'threshold=100000;log2m=12'])",
       .summary = "Counts distinct values up to a threshold, and estimates past it.",
       .example = {"distinctCountSmartHLL(s)", "3"},
       .settings_max = 1,
       .resolve = resolveSmartHll});
  functions.push_back({.name = "distinctcountthetasketch",
                       .usage = "distinctCountThetaSketch(x[, 'nominalEntries=16384'])",
                       .summary = "Estimates the number of distinct values with a theta sketch.",
                       .example = {"distinctCountThetaSketch(s)", "3"},
                       .settings_max = SIZE_MAX,
                       .resolve = resolveTheta<kEstimate>});
  functions.push_back({.name = "distinctcountrawthetasketch",
                       .usage = "distinctCountRawThetaSketch(x[, 'nominalEntries=16384'])",
                       .summary = "The theta sketch itself, as Base64.",
                       .example = {"distinctCountRawThetaSketch(1)", "AQMDAAAazJMV+X3LvYahBQ=="},
                       .settings_max = SIZE_MAX,
                       .resolve = resolveTheta<kSketch>});
}

}  // namespace gamay

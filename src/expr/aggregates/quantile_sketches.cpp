// Estimates of percentiles, in bounded memory.
#include "expr/aggregates/call_reading.h"
#include "expr/aggregates/families.h"
#include "expr/aggregates/parameters.h"
#include "expr/aggregates/sketches.h"
#include "expr/sketches/kll_sketch.h"
#include "expr/sketches/smart_t_digest.h"
#include "expr/sketches/t_digest.h"

namespace gamay {
namespace {

template <typename Sketch>
AggregateForm ranking(const AggregateCall& call, const std::string& state_key, const Sketch& empty,
                      void (*write_sketch)(Sketch&, Vector&)) {
  const bool is_serialized = call.arguments[0].type.element() == TypeId::kBytes;
  if (!is_serialized) numberArgument(call, 0);
  const Type argument = is_serialized ? TypeId::kBytes : TypeId::kDouble;
  const double share = percentageSetting(call) / 100;
  if (write_sketch != nullptr) {
    return sketching<Sketch>(argument, state_key,
                             {empty, std::nullopt, TypeId::kString, write_sketch});
  }
  const auto write_quantile = [share](Sketch& sketch, Vector& results) {
    pushOrNull(results, sketch.quantile(share));
  };
  AggregateForm form = sketching<Sketch>(argument, state_key,
                                         {empty, std::nullopt, TypeId::kDouble, write_quantile});
  form.in_place_of_null = doubleValue(kNotANumber);
  form.may_be_null_over_values = true;
  return form;
}

template <SketchOutput kOutput>
AggregateForm resolveTDigest(const AggregateCall& call) {
  const int64_t compression =
      integerSetting(call, 1, "compression", {0, TDigest::kCompressionMax}).value_or(100);
  return ranking(call, fmt::format("t-digest {}", compression),
                 TDigest(static_cast<double>(compression)),
                 kOutput == SketchOutput::kSketch ? &writeHex<TDigest> : nullptr);
}

template <SketchOutput kOutput>
AggregateForm resolveKll(const AggregateCall& call) {
  const int64_t size =
      integerSetting(call, 1, "k", {KllSketch::kSizeMin, KllSketch::kSizeMax}).value_or(200);
  return ranking(call, fmt::format("kll {}", size), KllSketch(static_cast<int>(size)),
                 kOutput == SketchOutput::kSketch ? &writeBase64<KllSketch> : nullptr);
}

AggregateForm resolveSmartTDigest(const AggregateCall& call) {
  numberArgument(call, 0);
  Parameters parameters(call, 1);
  const int64_t threshold = parameters.take("threshold", {INT64_MIN, INT64_MAX}, 100'000);
  const int64_t compression = parameters.take("compression", {0, TDigest::kCompressionMax}, 100);
  parameters.rejectOthers();
  const SmartTDigest empty(threshold > 0 ? static_cast<size_t>(threshold) : SIZE_MAX,
                           static_cast<double>(compression));
  const auto write = [percentage = percentageSetting(call)](SmartTDigest& sketch, Vector& results) {
    pushOrNull(results, sketch.percentile(percentage));
  };
  AggregateForm form = sketching<SmartTDigest>(TypeId::kDouble, /*state_key=*/"",
                                               {empty, std::nullopt, TypeId::kDouble, write});
  form.in_place_of_null = doubleValue(-kInfinity);
  form.may_be_null_over_values = true;
  return form;
}

}  // namespace

void registerQuantileSketches(std::vector<AggregateFunction>& functions) {
  const auto define = [&](std::string_view name, std::string_view usage, std::string_view summary,
                          FunctionExample example, auto* resolve) {
    functions.push_back({.name = name,
                         .usage = usage,
                         .summary = summary,
                         .example = example,
                         .settings_min = 1,
                         .settings_max = 2,
                         .takes_percentage = true,
                         .resolve = resolve});
  };
  using enum SketchOutput;
  define("percentiletdigest", "percentileTDigest(x, p[, compression])",
         "Estimates a percentile with a t-digest.", {"percentileTDigest(x, 50)", "4.0"},
         &resolveTDigest<kEstimate>);
  define("percentilerawtdigest", "percentileRawTDigest(x, p[, compression])",
         "The t-digest itself, as hex.", {"length(percentileRawTDigest(x, 50))", "192"},
         &resolveTDigest<kSketch>);
  define("percentilesmarttdigest",
         "percentileSmartTDigest(x, p[, 'threshold=100000;compression=100'])",
         "An exact percentile up to a threshold of values, and a t-digest's past it.",
         {"percentileSmartTDigest(x, 50)", "4.0"}, &resolveSmartTDigest);
  define("percentilekll", "percentileKLL(x, p[, k])", "Estimates a percentile with a KLL sketch.",
         {"percentileKLL(x, 50)", "2.0"}, &resolveKll<kEstimate>);
  define("percentilerawkll", "percentileRawKLL(x, p[, k])", "The KLL sketch itself, as Base64.",
         {"percentileRawKLL(x, 50) FILTER (WHERE t = 1)", "AgIPBMgACAAAAAAAAAAAQA=="},
         &resolveKll<kSketch>);
}

}  // namespace gamay

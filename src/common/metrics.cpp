#include "common/metrics.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/value_text.h"

namespace gamay {
namespace {

std::string labelsText(const MetricLabels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text +=
        fmt::format(R"({}{}="{}")", text.empty() ? '{' : ',', name,
                    absl::StrReplaceAll(escapeControls(value), {{"\\", "\\\\"}, {"\"", "\\\""}}));
  }
  return text.empty() ? text : text + '}';
}

}  // namespace

void DurationHistogram::add(std::chrono::duration<double> time) {
  ++counts[std::ranges::lower_bound(kBoundsSeconds, time.count()) - kBoundsSeconds.begin()];
  sum_seconds += time.count();
}

void MetricsWriter::add(std::string_view name, std::string_view help, double value,
                        const MetricLabels& labels) {
  family(name, help, name.ends_with("_total") ? "counter" : "gauge") +=
      fmt::format("{}{} {}\n", name, labelsText(labels), value);
}

void MetricsWriter::add(std::string_view name, std::string_view help,
                        const DurationHistogram& histogram) {
  constexpr auto& kBounds = DurationHistogram::kBoundsSeconds;
  std::string& out = family(name, help, "histogram");
  uint64_t count = 0;
  for (size_t i = 0; i < histogram.counts.size(); ++i) {
    count += histogram.counts[i];
    const std::string bound = i < kBounds.size() ? fmt::to_string(kBounds[i]) : "+Inf";
    out += fmt::format("{}_bucket{} {}\n", name, labelsText({{"le", bound}}), count);
  }
  out += fmt::format("{0}_sum {1}\n{0}_count {2}\n", name, histogram.sum_seconds, count);
}

std::string MetricsWriter::text() const {
  std::string text;
  for (const auto& [name, lines] : families_) text += lines;
  return text;
}

std::string& MetricsWriter::family(std::string_view name, std::string_view help,
                                   std::string_view type) {
  const auto [entry, is_new] = families_.try_emplace(std::string(name));
  if (is_new) entry->second = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  return entry->second;
}

}  // namespace gamay

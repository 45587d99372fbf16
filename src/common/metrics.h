// Figures for Prometheus. Nothing is registered: each scrape asks the roles to write what they
// know.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gamay {

using MetricLabels = std::vector<std::pair<std::string_view, std::string>>;

struct DurationHistogram {
  static constexpr std::array kBoundsSeconds = {
      0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0};

  void add(std::chrono::duration<double> time);

  std::array<uint64_t, kBoundsSeconds.size() + 1> counts{};  // The last has all longer ones.
  double sum_seconds = 0;
};

// Writes Prometheus's text format. Samples may come in any order.
class MetricsWriter {
 public:
  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  // A name that ends in _total is a counter's, and any other a gauge's.
  void add(std::string_view name, std::string_view help, double value,
           const MetricLabels& labels = {});
  void add(std::string_view name, std::string_view help, const DurationHistogram& histogram);

  std::string text() const;

 private:
  std::string& family(std::string_view name, std::string_view help, std::string_view type);

  std::map<std::string, std::string, std::less<>> families_;
};

}  // namespace gamay

#include "planner/cost/estimate.h"

#include <algorithm>
#include <cmath>

namespace gamay {
namespace {

// Far above any real count, and far enough below infinity for products of a few.
constexpr double kRowsMax = 1e30;

// Of `count` things that `rows` rows stand for equally, those that `share` of the rows still do.
double survivors(double count, double rows, double share) {
  if (share >= 1) return count;
  const double rows_each = std::max(1.0, rows / count);
  return std::max(1.0, count * -std::expm1(rows_each * std::log1p(-share)));
}

double joint(std::span<const ValueEstimate> values, double ValueEstimate::* count,
             double ValueEstimate::* source_count) {
  double product = 1;
  for (const ValueEstimate& first : values) {
    if (&*std::ranges::find(values, first.source, &ValueEstimate::source) != &first) continue;
    double of_source = 1;
    double limit = 1;
    for (const ValueEstimate& value : values) {
      if (value.source != first.source) continue;
      of_source = std::min(kRowsMax, of_source * value.*count);
      limit = std::max({limit, value.*source_count, value.*count});
    }
    product = std::min(kRowsMax, product * std::min(of_source, limit));
  }
  return product;
}

}  // namespace

void ValueEstimate::thin(double rows, double share) {
  distinct = survivors(distinct, rows, share);
  source_rows_left = survivors(source_rows_left, rows, share);
}

const ValueEstimate* Estimate::find(uint32_t variable) const {
  for (const auto& [id, values] : variables) {
    if (id == variable) return &values;
  }
  return nullptr;
}

ValueEstimate* Estimate::find(uint32_t variable) {
  return const_cast<ValueEstimate*>(std::as_const(*this).find(variable));
}

void Estimate::thin(double share) {
  for (auto& [id, values] : variables) values.thin(rows, share);
  setRows(rows * std::min(share, 1.0));
}

void Estimate::setRows(double count) {
  rows = std::clamp(count, 1.0, kRowsMax);
  for (auto& [id, values] : variables) {
    values.distinct = std::min(values.distinct, rows);
    values.source_rows_left = std::min(values.source_rows_left, rows);
  }
}

void Estimate::pad(double share) {
  for (auto& [id, values] : variables) {
    values.null_share = 1 - ((1 - values.null_share) * (1 - share));
    values.is_scanned = false;
    values.sample = nullptr;
  }
}

double jointDistinct(std::span<const ValueEstimate> values) {
  return joint(values, &ValueEstimate::distinct, &ValueEstimate::source_rows_left);
}

double jointDomain(std::span<const ValueEstimate> values) {
  return joint(values, &ValueEstimate::domain, &ValueEstimate::source_rows);
}

}  // namespace gamay

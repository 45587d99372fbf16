// What one aggregated metric holds for each group of a RowMerger.
#pragma once

#include <memory>
#include <span>

#include "ingest/aggregation_plan.h"

namespace gamay {

// For one thread. Nulls are passed over, and a group that has had nothing else is null.
class MetricStates {
 public:
  virtual ~MetricStates() = default;

  virtual void grow(size_t group_count) = 0;
  // Makes these the batch, whose positions the next two calls name. `groups` has one for each.
  virtual void load(const Vector& values, Selection rows) = 0;
  // The first position that fold() could not take, as the result would not fit; or else `end`.
  virtual size_t findOverflow(const uint32_t* groups, size_t first, size_t end) = 0;
  virtual void fold(const uint32_t* groups, size_t first, size_t end) = 0;

  // Appends a value of the metric's column for each.
  virtual void write(std::span<const uint32_t> groups, Vector& out) const = 0;
  virtual size_t memoryBytes() const = 0;
};

std::unique_ptr<MetricStates> makeMetricStates(const Aggregation& aggregation, const Field& metric);

}  // namespace gamay

#include "exec/profile.h"

#include <algorithm>

namespace gamay {

void FragmentProfile::add(const FilterProfile& filter) {
  const auto same = std::ranges::find_if(filters, [&](const FilterProfile& other) {
    return other.scan == filter.scan && other.steps == filter.steps;
  });
  if (same == filters.end()) {
    filters.push_back(filter);
  } else {
    same->segment_count += filter.segment_count;
    same->row_count += filter.row_count;
  }
}

void FragmentProfile::add(const FragmentProfile& other) {
  for (const FilterProfile& filter : other.filters) add(filter);
  operators.resize(std::max(operators.size(), other.operators.size()));
  for (size_t i = 0; i < other.operators.size(); ++i) {
    operators[i].rows_out += other.operators[i].rows_out;
    operators[i].nanoseconds += other.operators[i].nanoseconds;
  }
}

}  // namespace gamay

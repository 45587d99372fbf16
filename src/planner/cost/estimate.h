// What the optimiser expects of a relation's rows.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gamay {

class Histogram;
class Vector;

// The values of one variable or expression. Its pointers last as long as the Estimator.
struct ValueEstimate {
  double distinct = 1;
  // How many values those were drawn from. A filter on another column leaves fewer of them, yet
  // makes those that stay no likelier to be found in another table.
  double domain = 1;
  double null_share = 0;

  // Values of one source come from the same rows, so together they are no more varied than those.
  uint64_t source = 0;
  double source_rows = 1;       // Before any filter.
  double source_rows_left = 1;  // Those that are still represented.

  bool is_scanned = false;  // It is a column of a scan, which a join's key filter could reach.
  const Histogram* histogram = nullptr;
  const Vector* sample = nullptr;  // Of the same rows for all the values of one source.
};

struct Estimate {
  double rows = 1;  // At least 1.
  double work = 0;  // Of making them, in the units of cost_model.h.
  std::vector<std::pair<uint32_t, ValueEstimate>> variables;

  // nullptr for a variable that the relation does not yield.
  const ValueEstimate* find(uint32_t variable) const;
  ValueEstimate* find(uint32_t variable);

  // Keeps this share of the rows, chosen without regard to their values.
  void thin(double share);
};

}  // namespace gamay

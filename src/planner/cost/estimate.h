// What the optimiser expects of a relation's rows.
#pragma once

#include <cstdint>
#include <span>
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
  double true_share = 0.5;  // Of a BOOLEAN.
  bool is_guess = true;     // No statistics stand behind it, and it is taken to be unique.

  // Values of one source come from the same rows, so together they are no more varied than those.
  uint64_t source = 0;
  double source_rows = 1;       // Before any filter.
  double source_rows_left = 1;  // Those that are still represented.

  bool is_scanned = false;  // It is a column of a scan, which a join's key filter could reach.
  const Histogram* histogram = nullptr;
  const Vector* sample = nullptr;  // Of the same rows for all the values of one source.
  // Those of them that have passed the filters so far. nullptr for all.
  const std::vector<uint32_t>* sample_left = nullptr;

  bool lacksStatistics() const { return is_guess && is_scanned; }

  // Keeps this share of `rows` rows, chosen without regard to their values.
  void thin(double rows, double share);
};

struct Estimate {
  double rows = 1;  // At least 1.
  double work = 0;  // Of making them, in the units of cost_model.h.
  std::vector<std::pair<uint32_t, ValueEstimate>> variables;

  // nullptr for a variable that the relation does not yield.
  const ValueEstimate* find(uint32_t variable) const;
  ValueEstimate* find(uint32_t variable);

  // As ValueEstimate::thin(), for each variable.
  void thin(double share);
  // Sets `rows`, and leaves no variable more values than that.
  void setRows(double count);
  // An outer join makes all the variables null in this share of its rows.
  void pad(double share);
};

// The number of different combinations of these values, as they are and as they were drawn from.
double jointDistinct(std::span<const ValueEstimate> values);
double jointDomain(std::span<const ValueEstimate> values);

}  // namespace gamay

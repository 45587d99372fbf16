// `gamay compare`: replays queries against two brokers, Gamay's or Pinot's.
#pragma once

#include <string>

#include "common/status.h"

namespace gamay {

struct CompareOptions {
  std::string file;
  std::string broker_url = "http://localhost:8099";
  std::string other_url;
  std::string query_options;  // For each query that has none of its own.
  double tolerance = 1e-9;    // Relative, between numbers with a fraction.
};

// False if any answers differ.
Result<bool> runCompare(const CompareOptions& options);

}  // namespace gamay

// `gamay check`: what Gamay would make of a Pinot user's files. It needs no server.
#pragma once

#include <string>
#include <vector>

#include "common/status.h"

namespace gamay {

struct CheckOptions {
  std::vector<std::string> files;   // Schemas, table configs, job specs and queries.
  std::vector<std::string> values;  // Each "name=value", for a job spec's ${name}.
  bool is_quiet = false;            // Leaves out what is honoured.
};

// False if anything is refused.
Result<bool> runCheck(const CheckOptions& options);

}  // namespace gamay

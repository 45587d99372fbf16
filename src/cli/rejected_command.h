// gamay rejected: prints the messages that a real-time table has rejected.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/status.h"

namespace gamay {

struct RejectedOptions {
  std::string table;
  std::string controller_url = "http://localhost:9000";
  std::string topic;
  std::optional<int32_t> partition;
  int32_t limit = 20;
};

// Fails, after printing the rest, if some segment's servers could not be asked.
Status runRejected(const RejectedOptions& options);

}  // namespace gamay

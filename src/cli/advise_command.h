// gamay advise: prints what would make the recent queries faster.
#pragma once

#include <string>

#include "common/status.h"

namespace gamay {

struct AdviseOptions {
  std::string table;  // If empty, all that the user manages.
  std::string controller_url = "http://localhost:9000";
};

Status runAdvise(const AdviseOptions& options);

}  // namespace gamay

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay {

// What a node may read for whoever calls its API, who need not be the machine's user.
struct ReadPermissions {
  bool is_open = false;              // Any folder and any bucket, though still no URL.
  std::vector<std::string> allowed;  // Local folders, and the beginnings of URLs and s3:// URIs.
  std::vector<std::string> denied;   // Local folders, unless something within them is `allowed`.

  // kUnsupported, naming the flag that would allow it.
  Status check(std::string_view location) const;
};

}  // namespace gamay

// The flags that a standalone and a cluster's nodes have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/log_event.h"
#include "net/tls.h"

namespace gamay {

struct ServiceOptions {
  std::string users_file;
  bool allows_unauthenticated = false;  // Beyond loopback.
  TlsFiles tls;
  std::vector<std::string> allowed_origins;
  std::vector<std::string> file_roots;

  std::optional<uint16_t> pg_port;
  LogFormat log_format = LogFormat::kText;
  uint32_t slow_query_ms = 1000;
  uint32_t drain_ms = 10'000;
};

}  // namespace gamay

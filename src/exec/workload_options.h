// How much of a node its queries may take. Flags set these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gamay {

struct WorkloadOptions {
  std::optional<size_t> thread_count;         // By default, the cores that the process may use.
  std::string spill_folder;                   // It must exist. If empty, nothing spills.
  std::optional<uint64_t> spill_bytes_max;    // By default, half of what is free there.
  std::optional<uint32_t> small_queries_max;  // At once. The defaults grow with the threads.
  std::optional<uint32_t> large_queries_max;
  std::optional<uint32_t> waiting_queries_max;  // Of each class.
  std::optional<uint64_t> cache_memory_bytes;   // Of chunks of remote files. See lake/cache/.
  std::optional<uint64_t> cache_disk_bytes;
  // In standalone, where whatever reaches the server has passed the one broker.
  bool is_admitted_by_broker = false;
};

}  // namespace gamay

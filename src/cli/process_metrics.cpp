#include "cli/process_metrics.h"

#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "common/clock.h"

namespace gamay {
namespace {

const int64_t kStartMillis = SystemClock().nowMillis();

uint64_t residentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

int64_t openFileCount() {
  std::error_code ignored;
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored));
}

}  // namespace

void writeProcessMetrics(const QueryResources& queries, MetricsWriter& out) {
  out.add("gamay_build_info", "Always 1.", 1, {{"version", GAMAY_VERSION}});
  out.add("process_start_time_seconds", "Since the epoch.",
          static_cast<double>(kStartMillis) / 1000);
  out.add("process_cpu_seconds_total", "User and system time.",
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  out.add("process_resident_memory_bytes", "With the mapped segment files.", residentBytes());
  out.add("process_open_fds", "Open files and sockets.", openFileCount());
  const ResourceUse use = queries.use();
  out.add("gamay_memory_limit_bytes", "The budget of queries and consuming segments.",
          queries.memory().limitBytes());
  out.add("gamay_memory_used_bytes", "Of that budget.", queries.memory().usedBytes());
  out.add("gamay_query_memory_bytes", "The part of that which queries hold.", use.query_bytes);
  out.add("gamay_spill_bytes", "What running queries have on disk.", use.spill_bytes);
}

}  // namespace gamay

#include "cluster/resource_use.h"

#include "exec/spill/spill_file.h"

namespace gamay {

void addResourceUse(const QueryContext& context, ScanCounters& counters) {
  counters.operator_peak_bytes =
      std::max<uint64_t>(counters.operator_peak_bytes, context.operator_memory.peak_bytes);
  if (context.spill_file) counters.spilled_bytes += context.spill_file->bytesWritten();
}

std::string resourceUseAsJson(const QueryResources& resources) {
  const ResourceUse use = resources.use();
  const SpillSpace* spill_space = resources.spillSpace();
  return fmt::format(
      R"({{"runningQueries":{},"runningLargeQueries":{},"refusedFragments":{},"queryMemoryBytes":{},)"
      R"("memoryBytes":{},"memoryLimitBytes":{},"spillBytes":{},"spillLimitBytes":{}}})",
      use.query_count, use.large_query_count, use.refused_count, use.query_bytes,
      resources.memory().usedBytes(), resources.memory().limitBytes(), use.spill_bytes,
      spill_space != nullptr ? spill_space->limit_bytes : 0);
}

}  // namespace gamay

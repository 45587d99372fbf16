#include "cluster/lake_segments.h"

#include "cluster/deep_store.h"
#include "cluster/lake_record.h"
#include "lake/rows/lake_rows.h"

namespace gamay {

std::shared_ptr<Fetcher> makeFetcher(ChunkCache& cache, const ReadPermissions& permissions,
                                     DeepStore* deep_store) {
  const auto read_deep = [deep_store](const DeepFile& file, uint64_t offset,
                                      std::span<char> target) {
    if (deep_store == nullptr)
      return Status(ErrorCode::kUnsupported, "this node has no deep store");
    return deep_store->readRange(TableId{file.table}, file.name, offset, target);
  };
  return std::make_shared<Fetcher>(cache, permissions, read_deep);
}

Result<std::vector<PinnedSegment>> openLakeSegments(const std::shared_ptr<Fetcher>& fetcher,
                                                    const ClusterState& state,
                                                    const LakeRead& read) {
  const LakeSourceState* source = findLakeSource(state, read.source_id);
  if (source == nullptr || !fetcher)
    return Status(ErrorCode::kUnavailable, "the server does not know that lake table yet");
  const LakeReader reader{fetcher, fetcher->storeFor(source->config.store), read.source_id,
                          read.schema};
  std::vector<PinnedSegment> segments;
  segments.reserve(read.segments.size());
  for (const auto& segment : read.segments) segments.push_back(openLakeSegment(reader, segment));
  return segments;
}

}  // namespace gamay

#include "server/segment_rebuild.h"

#include "cluster/cluster_view.h"
#include "cluster/computed_columns.h"
#include "cluster/segment_summary.h"
#include "common/log.h"
#include "segment/segment_rewriter.h"
#include "segment/table_spec.h"
#include "server/segment_cache.h"

namespace gamay {
namespace {

SegmentFile rebuild(ServerContext& context, const RebuildRequest& request) {
  const auto state = valueOrFail(context.member.view().sync());
  const TableState* table = state->findTable(request.table);
  const SegmentFile* old_file = fileToServe(
      table != nullptr ? table->findSegment(request.segment) : nullptr, context.member.id());
  if (old_file == nullptr || old_file->name != request.file_name || context.stopping) {
    fail(ErrorCode::kUnavailable, "{} no longer serves that file", context.member.id());
  }
  const auto stored = valueOrFail(context.cache.openOrBorrow(request.table, *old_file));
  failIfError(checkFitsSchema(stored->info(), table->definition->schema));
  const SegmentSpec spec =
      segmentSpecInTier(table->definition->schema, table->definition->config, request.index_tier);
  const auto rows = std::make_shared<ComputedColumns>(table->definition, context.clock)
                        ->complete(PinnedSegment::whole(stored));
  const SegmentRewriter rewriter(*stored, *rows, spec);

  // Its times and partitions stay as recorded, so a reload changes neither routing nor retention.
  SegmentFile file = *old_file;
  file.index_tier = request.index_tier;
  if (rewriter.isUpToDate()) return file;
  file.rebuilt_from = std::exchange(file.name, newSegmentFileName(request.segment));
  failIfError(context.cache.writeAndUpload(request.table, file.name, [&](WritableFile& output) {
    return catchFailure([&] {
      const SegmentInfo info = rewriter.write(output);
      file.size_bytes = info.size_bytes;
      file.checksum = info.checksum;
    });
  }));
  logInfo("rebuilt {}, from {} to {} bytes", request.segment, old_file->size_bytes,
          file.size_bytes);
  return file;
}

}  // namespace

Result<SegmentFile> rebuildServedSegment(ServerContext& context, const RebuildRequest& request) {
  return catchFailure([&] { return rebuild(context, request); });
}

}  // namespace gamay

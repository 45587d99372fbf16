#include "minion/minion.h"

#include <absl/cleanup/cleanup.h>

#include "index/index_type.h"
#include "ingest/job/segment_naming.h"
#include "ingest/transform_plan.h"
#include "storage/string_file.h"

namespace gamay {

Result<BuildSegmentReply> Minion::buildSegment(const BuildSegmentRequest& request) {
  GAMAY_ASSIGN_OR_RETURN(const Schema schema, parseSchema(request.schema_json));
  GAMAY_ASSIGN_OR_RETURN(const TableConfig config,
                         parseStoredTableConfig(request.table_config_json, indexSyntaxes()));
  GAMAY_RETURN_IF_ERROR(checkTable(config, schema));
  GAMAY_ASSIGN_OR_RETURN(ReaderOptions reader, parseBatchConfig(request.batch_config));
  const SegmentFromFile source{
      .schema = schema,
      .config = config,
      .bytes = request.content,
      .reader = std::move(reader),
      .naming = {.prefix = config.nameWithType(), .suffix = request.segment_name_postfix}};

  build_slots_.acquire();
  const absl::Cleanup release = [this] { build_slots_.release(); };
  StringFile segment;
  const Result<BuiltSegment> built = buildSegmentFromFile(source, clock_, segment);
  if (!built.ok()) {
    return request.file_name.empty() ? built.status()
                                     : built.status().withContext(request.file_name);
  }
  BuildSegmentReply reply{segment.take(), built->warnings()};
  for (const IgnoredKey& key : source.reader.ignored) {
    reply.warnings.push_back(
        fmt::format("batchConfigMapStr: {} is ignored: {}", key.path.substr(1), key.reason));
  }
  return reply;
}

}  // namespace gamay

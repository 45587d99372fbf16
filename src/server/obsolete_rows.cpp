#include "server/obsolete_rows.h"

#include "cluster/stream_identity.h"
#include "segment/table_spec.h"
#include "table/upsert_config.h"
#include "upsert/compaction.h"

namespace gamay {

Result<std::vector<ObsoleteRows>> findObsoleteRowsIn(const TableState& table,
                                                     const ServedTable& served,
                                                     const ObsoleteRowsRequest& request) {
  const TableDefinition& definition = *table.definition;
  if (!replacesRows(definition.config)) {
    return makeError(ErrorCode::kInvalidArgument, "{} is no upsert table", definition.name);
  }
  const SegmentChain chain = partitionChain(table, request.partition);
  GAMAY_ASSIGN_OR_RETURN(const DurableFiles durable, served.durableFiles(chain));
  return catchFailure([&] {
    std::vector<ObsoleteRows> obsolete;
    for (DroppableRows& rows :
         findDroppableRows(durable.files, segmentSpecFor(definition.schema, definition.config),
                           resolveUpsert(*definition.config.upsert, definition.schema))) {
      const SegmentRecord& record = chain[obsolete.size()]->record;
      obsolete.push_back({record.name, record.file->name, rows.count, rows.is_removable});
      if (record.name == request.listed_segment)
        obsolete.back().arrivals = std::move(rows.arrivals);
    }
    return obsolete;
  });
}

}  // namespace gamay

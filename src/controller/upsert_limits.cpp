#include "controller/upsert_limits.h"

#include <set>

#include "table/upsert_config.h"

namespace gamay {

void checkTakesSegments(const TableDefinition& table) {
  if (!table.config.upsert) return;
  fail(ErrorCode::kInvalidArgument,
       "{} has {}, so each row must be judged against its key's earlier ones: segments cannot be "
       "uploaded, replaced or recovered; publish the rows to its stream",
       table.name, replacesRows(table.config) ? "upsertConfig" : "dedupConfig");
}

std::vector<const SegmentState*> deletableAmong(const TableState& table,
                                                std::vector<const SegmentState*> segments) {
  if (!replacesRows(table.definition->config) || segments.empty()) return segments;
  const std::set<const SegmentState*> wanted(segments.begin(), segments.end());
  segments.clear();
  for (const auto& [partition, chain] : table.partitions()) {
    for (const SegmentState* segment : chain) {
      if (wanted.contains(segment)) {
        segments.push_back(segment);
      } else if (!segment->record.file || segment->record.file->row_count > 0) {
        break;
      }
    }
  }
  return segments;
}

std::vector<std::string> orderForDeletion(const TableState& table, std::vector<std::string> names) {
  std::vector<const SegmentState*> segments;
  segments.reserve(names.size());
  for (const std::string& name : names) segments.push_back(table.findSegment(name));
  std::set<std::string> left(names.begin(), names.end());
  names.clear();
  for (const SegmentState* segment : deletableAmong(table, std::move(segments))) {
    left.erase(names.emplace_back(segment->record.name));
  }
  if (!left.empty()) {
    fail(ErrorCode::kConflict,
         "deleting {} would bring back the rows that it replaced: delete the earlier segments of "
         "its partition with it",
         *left.begin());
  }
  return names;
}

}  // namespace gamay

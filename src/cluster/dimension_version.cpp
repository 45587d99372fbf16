#include "cluster/dimension_version.h"

#include <algorithm>
#include <numeric>

#include "cluster/computed_columns.h"
#include "cluster/member.h"
#include "cluster/segment_summary.h"
#include "common/batch.h"
#include "common/bytes.h"
#include "common/checksum.h"
#include "segment/sealed_segment.h"

namespace gamay {
namespace {

// The oldest first, so that the newest row of a key counts.
std::vector<const SegmentState*> segmentsOf(const TableState& table) {
  std::vector<const SegmentState*> segments;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (record.phase == SegmentPhase::kDurable && record.file && table.isVisible(record)) {
      segments.push_back(segment.get());
    }
  }
  std::ranges::stable_sort(segments, {},
                           [](const SegmentState* segment) { return segment->record.created_ms; });
  return segments;
}

class Loader {
 public:
  Loader(const std::shared_ptr<const TableDefinition>& definition, const ClusterMember& member,
         const std::function<void(size_t)>& reserve)
      : definition_(*definition),
        member_(member),
        reserve_(reserve),
        computed_(std::make_shared<ComputedColumns>(definition, clock_)) {
    std::vector<LookupColumn> columns;
    for (const Field& field : definition_.schema.fields) {
      columns.push_back({field.name, field.type, field.default_value});
      ids_.push_back(columnIdFor(field.name));
      batch_.emplace_back(field.type);
    }
    std::vector<size_t> key;
    for (const std::string& name : definition_.schema.primary_key) {
      key.push_back(definition_.schema.find(name).value());
      if (columns[key.back()].type.is_array) {
        fail(ErrorCode::kSqlRuntime, "its key {} is multi-value", name);
      }
    }
    table_ = std::make_unique<LookupTable>(columns, std::move(key));
  }

  void add(const SegmentState& state) {
    const uint64_t file_bytes = state.record.file->size_bytes;
    reserve_(table_->memoryBytes() + file_bytes);
    const std::shared_ptr<const SealedSegment> stored = fetch(state);
    failIfError(checkFitsSchema(stored->info(), definition_.schema));
    const auto segment = computed_->complete(PinnedSegment::whole(stored));
    std::vector<RowId> rows;
    for (RowId first = 0; first < segment->rowCount(); first += rows.size()) {
      rows.resize(std::min<size_t>(kBatchRows, segment->rowCount() - first));
      std::iota(rows.begin(), rows.end(), first);
      for (size_t i = 0; i < ids_.size(); ++i) {
        segment->findColumn(ids_[i])->read(rows, /*with_nulls=*/true, batch_[i]);
      }
      table_->append(batch_, rows.size());
      reserve_(table_->memoryBytes() + file_bytes);
    }
  }

  std::unique_ptr<LookupTable> finish() && {
    table_->finish(definition_.config.refuses_repeated_keys);
    reserve_(table_->memoryBytes());
    return std::move(table_);
  }

 private:
  using Opened = Result<std::shared_ptr<const SealedSegment>>;

  std::shared_ptr<const SealedSegment> fetch(const SegmentState& segment) const {
    const SegmentFile& file = *segment.record.file;
    std::vector<InstanceId> holders;
    for (const auto& [server, replica] : segment.replicas) {
      if (replica.state == ReplicaState::kOnline && replica.file == file.name) {
        holders.insert(server == member_.id() ? holders.begin() : holders.end(), server);
      }
    }
    std::string cause = "no server has loaded it";
    for (const InstanceId& holder : holders) {
      Opened opened = fetchFrom(holder, file);
      if (opened.ok()) return *std::move(opened);
      cause = opened.status().withContext(holder).message();
    }
    fail(ErrorCode::kUnavailable, "its segment {} cannot be read: {}", segment.record.name, cause);
  }

  Opened fetchFrom(const InstanceId& holder, const SegmentFile& file) const {
    GAMAY_ASSIGN_OR_RETURN(ServerService* const server, member_.server(holder));
    const auto bytes = std::make_shared<Buffer<char>>();
    bytes->resize(file.size_bytes);
    for (FileRangeRequest request{definition_.id, file.name}; request.offset < file.size_bytes;) {
      reserve_(table_->memoryBytes() + file.size_bytes);
      GAMAY_ASSIGN_OR_RETURN(const std::string part, server->readSegmentFile(request));
      if (part.empty() || part.size() > file.size_bytes - request.offset) {
        return Status(ErrorCode::kCorrupt, "its copy has another size");
      }
      std::ranges::copy(part, bytes->data() + request.offset);
      request.offset += part.size();
    }
    GAMAY_ASSIGN_OR_RETURN(auto segment,
                           SealedSegment::open({bytes->data(), bytes->size()}, bytes));
    if (segment->info().checksum == file.checksum) return segment;
    return Status(ErrorCode::kCorrupt, "its copy has another checksum");
  }

  const TableDefinition& definition_;
  const ClusterMember& member_;
  const std::function<void(size_t)>& reserve_;
  const SystemClock clock_{};  // No column that is computed from stored ones reads it.
  const std::shared_ptr<const ComputedColumns> computed_;
  std::vector<ColumnId> ids_;
  std::vector<Vector> batch_;
  std::unique_ptr<LookupTable> table_;
};

}  // namespace

uint64_t derivationsOf(const TableDefinition& table) {
  ByteWriter content;
  for (const TransformConfig& transform : table.config.transforms) {
    content.putText(transform.column);
    content.putText(transform.function);
  }
  for (const Field& field : table.schema.fields) {
    if (!field.transform.empty()) content.putText(field.name + '=' + field.transform);
  }
  return checksumOf(content.bytes());
}

int64_t dimensionVersionOf(const TableState& table) {
  const TableDefinition& definition = *table.definition;
  ByteWriter content;
  content.put(definition.id);
  content.put(definition.config.refuses_repeated_keys);
  content.putText(definition.schema.json);
  for (const TransformConfig& transform : definition.config.transforms) {
    content.putText(transform.column);
    content.putText(transform.function);
  }
  for (const SegmentState* segment : segmentsOf(table)) {
    content.put(segment->record.file->checksum);
  }
  return static_cast<int64_t>(checksumOf(content.take()));
}

std::unique_ptr<LookupTable> loadDimensionVersion(const TableState& table,
                                                  const ClusterMember& member,
                                                  const std::function<void(size_t)>& reserve) {
  Loader loader(table.definition, member, reserve);
  for (const SegmentState* segment : segmentsOf(table)) loader.add(*segment);
  return std::move(loader).finish();
}

}  // namespace gamay

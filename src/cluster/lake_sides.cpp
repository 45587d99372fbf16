#include "cluster/lake_sides.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "cluster/associations.h"
#include "cluster/lake_record.h"
#include "common/as_of.h"
#include "common/hash.h"
#include "common/view_database.h"

namespace gamay {

std::string sideStorageNameOf(TableId lake_table) {
  return fmt::format("{}.i{}", kViewDatabase, idText(lake_table));
}

bool isSideStorageName(std::string_view name) {
  return absl::ConsumePrefix(&name, kViewDatabase) && absl::ConsumePrefix(&name, ".i") &&
         parseTableId(name).has_value();
}

const TableState* findSideStorage(const ClusterState& state, const TableDefinition& lake_table) {
  return state.findTable(nameWithType(sideStorageNameOf(lake_table.id), TableType::kOffline));
}

std::string SideSpec::segmentNameFor(const LakeFile& file) const {
  return idText(mixBits(file.contentId()) + fingerprint);
}

const SegmentFile* SideSpec::findFor(const LakeFile& file, const TableState& storage) const {
  const SegmentState* segment = storage.findSegment(segmentNameFor(file));
  return segment != nullptr && segment->record.file && storage.isVisible(segment->record)
             ? &*segment->record.file
             : nullptr;
}

std::vector<SideSpec> sidesOf(const ClusterState& state, const TableDefinition& lake_table) {
  std::vector<SideSpec> sides;
  const std::string& name = lake_table.config.name;
  const LakeSourceState* source = findLakeSource(state, lake_table.lake->source_id);
  if (source == nullptr || withoutAsOf(name) != name) return sides;
  const LakeSchema& schema = *lake_table.lake->schema;
  for (const LakeIndex& index : source->record.indexes) {
    const LakeColumn* column = schema.find(columnIdFor(index.column));
    if (!absl::EqualsIgnoreCase(index.table, name) || column == nullptr ||
        !catchFailure([&] { sideIndexFor(nameOf(index.kind), column->field.type); }).ok()) {
      continue;
    }
    const std::string description =
        fmt::format("{} {} {}", nameOf(index.kind), rulesOf(index.kind), column->fingerprint);
    sides.push_back(
        {index.name, column->field.name, index.kind, column->id, checksumOf(description)});
  }
  for (const Association& association :
       resolveAssociations(state, lake_table, associationsOf(lake_table.config))) {
    uint64_t fingerprint = checksumOf(association.stored_name);
    for (const auto& [own, other] : association.keys)
      fingerprint = mixBits(fingerprint + schema.find(columnIdFor(own->name))->fingerprint);
    sides.push_back({fmt::format("{}.{}", association.config.table, association.column->name),
                     association.column->name, SideKind::kColumn,
                     columnIdFor(association.stored_name), fingerprint});
  }
  return sides;
}

}  // namespace gamay

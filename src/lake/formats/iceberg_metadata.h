// What an Iceberg table's metadata file says of one of its snapshots.
#pragma once

#include <map>

#include "lake/formats/snapshot_request.h"

namespace gamay {

struct IcebergPartitionField {
  int32_t source_id = 0;
  std::string transform;  // Without its argument.
  int64_t argument = 0;
};

struct IcebergMetadata {
  std::string location;
  std::string version;
  std::shared_ptr<const LakeSchema> schema;
  // That one's fields first, then those of all the others, newest first.
  std::vector<std::vector<LakeField>> all_fields;
  std::map<int64_t, std::vector<IcebergPartitionField>> specs;
  int64_t default_spec = 0;
  std::string manifest_list;
  std::vector<std::string> manifests;  // Version 1 may list them itself.

  // These throw a Failure.
  static IcebergMetadata parse(std::string_view json, const AsOf& as_of, bool lists_as_json);
  // For an equality delete. The table may have dropped some of these fields since.
  std::shared_ptr<const LakeSchema> schemaOfKeys(std::span<const int32_t> ids) const;
};

}  // namespace gamay

// What a lake table's metadata says of one of its data files. Every format comes down to these.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lake/lake_schema.h"
#include "lake/store/stored_file.h"
#include "segment/row_condition.h"

namespace gamay {

struct DeleteFile {
  StoredFile stored;
  // With these, it deletes the rows that equal one of its own in each primitive column. Without,
  // it lists files and positions in them.
  std::shared_ptr<const LakeSchema> keys;
};

// Each value of the column falls in this bucket of Iceberg's hash.
struct HashBucket {
  ColumnId column{};
  int32_t count = 1;
  int32_t number = 0;
};

struct LakeFile {
  StoredFile stored;
  uint64_t row_count = 0;  // With the deleted rows.
  bool is_count_exact = false;
  std::map<ColumnId, Value> constants;  // Of its partition. They may be null.
  std::map<ColumnId, ValueBounds> bounds;
  std::vector<HashBucket> buckets;
  std::vector<std::shared_ptr<const DeleteFile>> deletes;

  ValueBounds boundsOf(ColumnId column) const;
  bool mayPass(const RowCondition& condition) const;

  // Of the values at its positions, whichever of them are deleted.
  uint64_t contentId() const;
  // Of the rows that a query reads.
  uint64_t rowsId() const;
};

// A table at one moment. Immutable.
struct LakeSnapshot {
  std::string location;
  std::string version;  // Differs wherever the rest does.
  std::shared_ptr<const LakeSchema> schema;
  std::vector<std::shared_ptr<const LakeFile>> files;
};

}  // namespace gamay

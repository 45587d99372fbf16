// What a reader of some of a lake table's files is told. It finds the keys to them in the cluster's
// metadata, so none travels with this.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lake/lake_file.h"
#include "lake/side/side_file.h"

namespace gamay {

// The snapshot that an offline table stands for.
struct LakeTable {
  uint64_t source_id = 0;  // Of the external table or the catalog.
  std::string location;
  std::shared_ptr<const LakeSchema> schema;
};

// The data file that a segment stands for.
struct LakeSegment {
  std::shared_ptr<const LakeFile> file;
  std::vector<SideFile> sides;
};

struct LakeRead {
  uint64_t source_id = 0;
  std::shared_ptr<const LakeSchema> schema;
  std::vector<std::shared_ptr<const LakeSegment>> segments;
  std::vector<ColumnId> columns;  // Only their bounds are encoded.

  std::string encode() const;
  // Throws a Failure.
  static LakeRead decode(std::string_view bytes);
};

}  // namespace gamay

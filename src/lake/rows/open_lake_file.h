// One data file, with all that reading it takes. Immutable.
#pragma once

#include "lake/files/file_outline.h"
#include "lake/lake_read.h"
#include "segment/remote_rows.h"

namespace gamay {

struct LakeReader {
  std::shared_ptr<Fetcher> fetcher;
  std::shared_ptr<LakeStore> store;
  uint64_t source_id = 0;
  std::shared_ptr<const LakeSchema> schema;

  LakeAccess accessFor(const FetchRequest& request) const {
    return {*fetcher, *store, source_id, request.patience, request.bytes_read.get()};
  }
};

struct OpenLakeFile {
  LakeReader reader;
  std::shared_ptr<const LakeSegment> segment;
  CacheKey key;

  const LakeFile& file() const { return *segment->file; }
  CacheKey keyOfChunk(size_t piece, const LakeColumn& column) const {
    return key.with(CacheKey::Part::kColumn).with(piece).with(column.fingerprint);
  }
};

}  // namespace gamay

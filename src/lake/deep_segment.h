// A sealed segment that is read from the deep store by range, a column at a time.
#pragma once

#include <memory>

#include "lake/remote_file.h"
#include "segment/remote_rows.h"

namespace gamay {

// One caller's way to such a file. Its arguments must outlive it, and it throws a Failure.
class DeepSegmentFile {
 public:
  DeepSegmentFile(Fetcher& fetcher, const DeepFile& file, const FetchRequest& request);

  static CacheKey keyOf(const DeepFile& file);

  // It is kept in the cache.
  std::shared_ptr<const SegmentFooter> footer();
  // Verified, and valid while this is.
  std::string_view section(const SectionPlace& place);
  RemoteFile& bytes() { return bytes_; }

 private:
  MemoryCache& cache_;
  const DeepFile& file_;
  RemoteFile bytes_;
};

// `bounds` are those that its record has.
std::shared_ptr<const RemoteRows> openDeepSegment(std::shared_ptr<Fetcher> fetcher, DeepFile file,
                                                  std::map<ColumnId, ValueBounds> bounds);

}  // namespace gamay

// Decides the fate of each row that arrives: it replaces its key's latest version, is its key's
// first, comes out of order, or is dropped.
#pragma once

#include <string>
#include <vector>

#include "upsert/key_log.h"
#include "upsert/version_merger.h"
#include "upsert/versioned_segment.h"

namespace gamay {

// An entry for each row to keep, but in `bases`.
struct Verdicts {
  std::vector<uint32_t> positions;  // In the batch's selection.
  std::vector<uint32_t> rows;       // In the batch.
  std::vector<MergeStep> steps;
  std::vector<RowRef> bases;  // The rows of earlier batches that they replace.
};

// For the rows of one segment, whose fates it adds to `log`. Its arguments must outlive it.
class RowJudge {
 public:
  RowJudge(const UpsertRules& rules, KeyLog& log) : rules_(rules), log_(log) {}

  // The keys of the next batch to judge.
  const EncodedRows& keysOf(const BatchView& batch);
  // `found` is what the index had for those keys. The last of `segments` is the log's.
  const Verdicts& judge(const BatchView& batch, std::span<const std::optional<KeyVersion>> found,
                        const VersionedSegments& segments);

 private:
  std::optional<KeyVersion> latestOf(size_t position, const std::optional<KeyVersion>& found,
                                     const VersionedSegments& segments) const;
  bool isDelete(const BatchView& batch, size_t position) const;
  void judgeUpserts(const BatchView& batch, std::span<const std::optional<KeyVersion>> found,
                    const VersionedSegments& segments);
  void judgeDuplicates(const BatchView& batch, std::span<const std::optional<KeyVersion>> found,
                       const VersionedSegments& segments);
  void keep(const BatchView& batch, size_t position, MergeStep step);

  const UpsertRules& rules_;
  KeyLog& log_;
  double latest_time_ = kNoTime;  // For dedup.

  EncodedRows keys_;
  EncodedRows orders_;
  std::string filled_order_;
  Verdicts verdicts_;
};

// RowHistory::latest_time of the segment before the last.
double timeBefore(const VersionedSegments& segments);

}  // namespace gamay

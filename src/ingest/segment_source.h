// The data file that a job made a segment from. It is stored with the segment's record, so it
// commits with the rows.
#pragma once

#include <cstdint>
#include <string>

namespace gamay {

struct SegmentSource {
  // These two say which file it is. A job that names its segments itself, as by the day, may find
  // unrelated rows at one path, so its names are the `label`.
  std::string uri;
  std::string label;

  // Two reads gave the same bytes if they agree on either of these.
  uint64_t stamp = 0;        // Of its size and time of change, which a listing gives.
  uint64_t fingerprint = 0;  // Of its content.

  uint32_t part = 0;
  // The builder knows these two only for the last part. A load gives them to all.
  uint32_t part_count = 0;
  std::string whole_name;  // The name that the file would have as one segment.

  friend bool operator==(const SegmentSource&, const SegmentSource&) = default;
};

}  // namespace gamay

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "segment/sealed_segment.h"

namespace gamay {

struct DurableFile {
  uint32_t sequence = 0;
  std::shared_ptr<const SealedSegment> segment;
};

// A partition's durable segments, as one state of the metadata names them.
struct DurableFiles {
  std::vector<DurableFile> files;  // By sequence.
  uint32_t next_sequence = 0;      // That of the first segment that is not durable.
};

}  // namespace gamay

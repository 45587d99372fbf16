// One of a table's topics, in the table's terms: it takes the table's partition numbers, and its id
// has its place in the id of the table's stream (cluster/stream_identity.h).
//
// It is opened when it is first used, and again at each use for as long as that fails. So settings
// that cannot be applied, such as a missing certificate file, are a stall like any other: the table
// can be paused meanwhile, and it heals when the cause goes.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "ingest/stream.h"

namespace gamay {

class TableTopic final : public Stream {
 public:
  using Opener = std::function<Result<std::unique_ptr<Stream>>()>;

  TableTopic(size_t index, Opener open) : index_(index), open_(std::move(open)) {}

  Result<TopicInfo> describe() override;
  Result<OffsetRange> offsets(int32_t partition) override;
  Result<StreamOffset> offsetAt(int32_t partition, WallTime time) override;
  Result<std::unique_ptr<PartitionReader>> read(int32_t partition, StreamOffset from) override;

 private:
  Result<Stream*> opened();

  const size_t index_;
  const Opener open_;
  std::mutex mutex_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace gamay

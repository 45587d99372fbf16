#pragma once

#include "ingest/stream.h"

namespace gamay {

Result<std::unique_ptr<PartitionReader>> openKafkaReader(const TopicConfig& config,
                                                         int32_t partition, StreamOffset from);

}  // namespace gamay

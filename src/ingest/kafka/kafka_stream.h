#pragma once

#include "ingest/stream.h"

namespace gamay {

Result<std::unique_ptr<Stream>> openKafkaStream(const TopicConfig& config);

}  // namespace gamay

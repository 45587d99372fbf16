#pragma once

#include "table/config_document.h"
#include "table/stream_config.h"

namespace gamay {

// Reads Pinot's maps of stream settings, of which there is one for each topic. Throws as ConfigNode
// does.
StreamConfig readStreamConfig(std::span<const ConfigNode> maps);

// Throws unless a table that has been reading `current` can go on with `next`.
void checkStreamUpdate(const StreamConfig& current, const StreamConfig& next);

}  // namespace gamay

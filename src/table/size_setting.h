#pragma once

#include <cstdint>

#include "table/config_document.h"

namespace gamay {

// The bytes of a setting such as "200M" or "1.5G". Throws as ConfigNode does.
uint64_t readSize(const ConfigNode& node);

}  // namespace gamay

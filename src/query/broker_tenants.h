// Which brokers of a cluster answer for which tables.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/records.h"

namespace gamay {

inline constexpr std::string_view kBrokerTagSuffix = "_BROKER";
// Pinot's error code for a query on a table that the broker does not serve.
inline constexpr int32_t kWrongBrokerCode = 410;
// And for one that a broker refuses as it shuts down.
inline constexpr int32_t kDrainingBrokerCode = 210;

inline bool isBrokerOf(const NodeRecord& broker, std::string_view tenant) {
  return broker.hasTag(std::string(tenant).append(kBrokerTagSuffix));
}

}  // namespace gamay

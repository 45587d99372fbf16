// A version of a dimension table: its definition, and the files of the segments that queries read.
// Files never change, so a version is the same rows on every node that loads it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "cluster/cluster_state.h"
#include "expr/lookup/lookup_table.h"

namespace gamay {

class ClusterMember;

// A checksum of the transforms, by which a column that a segment lacks is computed as it is read.
uint64_t derivationsOf(const TableDefinition& table);

// Differs between any two versions, but for a chance of one in 2^64.
int64_t dimensionVersionOf(const TableState& table);

// Reads each file from a server that has it, which is `member` itself if possible. `reserve` is
// told of the bytes that the work holds whenever they change, and may throw. Throws a kUnavailable
// Failure if no server gives some file.
std::unique_ptr<LookupTable> loadDimensionVersion(const TableState& table,
                                                  const ClusterMember& member,
                                                  const std::function<void(size_t)>& reserve);

}  // namespace gamay

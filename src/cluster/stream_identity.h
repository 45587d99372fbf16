// Tells a topic from a later one of the same name, whose offsets mean something else.
//
// A stream's id is the ids of the table's topics, in order, between commas. An empty one is
// unknown, and so differs from none. A segment records that of its own topic alone, as in
// ",,third".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/cluster_state.h"

namespace gamay {

inline constexpr std::string_view kTopicChangedText =
    "topic changed: it was deleted and made again, so the table's offsets do not apply to it; "
    "resumeConsumption keeps the table's rows and reads the new topic";

bool isSameStream(std::string_view id, std::string_view other_id);

std::string_view topicIdIn(std::string_view stream_id, size_t topic_index);
std::string withTopicId(std::string_view stream_id, size_t topic_index, std::string_view topic_id);
// What a segment of `partition` records of `stream_id`.
std::string streamIdOfPartition(std::string_view stream_id, int32_t partition);

// The id of the stream that the table reads now. Unknown for a topic with no partitions yet.
std::string streamIdOf(const TableState& table);

// nullptr if it has been deleted, or is yet to come. Takes no pass over the table.
const SegmentState* findInSequence(const TableState& table, int32_t partition, uint32_t sequence);
// What the name of that segment starts with.
std::string sequenceNamePrefix(const TableDefinition& table, int32_t partition, uint32_t sequence);
// Takes no pass over the other partitions.
SegmentChain partitionChain(const TableState& table, int32_t partition);

// The live servers that can speak for the table's stream: those that consume it, if any do. The
// first of them looks for new partitions.
std::vector<InstanceId> streamServers(const ClusterState& state, const TableState& table);

}  // namespace gamay

#include "cluster/stream_identity.h"

#include <algorithm>

namespace gamay {
namespace {

std::string_view takeTopicId(std::string_view& stream_id) {
  const std::string_view topic_id = stream_id.substr(0, stream_id.find(','));
  stream_id.remove_prefix(std::min(topic_id.size() + 1, stream_id.size()));
  return topic_id;
}

}  // namespace

bool isSameStream(std::string_view id, std::string_view other_id) {
  while (!id.empty() && !other_id.empty()) {
    const std::string_view topic = takeTopicId(id);
    const std::string_view other_topic = takeTopicId(other_id);
    if (!topic.empty() && !other_topic.empty() && topic != other_topic) return false;
  }
  return true;
}

std::string_view topicIdIn(std::string_view stream_id, size_t topic_index) {
  for (size_t i = 0; i < topic_index; ++i) takeTopicId(stream_id);
  return takeTopicId(stream_id);
}

std::string withTopicId(std::string_view stream_id, size_t topic_index, std::string_view topic_id) {
  std::string result;
  for (size_t i = 0; i <= topic_index || !stream_id.empty(); ++i) {
    const std::string_view present = takeTopicId(stream_id);
    if (i > 0) result += ',';
    result += i == topic_index ? topic_id : present;
  }
  return result;
}

std::string streamIdOfPartition(std::string_view stream_id, int32_t partition) {
  const size_t topic = topicIndexOf(partition);
  return withTopicId("", topic, topicIdIn(stream_id, topic));
}

// Every topic has the first partition. A later one may be left from an earlier, larger topic.
std::string streamIdOf(const TableState& table) {
  std::string id;
  std::optional<size_t> last_topic;
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    const size_t topic = topicIndexOf(partition);
    if (std::exchange(last_topic, topic) == topic) continue;
    id = withTopicId(id, topic, topicIdIn(chain.back()->record.stream->stream_id, topic));
  }
  return id;
}

std::string sequenceNamePrefix(const TableDefinition& table, int32_t partition, uint32_t sequence) {
  return fmt::format("{}__{}__{}__", table.config.name, partition, sequence);
}

const SegmentState* findInSequence(const TableState& table, int32_t partition, uint32_t sequence) {
  const std::string prefix = sequenceNamePrefix(*table.definition, partition, sequence);
  for (auto entry = table.segments.lowerBound(prefix);
       entry != table.segments.end() && entry->first.starts_with(prefix); ++entry) {
    // An uploaded segment may have any name.
    if (entry->second->record.stream) return entry->second.get();
  }
  return nullptr;
}

SegmentChain partitionChain(const TableState& table, int32_t partition) {
  const std::string prefix = fmt::format("{}__{}__", table.definition->config.name, partition);
  SegmentChain chain;
  for (auto entry = table.segments.lowerBound(prefix);
       entry != table.segments.end() && entry->first.starts_with(prefix); ++entry) {
    if (entry->second->record.stream) chain.push_back(entry->second.get());
  }
  std::ranges::sort(chain, {},
                    [](const SegmentState* segment) { return segment->record.stream->sequence; });
  return chain;
}

std::vector<InstanceId> streamServers(const ClusterState& state, const TableState& table) {
  std::vector<InstanceId> servers;
  const auto add = [&](const InstanceId& server) {
    if (state.instances.contains(server) && std::ranges::find(servers, server) == servers.end()) {
      servers.push_back(server);
    }
  };
  for (const auto& [name, segment] : table.unsealed) {
    std::ranges::for_each(segment->record.servers, add);
  }
  if (servers.empty()) add(table.definition->stream_server);
  return servers.empty() ? state.instancesOf(Role::kServer) : servers;
}

}  // namespace gamay

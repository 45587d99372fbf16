#include "server/table_topic.h"

#include "cluster/stream_identity.h"

namespace gamay {

Result<Stream*> TableTopic::opened() {
  const std::scoped_lock lock(mutex_);
  if (!stream_) {
    GAMAY_ASSIGN_OR_RETURN(stream_, open_());
  }
  return stream_.get();
}

Result<TopicInfo> TableTopic::describe() {
  GAMAY_ASSIGN_OR_RETURN(Stream* const stream, opened());
  GAMAY_ASSIGN_OR_RETURN(const TopicInfo topic, stream->describe());
  if (topic.partition_count > kPartitionsPerTopicMax) {
    return makeError(ErrorCode::kUnsupported, "a topic may have at most {} partitions",
                     kPartitionsPerTopicMax);
  }
  return TopicInfo{withTopicId("", index_, topic.id), topic.partition_count};
}

Result<OffsetRange> TableTopic::offsets(int32_t partition) {
  GAMAY_ASSIGN_OR_RETURN(Stream* const stream, opened());
  return stream->offsets(partitionInTopic(partition));
}

Result<StreamOffset> TableTopic::offsetAt(int32_t partition, WallTime time) {
  GAMAY_ASSIGN_OR_RETURN(Stream* const stream, opened());
  return stream->offsetAt(partitionInTopic(partition), time);
}

Result<std::unique_ptr<PartitionReader>> TableTopic::read(int32_t partition, StreamOffset from) {
  GAMAY_ASSIGN_OR_RETURN(Stream* const stream, opened());
  return stream->read(partitionInTopic(partition), from);
}

}  // namespace gamay

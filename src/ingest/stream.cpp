#include "ingest/stream.h"

#include "ingest/kafka/kafka_stream.h"
#include "ingest/local_log.h"

namespace gamay {

Result<std::unique_ptr<Stream>> openStream(StreamType type, const TopicConfig& topic,
                                           LocalLog* local_log, std::string_view local_topic) {
  if (type == StreamType::kKafka) return openKafkaStream(topic);
  if (local_log == nullptr) {
    return Status(ErrorCode::kUnsupported,
                  "the local stream exists only in `gamay standalone`; set streamType to kafka");
  }
  return local_log->stream(local_topic);
}

Result<StreamOffset> startOffset(Stream& stream, int32_t partition, const StreamStart& start,
                                 WallTime now) {
  using Kind = StreamStart::Kind;
  if (start.kind == Kind::kPeriodAgo) return stream.offsetAt(partition, now - start.time);
  if (start.kind == Kind::kTimestamp) return stream.offsetAt(partition, WallTime(start.time));
  GAMAY_ASSIGN_OR_RETURN(const OffsetRange range, stream.offsets(partition));
  return start.kind == Kind::kSmallest ? range.earliest : range.latest;
}

}  // namespace gamay

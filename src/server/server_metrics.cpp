#include "server/server_metrics.h"

#include <future>

#include "cluster/cluster_view.h"

namespace gamay {
namespace {

void writeConsumer(const std::string& table, const ConsumerStatus& consumer, MetricsWriter& out) {
  const MetricLabels labels = {{"table", table}, {"partition", std::to_string(consumer.partition)}};
  out.add("gamay_consumer_offset", "The next offset to be read.", format_as(consumer.offset),
          labels);
  if (const std::optional<int64_t> lag = consumer.lag()) {
    out.add("gamay_consumer_lag", "Offsets that the stream has and the consumer has not read.",
            *lag, labels);
  }
  out.add("gamay_consumer_stalled", "1 while the consumer reads nothing, as when it is paused.",
          consumer.stall_reason.empty() ? 0 : 1, labels);
  out.add("gamay_rejected_messages_total", "Messages that gave no row because they were bad.",
          consumer.rejections.count, labels);
  out.add("gamay_lost_offsets_total", "Offsets that the stream deleted before they were read.",
          consumer.rejections.lost_offset_count, labels);
}

}  // namespace

void writeServerMetrics(ServerService& server, const ClusterMember& member, MetricsWriter& out) {
  const std::shared_ptr<const ClusterState> state = member.view().state();
  // All at once, or a stream that is down would be waited for table by table.
  std::map<std::string, std::future<Result<StreamStatus>>> streams;
  for (const auto& [name, table] : state->tables) {
    const auto assigned = table->assigned_counts.find(member.id());
    if (assigned == table->assigned_counts.end()) continue;
    out.add("gamay_server_segments", "Segments that are assigned to this server.", assigned->second,
            {{"table", name}});
    if (!table->definition->config.stream) continue;
    streams[name] = std::async(std::launch::async, &ServerService::describeStream, &server,
                               table->definition->id);
  }
  for (auto& [name, future] : streams) {
    const Result<StreamStatus> status = future.get();
    if (!status.ok()) continue;
    for (const ConsumerStatus& consumer : status->consumers) writeConsumer(name, consumer, out);
  }
  if (const Result<DiskSpace> disk = server.describeDisk(); disk.ok()) {
    out.add("gamay_disk_size_bytes", "Of the disk that holds the segments.", disk->total_bytes);
    out.add("gamay_disk_free_bytes", "Of the disk that holds the segments.", disk->free_bytes);
  }
}

}  // namespace gamay

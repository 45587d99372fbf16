// The real-time side of one table on one server: it finds the stream's partitions, and keeps a
// consumer on each that is assigned here, for as long as it is.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cluster/background_loop.h"
#include "server/partition_consumer.h"

namespace gamay {

// Safe to call from any thread, except where it says otherwise.
class TableStream {
 public:
  // `on_change` asks for reconcile() to be called again.
  TableStream(ServerContext& context, ServedTable& served, std::function<void()> on_change)
      : context_(context), served_(served), on_change_(std::move(on_change)) {}

  // These three are for the reconciling thread. None takes a pass over the table's segments.
  void reconcile(const std::shared_ptr<const TableState>& state);
  // What to publish of a segment in TableState::unsealed that is assigned here. It can change with
  // each `on_change`, and with each reconcile().
  std::optional<ReplicaRecord> replicaOf(const SegmentRecord& record) const;
  // Lets go of the rows and messages that are no longer needed. To be called after loading files.
  Status releaseSealedRanges(const TableState& table);

  // Whether the first attempt to find the partitions has ended, for better or worse.
  bool awaitFirstSearch(std::chrono::steady_clock::time_point deadline);

  // nullptr if that partition is not being consumed here.
  std::shared_ptr<PartitionConsumer> consumerOf(int32_t partition) const;
  std::vector<std::shared_ptr<PartitionConsumer>> consumers() const;

  // kUnavailable unless each of these partitions has been read as far as `extent` says.
  Status checkReached(std::span<const PartitionTail> tails, const StreamExtent& extent) const;

  // Asks the stream for its latest offsets, so it may block for a few seconds.
  StreamStatus status() const;

  void requestStop();
  // Also waits. For the reconciling thread.
  void stop();

 private:
  // How the search for one topic's partitions stands.
  struct TopicSearch {
    WallTime added_at;  // When the table got this topic, or else when it was created.
    Status failure;
    int passes_left_to_others = 0;
  };

  std::shared_ptr<const StreamSource> sourceFor(const TableState& table);
  void dismissConsumers(TableId table, const std::map<int32_t, SegmentChain>& assigned);
  void searchPartitions();
  Status openNewPartitions(const StreamSource& source, size_t topic_index, TopicSearch& search);
  void noteTopicId(size_t topic_index, std::string_view topic_id);
  Status askToOpen(const OpenPartitionsRequest& request);

  ServerContext& context_;
  ServedTable& served_;
  const std::function<void()> on_change_;

  // For the reconciling thread.
  StreamOffset trimmed_to_{};
  // They are stopping. One may be in a call that takes seconds, which must hold up nothing else.
  std::map<int32_t, std::shared_ptr<PartitionConsumer>> dismissed_;

  mutable std::mutex mutex_;
  std::shared_ptr<const StreamSource> source_;
  std::string stream_id_;
  std::vector<TopicSearch> searches_;  // For each of source_'s topics.
  std::set<int32_t> opened_here_;      // Partitions that had no segment until this object asked.
  std::map<int32_t, std::shared_ptr<PartitionConsumer>> consumers_;

  BackgroundLoop search_;
};

}  // namespace gamay

// Reads one partition of a stream into consuming segments, on a thread of its own.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "cluster/cluster_state.h"
#include "ingest/message_decoder.h"
#include "ingest/row_merger.h"
#include "ingest/stream.h"
#include "server/consumer_progress.h"
#include "server/partition_feed.h"
#include "server/row_offsets.h"
#include "server/served_table.h"
#include "server/server_context.h"

namespace gamay {

class KeyedPartition;

// A table's stream, as one version of its config and schema describes it.
struct StreamSource {
  std::shared_ptr<const TableDefinition> table;
  std::vector<std::shared_ptr<Stream>> topics;  // Each is a TableTopic.
};

// What a consumer is told by the rest of the server.
struct ConsumerOrders {
  std::shared_ptr<const StreamSource> source;
  std::string stream_id;  // As the stream last gave it. Empty if unknown.
  size_t partitions_on_server = 1;
  // The sequence and version of the partition's newest record. A change only wakes the consumer,
  // which reads the records themselves from the member's view.
  std::pair<uint32_t, NodeVersion> newest;

  friend bool operator==(const ConsumerOrders&, const ConsumerOrders&) = default;
};

// Safe to call from any thread. It never gives up: what fails is shown in progress(), and retried.
//
// It starts at the partition's first segment that is not durable. If that has ended already, it
// reads the same range again, so a crash at any point of a commit loses and doubles nothing. It
// serves the partition only once it has every row that queries may have seen before it started.
//
// It proposes where its segment should end, but ends it only where the record says (nextMove()).
// So it is all the same whether this replica or another was first.
//
// In an upsert or dedup table its rows pass through a KeyedPartition, so it neither reads nor
// serves before the partition's durable segments are loaded.
class PartitionConsumer {
 public:
  // `on_change` is called when the ranges in `served`, its replicas or hasStopped() have changed.
  // `is_new` says that no query has seen a row of the partition.
  PartitionConsumer(ServerContext& context, ServedTable& served, const SegmentRecord& first,
                    bool is_new, ConsumerOrders orders, std::function<void()> on_change);
  PartitionConsumer(const PartitionConsumer&) = delete;
  PartitionConsumer& operator=(const PartitionConsumer&) = delete;
  ~PartitionConsumer() { stop(); }

  void setOrders(ConsumerOrders orders);
  const ConsumerProgress& progress() const { return progress_; }
  // Asks it to end its present segment, to free memory.
  void endEarly();
  // Tells it that the server has loaded or unloaded files.
  void noteFiles();

  void requestStop();
  bool hasStopped() const;
  // Also waits. For the owner's thread.
  void stop();

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;

  void run();
  Status stepOrRecover();
  Status step();
  Status takeOrders();
  bool isSourceCurrent() const;

  // Segments.
  void beginSegment(const SegmentRecord& record);
  void rebuildFrom(const SegmentRecord& record);
  Status skipAhead();
  bool isFull() const;
  bool shouldEnd(const SegmentState& segment);
  bool leavesEndToPeer(const SegmentState& segment) const;
  Status proposeEnd(StreamOffset end, const Rejections& rejections);
  Status finishSegment(const SegmentState& segment);
  Status heldReason() const;

  // Keys. These return whether it can go on with its segment in this step.
  Result<bool> prepareKeys();
  Result<bool> followFiles();

  // Reading.
  Status readOn(const SegmentState& segment);
  Status resumeDecoder(const SegmentState& segment);
  Status prepareFeed();
  void forgetStream();
  Status reserveMemory();
  Status consumeBatch(const SegmentState& segment);
  // Returns how many of the messages it took.
  Result<size_t> append(std::span<const StreamMessage> messages);
  // These two return how many of the rows fit in one batch. Unless that is all, they take none.
  Result<size_t> appendAll(const DecodedMessages& decoded);
  Result<size_t> appendByKey(const DecodedMessages& decoded);
  void store(const BatchView& rows);
  Status giveUpOffsets(const SegmentState& segment, StreamOffset end);
  void moveTo(StreamOffset position);

  // Telling others.
  void noteReplay(const Status& outcome);
  void serveIfComplete();
  void report(const Status& outcome);

  void interrupt();  // Needs the mutex.

  const TableDefinition& table() const { return *source_->table; }
  bool isEmpty() const { return position_ == range_.start_offset; }
  bool isPaused() const { return orders_.source->table->pause.is_paused; }
  bool hasCaughtUp() const { return backlog_end_ && position_ >= *backlog_end_; }
  bool isRecovering() const { return has_failed_ || (recovery_end_ && position_ < *recovery_end_); }
  uint64_t rowsMax() const;
  uint64_t heldRowCount() const;
  uint64_t rowsLacking() const;

  ServerContext& context_;
  ServedTable& served_;
  const std::function<void()> on_change_;
  const std::shared_ptr<KeyedPartition> keys_;  // nullptr without upsert or dedup.
  ConsumerProgress progress_;

  // The consumer's thread alone uses these.
  ConsumerOrders orders_;
  std::shared_ptr<const TableState> state_;     // Its definition is that of orders_.source.
  bool is_short_of_memory_ = false;             // It was asked to end this segment early.
  std::shared_ptr<const StreamSource> source_;  // The one that the current segment is made from.
  PartitionFeed feed_;                          // Other threads may wake it.
  std::unique_ptr<MessageDecoder> decoder_;
  std::string segment_name_;
  StreamRange range_;  // As it was when the segment was begun.
  std::optional<StreamOffset> agreed_end_;
  std::shared_ptr<LiveSegment> segment_;
  RowOffsets row_offsets_;             // Of the rows as they were before any merging.
  std::unique_ptr<RowMerger> merger_;  // If the table aggregates.
  std::shared_ptr<const TableState> followed_state_;  // The last whose files `keys_` took.
  StreamOffset position_{};
  Rejections rejections_;
  StreamOffset gaps_end_{};  // It has given up no offset from here on.
  WallTime end_time_;
  bool is_served_ = false;
  bool is_ending_ = false;   // An end is being proposed, so nothing more is read.
  bool is_damaged_ = false;  // An exception may have left the segment with half a batch.
  std::optional<StreamOffset> backlog_end_;  // Where the stream ended when it was first reached.
  // Rows that queries saw before this consumer started may be yet to come.
  bool is_replaying_;
  uint64_t replayed_row_count_ = 0;           // From the segment that was consuming then, onwards.
  bool has_failed_ = false;                   // Since it last asked where the stream ends.
  std::optional<StreamOffset> recovery_end_;  // The answer, after a failure.
  std::optional<SteadyTime> memory_expected_by_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  ConsumerOrders latest_orders_;
  std::string segment_to_end_early_;
  bool is_interrupted_ = false;
  bool stopping_ = false;
  bool has_stopped_ = false;
  std::thread thread_;
};

}  // namespace gamay

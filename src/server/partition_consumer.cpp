#include "server/partition_consumer.h"

#include "cluster/cluster_view.h"
#include "cluster/stream_identity.h"
#include "common/log.h"
#include "common/thread_priority.h"
#include "ingest/row_writer.h"
#include "segment/table_spec.h"
#include "server/backoff.h"
#include "server/key_folders.h"
#include "server/replica_steps.h"
#include "server/sealer.h"
#include "table/ingestion_config.h"
#include "table/upsert_config.h"
#include "upsert/keyed_partition.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kFirstRetryDelay(5);
constexpr std::chrono::seconds kRetryDelayMax(1);
// Sealed rows stay in memory until the swap, and until the queries that read them have ended.
constexpr std::chrono::seconds kMemoryWaitMax(3);
// Reserved beyond a segment's size before each batch. One that needs more is charged afterwards.
constexpr size_t kBatchHeadroomBytes = size_t{256} << 10;
// For one column of a batch. A single message cannot be split, and may take a part of the budget.
constexpr size_t kMergedBytesMax = size_t{4} << 20;
constexpr size_t kBudgetPerMergedMessage = 8;

// Whether the partition has gone on to another topic since `range`.
bool isOfFormerTopic(const TableState& table, const StreamRange& range) {
  const SegmentState* later = findInSequence(table, range.partition, range.sequence + 1);
  return later != nullptr && (!isSameStream(range.stream_id, later->record.stream->stream_id) ||
                              isOfFormerTopic(table, *later->record.stream));
}

}  // namespace

PartitionConsumer::PartitionConsumer(ServerContext& context, ServedTable& served,
                                     const SegmentRecord& first, bool is_new, ConsumerOrders orders,
                                     std::function<void()> on_change)
    : context_(context),
      served_(served),
      on_change_(std::move(on_change)),
      keys_(orders.source->table->config.upsert
                ? context.keys.open(orders.source->table->id, first.stream->partition)
                : nullptr),
      progress_(served, orders.source->table),
      orders_(orders),
      is_replaying_(!is_new),
      latest_orders_(std::move(orders)) {
  beginSegment(first);
  if (replacesRows(table().config)) served_.setVersions(range_.partition, keys_);
  if (keys_ && range_.sequence == 0)
    std::ignore = keys_->follow({});  // It has no file to wait for.
  serveIfComplete();
  report({});
  thread_ = std::thread([this] { run(); });
}

// The consumer's thread.

void PartitionConsumer::run() {
  nameThisThread("consumer");
  Backoff backoff(kFirstRetryDelay, kRetryDelayMax);
  while (true) {
    const Status outcome = stepOrRecover();
    has_failed_ = !range_.is_held && (has_failed_ || isFailure(outcome));
    noteReplay(outcome);
    serveIfComplete();
    report(outcome);

    std::unique_lock lock(mutex_);
    if (outcome.ok()) {
      backoff.reset();
    } else {
      backoff.noteFailure();
      // The steps that lead up to an exception succeed, so a back-off would never grow.
      const SteadyTime next_try =
          is_damaged_ ? std::chrono::steady_clock::now() + kRetryDelayMax : backoff.nextTry();
      changed_.wait_until(lock, next_try, [&] { return is_interrupted_ || stopping_; });
    }
    is_interrupted_ = false;
    has_stopped_ = stopping_;
    if (has_stopped_) break;
  }
  if (keys_) keys_->abandon();
  on_change_();
}

Status PartitionConsumer::stepOrRecover() {
  try {
    return step();
  } catch (const std::exception& error) {
    served_.removeLive(range_.partition, range_.sequence, UINT32_MAX);
    is_served_ = false;
    is_damaged_ = true;
    if (keys_) keys_->abandon();
    return makeError(ErrorCode::kInternal, "the consumer failed, and reads its segment again: {}",
                     error.what());
  }
}

Status PartitionConsumer::step() {
  GAMAY_RETURN_IF_ERROR(takeOrders());
  const ReplicaMove move = nextMove(*state_, range_, position_);
  if (move == ReplicaMove::kSkipAhead) return skipAhead();
  const SegmentState& segment = *findInSequence(*state_, range_.partition, range_.sequence);
  if (is_damaged_) {
    rebuildFrom(segment.record);
    return {};
  }
  if (move == ReplicaMove::kBeginAgain) {
    forgetStream();
    beginSegment(segment.record);
    return range_.is_held ? heldReason() : Status();
  }
  if (move == ReplicaMove::kFinish) return finishSegment(segment);
  if (move == ReplicaMove::kReadToEnd) agreed_end_ = segment.record.stream->end_offset;
  if (keys_) {
    GAMAY_ASSIGN_OR_RETURN(const bool can_go_on, prepareKeys());
    if (!can_go_on) return {};
  }

  if (orders_.source != source_ && isEmpty() && !is_ending_) {
    beginSegment(segment.record);
    end_time_ = context_.clock.now() + table().config.stream->flush.age;
  }
  if (range_.is_held) return heldReason();
  if (orders_.source != source_ && !agreed_end_ && !isPaused() && leavesEndToPeer(segment)) {
    rebuildFrom(segment.record);  // It may neither end the segment, nor read on by the old schema.
    return {};
  }
  is_ending_ = !agreed_end_ && (is_ending_ || shouldEnd(segment));
  if (!is_ending_) return readOn(segment);
  if (!isEmpty()) GAMAY_RETURN_IF_ERROR(context_.sealer.awaitRoom(table().id, range_.partition));
  return proposeEnd(position_, rejections_);
}

Status PartitionConsumer::takeOrders() {
  {
    const std::scoped_lock lock(mutex_);
    orders_ = latest_orders_;
    is_short_of_memory_ = segment_to_end_early_ == segment_name_;
  }
  const std::shared_ptr<const ClusterState> cluster = context_.member.view().state();
  const auto found = cluster->tables.find(table().name);
  if (found == cluster->tables.end() || found->second->definition != orders_.source->table) {
    return {ErrorCode::kResourceLimit, "taking up a change to the table"};
  }
  state_ = found->second;
  return {};
}

bool PartitionConsumer::isSourceCurrent() const {
  const std::shared_ptr<const ClusterState> cluster = context_.member.view().state();
  const TableState* latest = cluster->findTable(table().name);
  return latest != nullptr && latest->definition == orders_.source->table;
}

// Segments.

void PartitionConsumer::beginSegment(const SegmentRecord& record) {
  if (source_ != orders_.source) {
    const TableDefinition& changed = *orders_.source->table;
    const bool is_local = changed.config.stream->type == StreamType::kLocal;
    decoder_ = std::make_unique<MessageDecoder>(
        changed.schema, changed.config, context_.clock,
        is_local ? MessageDecoder::Input::kJudged : MessageDecoder::Input::kUnjudged,
        record.stream->partition);
    source_ = orders_.source;
  }
  segment_name_ = record.name;
  if (record.stream->stream_id != range_.stream_id) forgetStream();
  range_ = *record.stream;
  if (range_.is_held) {
    feed_.close();
    is_replaying_ = false;
    recovery_end_.reset();
  }
  agreed_end_.reset();
  if (record.phase != SegmentPhase::kConsuming) agreed_end_ = range_.end_offset;
  segment_ = std::make_shared<LiveSegment>(segmentSpecFor(table().schema, table().config),
                                           context_.memory, segment_name_);
  if (keys_) {
    keys_->begin(range_.sequence, {segment_, &segment_->rows}, segment_->name,
                 resolveUpsert(*table().config.upsert, table().schema));
  }
  row_offsets_ = {};
  merger_.reset();
  if (aggregatesAtIngestion(table().config)) {
    merger_ = std::make_unique<RowMerger>(table().schema, table().config);
    segment_->standing.emplace();
  }
  moveTo(range_.start_offset);
  rejections_ = range_.earlier_rejections;
  gaps_end_ = range_.start_offset;
  end_time_ =
      WallTime(std::chrono::milliseconds(record.created_ms)) + table().config.stream->flush.age;
  is_served_ = false;
  is_ending_ = false;
}

// Drops the current segment's rows, and serves none until it has caught up again.
void PartitionConsumer::rebuildFrom(const SegmentRecord& record) {
  served_.removeLive(range_.partition, range_.sequence, UINT32_MAX);
  forgetStream();
  is_replaying_ = true;
  replayed_row_count_ = 0;
  beginSegment(record);
  is_damaged_ = false;
}

Status PartitionConsumer::skipAhead() {
  const auto partitions = state_->unsealedPartitions();
  const auto chain = partitions.find(range_.partition);
  if (chain == partitions.end()) return {ErrorCode::kNotFound, "the partition has no segment"};
  rebuildFrom(chain->second.front()->record);
  return {};
}

bool PartitionConsumer::isFull() const {
  return rowsLacking() == 0 ||
         segment_->rows.memoryBytes() >= table().config.stream->flush.size_bytes;
}

bool PartitionConsumer::shouldEnd(const SegmentState& segment) {
  const FlushThresholds& flush = table().config.stream->flush;
  if (!isEmpty() && (isFull() || is_short_of_memory_)) return true;
  if (leavesEndToPeer(segment)) return false;
  if (isPaused() && !is_replaying_) return true;
  const bool is_old = hasCaughtUp() && context_.clock.now() >= end_time_;
  if (isEmpty()) {
    if (is_old) end_time_ = context_.clock.now() + flush.age;
    return false;
  }
  const StreamRange& range = *segment.record.stream;
  return is_old || (range.end_requested && position_ >= range.end_offset) ||
         orders_.source != source_;
}

// An end from behind would take rows that queries have seen out of the peer's segment.
bool PartitionConsumer::leavesEndToPeer(const SegmentState& segment) const {
  const InstanceId& server = context_.member.id();
  if (is_replaying_) return hasServingPeer(segment, server);
  return isRecovering() && hasHealthyPeer(segment, server);
}

// What came of it is in the record, which the next step reads.
Status PartitionConsumer::proposeEnd(StreamOffset end, const Rejections& rejections) {
  GAMAY_ASSIGN_OR_RETURN(ControllerService* const controller, context_.member.leader());
  const EndSegmentRequest request{
      .table = table().id,
      .segment = segment_name_,
      .end_offset = end,
      .rejections = rejections,
      .release_count = range_.release_count,
      .is_pausing = is_ending_ && (isEmpty() || (isPaused() && !is_replaying_)),
      .server = context_.member.id()};
  GAMAY_RETURN_IF_ERROR(controller->endSegment(request).status());
  GAMAY_RETURN_IF_ERROR(context_.member.view().sync().status());
  is_ending_ = false;
  return {};
}

Status PartitionConsumer::finishSegment(const SegmentState& segment) {
  const StreamOffset end = segment.record.stream->end_offset;
  const SegmentRecord& next =
      findInSequence(*state_, range_.partition, range_.sequence + 1)->record;
  if (merger_ && row_offsets_.rowsBefore(end) < row_offsets_.rowsBefore(position_)) {
    rebuildFrom(segment.record);  // Its surplus cannot be taken out of the sums.
    return {};
  }
  if (rejections_.lost_offset_count > next.stream->earlier_rejections.lost_offset_count) {
    // It may lack rows that the replica which ended it had. No file may lack them unreported.
    if (segment.record.file) return skipAhead();
    if (gaps_end_ > end) {
      rebuildFrom(segment.record);
      return {};
    }
    // Its other counts include those of any surplus, which is read again.
    Rejections reported = position_ == end ? rejections_ : next.stream->earlier_rejections;
    reported.lost_offset_count = rejections_.lost_offset_count;
    return proposeEnd(end, reported);
  }

  segment_->rejected.dropFrom(end);
  const StreamRange ended_range = range_;
  EndedSegment ended{source_->table, range_.partition, segment_name_, segment_,
                     row_offsets_.rowsBefore(end)};
  if (keys_) ended.history = keys_->end(ended.row_count);
  context_.sealer.submit(ended);
  // The next segment is served before this one's end leads to it, so no query is refused.
  beginSegment(next);
  serveIfComplete();
  served_.putLive(ended_range, ended.row_count, ended.segment);
  return range_.is_held ? heldReason() : Status();
}

Status PartitionConsumer::heldReason() const {
  const PauseState& pause = orders_.source->table->pause;
  if (!pause.is_paused) {
    return {ErrorCode::kUnavailable, "paused until the topic has this partition"};
  }
  return makeError(ErrorCode::kUnavailable, "paused{}{}", pause.comment.empty() ? "" : ": ",
                   pause.comment);
}

// Keys.

Result<bool> PartitionConsumer::prepareKeys() {
  if (state_ != followed_state_ || !keys_->isWhole()) {
    GAMAY_ASSIGN_OR_RETURN(const bool can_go_on, followFiles());
    if (!can_go_on) return false;
  }
  Result<bool> is_ready = keys_->prepare();
  if (is_ready.status().code() == ErrorCode::kResourceLimit) context_.free_memory();
  return is_ready;
}

Result<bool> PartitionConsumer::followFiles() {
  const int32_t partition = range_.partition;
  const Result<DurableFiles> durable = served_.durableFiles(partitionChain(*state_, partition));
  if (!durable.ok()) {
    if (keys_->isWhole()) return true;  // What it has stands in for the files until they come.
    return makeError(ErrorCode::kResourceLimit, "waiting for the earlier rows: {}",
                     durable.status().message());
  }
  GAMAY_ASSIGN_OR_RETURN(const bool follows, keys_->follow(*durable));
  if (follows) {
    followed_state_ = state_;
    context_.sealer.noteChange(table().id);
    return true;
  }
  const SegmentRecord& first = findInSequence(*state_, partition, durable->next_sequence)->record;
  logWarning("reading {} again, since the files before it differ from what was read", first.name);
  served_.removeLive(partition, durable->next_sequence, UINT32_MAX);
  keys_->abandon();
  rebuildFrom(first);
  return false;
}

// Reading.

Status PartitionConsumer::readOn(const SegmentState& segment) {
  if (agreed_end_ && isOfFormerTopic(*state_, range_)) return giveUpOffsets(segment, *agreed_end_);
  GAMAY_RETURN_IF_ERROR(range_.checkIsOf(orders_.stream_id));
  const bool was_caught_up = hasCaughtUp();
  if (!backlog_end_) GAMAY_RETURN_IF_ERROR(prepareFeed());
  if (!was_caught_up && hasCaughtUp()) return {};  // It can be served, with no wait for a poll.
  GAMAY_RETURN_IF_ERROR(reserveMemory());
  GAMAY_RETURN_IF_ERROR(resumeDecoder(segment));
  GAMAY_RETURN_IF_ERROR(prepareFeed());
  return consumeBatch(segment);
}

// A decoder that was stalled is asked before anything is fetched for it again.
Status PartitionConsumer::resumeDecoder(const SegmentState& segment) {
  Status status = decoder_->prepare({});
  // The config may have been corrected, and this segment cannot end early to take that up.
  if (!status.ok() && orders_.source != source_) rebuildFrom(segment.record);
  return status;
}

Status PartitionConsumer::prepareFeed() {
  // The latest source, since a stalled consumer may be waiting for a corrected address.
  const std::shared_ptr<Stream>& stream = orders_.source->topics.at(topicIndexOf(range_.partition));
  GAMAY_RETURN_IF_ERROR(feed_.seek(stream, range_, position_));
  if (backlog_end_ && !has_failed_) return {};
  GAMAY_ASSIGN_OR_RETURN(const OffsetRange offsets, stream->offsets(range_.partition));
  if (!backlog_end_) backlog_end_ = offsets.latest;
  if (std::exchange(has_failed_, false) && !is_replaying_) recovery_end_ = offsets.latest;
  return {};
}

void PartitionConsumer::forgetStream() {
  feed_.close();
  backlog_end_.reset();
  recovery_end_.reset();
}

Status PartitionConsumer::reserveMemory() {
  const auto now = std::chrono::steady_clock::now();
  const size_t bytes = segment_->rows.memoryBytes() + row_offsets_.memoryBytes() +
                       (merger_ ? merger_->memoryBytes() : 0);
  if (segment_->memory.resize(bytes + kBatchHeadroomBytes).ok() &&
      (!keys_ || keys_->reserveMemory().ok())) {
    memory_expected_by_.reset();
    return {};
  }
  if ((keys_ && keys_->isSaving()) || context_.free_memory() || !memory_expected_by_)
    memory_expected_by_ = now + kMemoryWaitMax;
  if (now < *memory_expected_by_) {
    return {ErrorCode::kResourceLimit, "paused until sealing frees memory"};
  }
  return {
      ErrorCode::kUnavailable,
      "paused, since the memory budget is used up and no segment can be sealed; raise --memory"};
}

uint64_t PartitionConsumer::rowsMax() const {
  return table().config.stream->flush.rowsPerSegment(orders_.partitions_on_server);
}

uint64_t PartitionConsumer::heldRowCount() const {
  return merger_ ? merger_->rowCount() : segment_->rows.rowCount();
}

uint64_t PartitionConsumer::rowsLacking() const {
  return agreed_end_ ? UINT64_MAX : rowsMax() - std::min(rowsMax(), heldRowCount());
}

Status PartitionConsumer::consumeBatch(const SegmentState& segment) {
  const uint64_t wanted =
      agreed_end_ ? format_as(*agreed_end_) - format_as(position_) : rowsLacking();
  GAMAY_ASSIGN_OR_RETURN(const Fetched fetched,
                         feed_.fetch(std::min<uint64_t>(wanted, kBatchRows), agreed_end_));
  // What arrives after a change of schema must be read by the new one.
  if (!isSourceCurrent()) return {};
  if (fetched.is_lost) return giveUpOffsets(segment, fetched.reached);
  GAMAY_RETURN_IF_ERROR(decoder_->prepare(fetched.messages));
  for (std::span<const StreamMessage> rest = fetched.messages; !rest.empty();) {
    GAMAY_ASSIGN_OR_RETURN(const size_t taken, append(rest));
    rest = rest.subspan(taken);
    if (rest.empty()) break;
    // Those that it does not come to are fetched again.
    moveTo(rest.front().offset);
    if (!agreed_end_ && isFull()) return {};
    GAMAY_RETURN_IF_ERROR(reserveMemory());
  }
  moveTo(fetched.reached);
  return {};
}

Result<size_t> PartitionConsumer::append(std::span<const StreamMessage> messages) {
  const BackgroundWork appending;
  const DecodedMessages& decoded = decoder_->decode(messages, rowsLacking());
  const uint64_t held_before = heldRowCount();
  const Result<size_t> fitting = keys_ ? appendByKey(decoded) : appendAll(decoded);
  if (!fitting.ok()) {
    is_ending_ = fitting.status().code() == ErrorCode::kUnsupported && !agreed_end_ && !isEmpty();
    return fitting.status();
  }
  if (*fitting < decoded.offsets.size()) {
    if (decoded.message_count == 1) {
      return makeError(ErrorCode::kUnavailable,
                       "the rows of offset {} are too large once merged; raise --memory",
                       messages.front().offset);
    }
    const auto excess =
        std::ranges::lower_bound(messages, decoded.offsets[*fitting], {}, &StreamMessage::offset);
    return append({messages.begin(), std::max(excess, messages.begin() + 1)});
  }
  if (is_replaying_ && !agreed_end_) replayed_row_count_ += heldRowCount() - held_before;
  segment_->last_append_ms = context_.clock.nowMillis();

  for (const RejectedMessage& bad : decoded.rejected) {
    rejections_.add(bad.offset, bad.cause);
    segment_->rejected.add(bad);
  }
  addCounts(rejections_.altered_values, decoded.counts);
  return decoded.message_count;
}

Result<size_t> PartitionConsumer::appendAll(const DecodedMessages& decoded) {
  if (!segment_->rows.hasRoomFor(decoded.rows)) {
    return Status(ErrorCode::kUnsupported,
                  "the segment has reached the largest size that it can have");
  }
  if (decoded.rows.rows.size > 0) store(decoded.rows);
  row_offsets_.add(decoded.offsets);
  return decoded.offsets.size();
}

void PartitionConsumer::store(const BatchView& rows) {
  if (!merger_ || !segment_->standing) return segment_->rows.append(rows);
  const MergedRows& merged = merger_->merge(rows);
  segment_->rows.append(merged.rows);
  segment_->standing->advance(segment_->rows.rowCount(), merged.retired);
}

Result<size_t> PartitionConsumer::appendByKey(const DecodedMessages& decoded) {
  if (decoded.offsets.empty()) return size_t{0};
  const size_t bytes_max = decoded.message_count > 1
                               ? kMergedBytesMax
                               : context_.memory.limitBytes() / kBudgetPerMergedMessage;
  GAMAY_ASSIGN_OR_RETURN(const AppendedRows kept, keys_->append(decoded.rows, bytes_max));
  if (kept.excess_position) return size_t{*kept.excess_position};
  std::vector<StreamOffset> offsets;
  offsets.reserve(kept.positions.size());
  for (const uint32_t position : kept.positions) offsets.push_back(decoded.offsets[position]);
  row_offsets_.add(offsets);
  rejections_.altered_values.rows_filtered += decoded.offsets.size() - offsets.size();
  rejections_.altered_values.unfit += kept.overflow_count;
  return decoded.offsets.size();
}

// The stream no longer has them. If a peer may, the segment is ended after them, the peer seals it,
// and this replica goes on from the file.
Status PartitionConsumer::giveUpOffsets(const SegmentState& segment, StreamOffset end) {
  const InstanceId& server = context_.member.id();
  if (mayPeerFillGap(*state_, segment, server, is_replaying_)) {
    // A stalled peer might not reach that end, and would then have to refuse queries.
    if (!agreed_end_ && hasHealthyPeer(segment, server)) {
      GAMAY_RETURN_IF_ERROR(proposeEnd(end, rejections_));
    }
    return makeError(ErrorCode::kUnavailable,
                     "offsets {} to {} are no longer in the stream; waiting for another replica to "
                     "seal them",
                     position_, format_as(end) - 1);
  }
  rejections_.addLoss(position_, end);
  gaps_end_ = end;
  logError("{}: {}", segment_name_, rejections_.latest.back().cause);
  moveTo(end);
  return {};
}

void PartitionConsumer::moveTo(StreamOffset position) {
  position_ = position;
  segment_->next_offset = position;
}

// Telling others.

void PartitionConsumer::noteReplay(const Status& outcome) {
  if (!is_replaying_ || agreed_end_) return;
  const StreamConfig& config = *table().config.stream;
  if (config.type == StreamType::kLocal) {
    // Its rows were acknowledged as queryable, so all are read before any is served.
    is_replaying_ = !hasCaughtUp();
    return;
  }
  // Queries saw one consuming segment at most, so a longer backlog need not keep them waiting.
  const bool has_read_a_segment = replayed_row_count_ >= config.flush.rows ||
                                  segment_->rows.memoryBytes() >= config.flush.size_bytes;
  // To pause a table whose stream cannot be read is to ask for its sealed rows alone.
  const SegmentState* segment = state_ ? state_->findSegment(segment_name_) : nullptr;
  const bool is_given_up =
      isPaused() && isFailure(outcome) && segment != nullptr && !leavesEndToPeer(*segment);
  is_replaying_ = !hasCaughtUp() && !has_read_a_segment && !is_given_up;
}

void PartitionConsumer::serveIfComplete() {
  if (is_served_ || is_replaying_ || is_damaged_ || (keys_ && !keys_->isWhole())) return;
  served_.putLive(range_, std::nullopt, segment_);
  is_served_ = true;
}

void PartitionConsumer::report(const Status& outcome) {
  const bool may_end = !agreed_end_ && !isEmpty() && !is_ending_;
  // The steps that end its segment for such a pause succeed, though it can read nothing.
  const bool has_lost_topic =
      isPaused() && orders_.source->table->pause.reason == PauseReason::kTopicChanged;
  const Status stall = outcome.ok() && has_lost_topic
                           ? Status(ErrorCode::kResourceLimit, std::string(kTopicChangedText))
                           : outcome;
  const bool has_changed =
      progress_.publish({.table = orders_.source->table,
                         .stall = stall,
                         .standing = {range_.sequence, is_served_, range_.is_held, isRecovering()},
                         .status = {.partition = range_.partition,
                                    .segment = segment_name_,
                                    .offset = position_,
                                    .last_consumed_ms = segment_->last_append_ms,
                                    .rejections = rejections_},
                         .stream_id = range_.stream_id,
                         .freeable_bytes = may_end ? segment_->memory.bytes() : 0});
  if (has_changed) on_change_();
}

// Other threads.

void PartitionConsumer::interrupt() {
  is_interrupted_ = true;
  feed_.wake();
  changed_.notify_all();
}

void PartitionConsumer::setOrders(ConsumerOrders orders) {
  const std::scoped_lock lock(mutex_);
  if (orders == latest_orders_) return;
  progress_.noteTable(orders.source->table);
  latest_orders_ = std::move(orders);
  interrupt();
}

void PartitionConsumer::endEarly() {
  const std::scoped_lock lock(mutex_);
  segment_to_end_early_ = progress_.status().segment;
  interrupt();
}

void PartitionConsumer::noteFiles() {
  if (!keys_) return;
  const std::scoped_lock lock(mutex_);
  interrupt();
}

void PartitionConsumer::requestStop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  progress_.close();
  interrupt();
}

bool PartitionConsumer::hasStopped() const {
  const std::scoped_lock lock(mutex_);
  return has_stopped_;
}

void PartitionConsumer::stop() {
  requestStop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace gamay

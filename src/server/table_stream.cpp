#include "server/table_stream.h"

#include "cluster/cluster_view.h"
#include "cluster/stream_identity.h"
#include "common/log.h"
#include "ingest/local_log.h"
#include "server/key_folders.h"
#include "server/sealer.h"
#include "server/table_topic.h"

namespace gamay {
namespace {

constexpr std::chrono::seconds kSearchPeriod(2);
// The first of a table's servers may be frozen, or cut off from the stream.
constexpr int kPassesLeftToOthersMax = 2;
// Later than this after a table got a topic, the topic's end is no longer where it was then.
constexpr std::chrono::seconds kPromptStartTime(10);

// Where the partitions that a table finds at first in a topic are read from.
StreamStart firstStart(const StreamStart& start, WallTime added_at, bool has_failed_before,
                       WallTime now) {
  const bool is_late = has_failed_before || now > added_at + kPromptStartTime;
  if (start.kind == StreamStart::Kind::kLargest && is_late) {
    return {StreamStart::Kind::kTimestamp, added_at.time_since_epoch()};
  }
  return start;
}

std::vector<InstanceId> serversOf(const ClusterState& state, TableId id) {
  const TableState* table = state.findTable(id);
  return table == nullptr ? std::vector<InstanceId>() : streamServers(state, *table);
}

Status addToExtent(Stream& stream, size_t topic_index, StreamExtent& extent) {
  GAMAY_ASSIGN_OR_RETURN(const TopicInfo topic, stream.describe());
  extent.stream_id = withTopicId(extent.stream_id, topic_index, topicIdIn(topic.id, topic_index));
  const int32_t first = firstPartitionOf(topic_index);
  for (int32_t partition = first; partition < first + topic.partition_count; ++partition) {
    GAMAY_ASSIGN_OR_RETURN(const OffsetRange offsets, stream.offsets(partition));
    extent.partitions.push_back({partition, offsets.earliest, offsets.latest});
  }
  return {};
}

}  // namespace

std::shared_ptr<const StreamSource> TableStream::sourceFor(const TableState& table) {
  // Only this thread writes source_, so it may read it freely.
  if (source_ && source_->table == table.definition) return source_;
  StreamSource source{table.definition};
  for (size_t i = 0; i < table.definition->config.stream->topics.size(); ++i) {
    source.topics.push_back(std::make_shared<TableTopic>(
        i, [definition = table.definition, i, log = context_.local_log] {
          const StreamConfig& config = *definition->config.stream;
          return openStream(config.type, config.topics[i], log, idText(definition->id));
        }));
  }
  const WallTime created(std::chrono::milliseconds(table.definition->created_ms));

  std::shared_ptr<const StreamSource> previous;
  const std::scoped_lock lock(mutex_);
  searches_.resize(source.topics.size(), {source_ ? context_.clock.now() : created});
  previous = std::exchange(source_, std::make_shared<const StreamSource>(std::move(source)));
  if (previous) {
    search_.wake();
  } else {
    search_.start(kSearchPeriod, [this] { searchPartitions(); });
  }
  return source_;
}

void TableStream::reconcile(const std::shared_ptr<const TableState>& state) {
  const TableState& table = *state;
  const std::shared_ptr<const StreamSource> source = sourceFor(table);
  auto partitions = table.unsealedPartitions();
  std::erase_if(partitions, [&](const auto& partition) {
    return !partition.second.back()->isAssignedTo(context_.member.id());
  });

  dismissConsumers(table.definition->id, partitions);

  for (const auto& [partition, chain] : partitions) {
    if (dismissed_.contains(partition)) continue;
    const std::scoped_lock lock(mutex_);
    ConsumerOrders orders{source,
                          stream_id_,
                          partitions.size(),
                          {chain.back()->record.stream->sequence, chain.back()->version}};
    if (const auto found = consumers_.find(partition); found != consumers_.end()) {
      found->second->setOrders(std::move(orders));
      continue;
    }
    consumers_[partition] = std::make_shared<PartitionConsumer>(
        context_, served_, chain.front()->record, opened_here_.contains(partition),
        std::move(orders), on_change_);
  }
  context_.sealer.noteChange(table.definition->id);

  const std::scoped_lock lock(mutex_);
  for (const auto& [name, segment] : table.unsealed) {
    opened_here_.erase(segment->record.stream->partition);
  }
}

void TableStream::dismissConsumers(TableId table, const std::map<int32_t, SegmentChain>& assigned) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(consumers_, [&](const auto& entry) {
      if (assigned.contains(entry.first)) return false;
      entry.second->requestStop();
      dismissed_.insert(entry);
      return true;
    });
  }
  std::erase_if(dismissed_, [&](const auto& entry) {
    const auto& [partition, consumer] = entry;
    if (!consumer->hasStopped()) return false;
    consumer->stop();
    context_.sealer.forget(table, partition);
    served_.removeLive(partition, 0, UINT32_MAX);
    served_.setVersions(partition, nullptr);
    context_.keys.remove(table, partition);
    return true;
  });
}

std::optional<ReplicaRecord> TableStream::replicaOf(const SegmentRecord& record) const {
  const std::shared_ptr<PartitionConsumer> consumer = consumerOf(record.stream->partition);
  if (!consumer) return std::nullopt;
  std::optional<ReplicaRecord> replica = consumer->progress().replicaOf(*record.stream);
  if (record.phase != SegmentPhase::kEnded || !replica ||
      replica->state != ReplicaState::kConsuming) {
    return replica;
  }
  // Saying so has another replica take over soon.
  const Status failure = context_.sealer.failureOf(source_->table->id, record.stream->partition);
  return failure.ok() ? replica : ReplicaRecord{ReplicaState::kStalled, "", failure.message()};
}

// Ended is not durable: a segment's rows and messages are kept until its file is loaded.
Status TableStream::releaseSealedRanges(const TableState& table) {
  for (const auto& consumer : consumers()) consumer->noteFiles();
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    const StreamRange& unsealed = *chain.front()->record.stream;
    StreamOffset needed_from = unsealed.start_offset;
    std::vector<uint32_t> sequences = served_.liveSequences(partition);
    if (unsealed.sequence > 0) sequences.push_back(unsealed.sequence - 1);
    for (const uint32_t sequence : sequences) {
      if (sequence >= unsealed.sequence) continue;
      const SegmentState* durable = findInSequence(table, partition, sequence);
      if (durable == nullptr || !durable->isAssignedTo(context_.member.id())) {
        served_.removeLive(partition, sequence, sequence + 1);
      } else if (!served_.holdsSealed(durable->record.name)) {
        needed_from = std::min(needed_from, durable->record.stream->start_offset);
      }
    }
    if (table.definition->config.stream->type == StreamType::kLocal && needed_from > trimmed_to_) {
      GAMAY_RETURN_IF_ERROR(context_.local_log->trim(idText(table.definition->id), needed_from));
      trimmed_to_ = needed_from;
    }
  }
  return {};
}

void TableStream::searchPartitions() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const StreamSource> source = source_;
  std::vector<TopicSearch> searches = searches_;
  lock.unlock();
  // Neither a consumer that is blocked nor a seal that fails says so itself.
  if (!consumers().empty()) on_change_();

  for (size_t i = 0; i < searches.size(); ++i) {
    TopicSearch& search = searches[i];
    Status outcome = openNewPartitions(*source, i, search);
    if (!outcome.ok() && search.failure.ok() && !context_.stopping) {
      logWarning("cannot find the partitions of {}: {}; trying again", source->table->name,
                 outcome.message());
    }
    search.failure = std::move(outcome);
    lock.lock();
    if (i < searches_.size()) searches_[i] = search;
    lock.unlock();
  }
}

Status TableStream::openNewPartitions(const StreamSource& source, size_t topic_index,
                                      TopicSearch& search) {
  Stream& stream = *source.topics[topic_index];
  const TableDefinition& definition = *source.table;
  const std::vector<InstanceId> servers = serversOf(*context_.member.view().state(), definition.id);
  if (std::ranges::count(servers, context_.member.id()) == 0 && consumers().empty()) {
    noteTopicId(topic_index, "");
    return {};
  }
  const bool is_first = !servers.empty() && servers.front() == context_.member.id();
  GAMAY_ASSIGN_OR_RETURN(const TopicInfo topic, stream.describe());
  noteTopicId(topic_index, topicIdIn(topic.id, topic_index));

  // Not synced, so that status() does without the metadata store. The controller checks anyway.
  const std::shared_ptr<const ClusterState> state = context_.member.view().state();
  const TableState* table = state->findTable(definition.id);
  if (table == nullptr) return {};
  const auto known = table->unsealedPartitions();
  OpenPartitionsRequest request{definition.id, topic.id};
  if (!isSameStream(streamIdOf(*table), topic.id)) {
    const PauseState& pause = table->definition->pause;
    if (pause.is_paused && pause.reason == PauseReason::kTopicChanged) return {};
    return askToOpen(request);  // The controller pauses the table.
  }

  std::vector<int32_t> unopened;
  const int32_t first = firstPartitionOf(topic_index);
  for (int32_t partition = first; partition < first + topic.partition_count; ++partition) {
    const auto chain = known.find(partition);
    if (chain == known.end() ||
        !isSameStream(chain->second.back()->record.stream->stream_id, topic.id)) {
      unopened.push_back(partition);
    }
  }
  if (unopened.empty()) {
    search.passes_left_to_others = 0;
    return {};
  }
  if (!is_first && search.passes_left_to_others < kPassesLeftToOthersMax) {
    ++search.passes_left_to_others;
    return {};
  }

  // All of a partition that was added later is newer than the table.
  const WallTime now = context_.clock.now();
  const StreamStart start =
      known.contains(first) ? StreamStart{StreamStart::Kind::kSmallest}
                            : firstStart(definition.config.stream->topics[topic_index].start,
                                         search.added_at, !search.failure.ok() || !is_first, now);
  for (const int32_t partition : unopened) {
    GAMAY_ASSIGN_OR_RETURN(const StreamOffset offset, startOffset(stream, partition, start, now));
    request.partitions.push_back({partition, offset});
  }
  return askToOpen(request);
}

void TableStream::noteTopicId(size_t topic_index, std::string_view topic_id) {
  const std::scoped_lock lock(mutex_);
  if (topicIdIn(stream_id_, topic_index) == topic_id) return;
  stream_id_ = withTopicId(stream_id_, topic_index, topic_id);
  on_change_();
}

Status TableStream::askToOpen(const OpenPartitionsRequest& request) {
  {
    const std::scoped_lock lock(mutex_);
    for (const PartitionStart& start : request.partitions) opened_here_.insert(start.partition);
  }
  GAMAY_ASSIGN_OR_RETURN(ControllerService* const controller, context_.member.leader());
  return controller->openPartitions(request);
}

bool TableStream::awaitFirstSearch(std::chrono::steady_clock::time_point deadline) {
  const auto has_failed = [](const TopicSearch& search) { return !search.failure.ok(); };
  if (const std::scoped_lock lock(mutex_); std::ranges::any_of(searches_, has_failed)) return true;
  return search_.awaitFirstPass(deadline);
}

std::shared_ptr<PartitionConsumer> TableStream::consumerOf(int32_t partition) const {
  const std::scoped_lock lock(mutex_);
  const auto found = consumers_.find(partition);
  return found == consumers_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<PartitionConsumer>> TableStream::consumers() const {
  const std::scoped_lock lock(mutex_);
  const auto all = std::views::values(consumers_);
  return {all.begin(), all.end()};
}

Status TableStream::checkReached(std::span<const PartitionTail> tails,
                                 const StreamExtent& extent) const {
  for (const PartitionTail& tail : tails) {
    const PartitionExtent* offsets = extent.find(tail.partition);
    if (offsets == nullptr) continue;
    const std::shared_ptr<PartitionConsumer> consumer = consumerOf(tail.partition);
    if (!consumer) {
      return makeError(ErrorCode::kUnavailable, "partition {} is not being read yet",
                       tail.partition);
    }
    GAMAY_RETURN_IF_ERROR(consumer->progress().checkVisible(extent.stream_id, offsets->latest));
  }
  return {};
}

StreamStatus TableStream::status() const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const StreamSource> source = source_;
  const std::vector<TopicSearch> searches = searches_;
  lock.unlock();
  if (!source) return {"the stream has not been opened yet"};

  StreamStatus status;
  StreamExtent extent;
  for (size_t i = 0; i < searches.size(); ++i) {
    // A topic that is known to be down would only keep the caller waiting.
    const Status outcome =
        searches[i].failure.ok() ? addToExtent(*source->topics[i], i, extent) : searches[i].failure;
    if (status.stall_reason.empty()) status.stall_reason = outcome.message();
  }
  if (status.stall_reason.empty()) status.extent = extent;
  for (const auto& consumer : consumers()) {
    ConsumerStatus& entry = status.consumers.emplace_back(consumer->progress().status());
    if (entry.stall_reason.empty()) {
      entry.stall_reason = context_.sealer.failureOf(source->table->id, entry.partition).message();
    }
    const PartitionExtent* offsets = extent.find(entry.partition);
    if (offsets != nullptr && consumer->progress().readsStream(extent.stream_id)) {
      entry.upstream_offset = offsets->latest;
    }
  }
  return status;
}

void TableStream::requestStop() {
  search_.requestStop();
  for (const auto& consumer : consumers()) consumer->requestStop();
}

void TableStream::stop() {
  requestStop();
  search_.stop();
  for (const auto& consumer : consumers()) consumer->stop();
  for (const auto& [partition, consumer] : dismissed_) consumer->stop();
}

}  // namespace gamay

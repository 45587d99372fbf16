#include "query/table_route.h"

#include <algorithm>
#include <ranges>

#include "table/upsert_config.h"

namespace gamay {
namespace {

// The broker does not know how many rows a tail has.
constexpr uint64_t kTailWork = 100'000;
// More unannounced segments than this are no commit under way, but a server that is loading.
constexpr size_t kDurableSegmentsInTailMax = 16;
constexpr size_t kUnusedLotsMax = 256;

const ReplicaRecord* findReplica(const SegmentState& segment, const InstanceId& server) {
  const auto found = segment.replicas.find(server);
  return found == segment.replicas.end() ? nullptr : &found->second;
}

bool hasState(const ReplicaRecord* replica, ReplicaState state) {
  return replica != nullptr && replica->state == state;
}

bool servesItsFile(const SegmentState& segment, const InstanceId& server) {
  const ReplicaRecord* replica = findReplica(segment, server);
  return hasState(replica, ReplicaState::kOnline) && segment.record.file &&
         replica->file == segment.record.file->name;
}

bool isFileServedAsAssigned(const SegmentState& segment) {
  return std::ranges::any_of(segment.record.servers, [&](const InstanceId& server) {
    return servesItsFile(segment, server);
  });
}

// Whether the file that its servers still hold has the same rows as its record's.
bool isOnlyRebuilt(const SegmentState& segment) {
  return std::ranges::all_of(segment.replicas, [&](const auto& replica) {
    return segment.record.file && replica.second.file == segment.record.file->rebuilt_from;
  });
}

// Whether the servers of `next` may still hold `segment` as the rows that they read into it.
bool mayJoinTail(const SegmentState& segment, const SegmentState& next) {
  const bool is_refused = std::ranges::any_of(segment.replicas, [&](const auto& entry) {
    return entry.second.state == ReplicaState::kError && segment.record.file &&
           entry.second.file == segment.record.file->name;
  });
  return !is_refused && std::ranges::any_of(next.record.servers, [&](const InstanceId& server) {
    return segment.isAssignedTo(server);
  });
}

}  // namespace

class TableRoute::Builder {
 public:
  explicit Builder(TableRoute& route) : route_(route), table_(*route.table_) {}

  void build(const TableRoute* previous) {
    if (replacesRows(table_.definition->config)) return routeWholePartitions();
    if (previous != nullptr && canExtend(*previous)) {
      extend(*previous);
    } else {
      addBlocks("", nullptr);
    }
    findTails();
    trimBlocks();
    addUp();
  }

 private:
  // Only one replica's snapshot of all a partition's segments has each key once. So each partition
  // is one lot: a tail from its first segment on.
  void routeWholePartitions() {
    route_.blocks_.push_back(makeBlock("", {}));
    for (auto& [partition, chain] : table_.partitions()) {
      uint64_t work = kTailWork;
      for (const SegmentState* segment : chain) {
        if (segment->record.file) work += segment->record.file->row_count;
      }
      route_.work_.push_back(work);
      addTail(partition, std::move(chain));
    }
  }

  bool canExtend(const TableRoute& previous) const {
    const auto unused_lots = static_cast<size_t>(std::ranges::count(previous.work_, uint64_t{0}));
    return previous.table_->definition == table_.definition &&
           unused_lots <= std::max(kUnusedLotsMax, previous.work_.size() / 2);
  }

  void extend(const TableRoute& previous) {
    route_.servers_ = previous.servers_;
    route_.sealed_lots_ = previous.sealed_lots_;
    for (uint32_t i = 0; i < route_.servers_.size(); ++i) server_numbers_[route_.servers_[i]] = i;
    for (LotId i = 0; i < route_.sealed_lots_.size(); ++i) lot_ids_[route_.sealed_lots_[i]] = i;

    const auto& blocks = previous.blocks_;
    std::vector<bool> has_changed(blocks.size());
    size_t changed = 0;
    table_.segments.forEachChangeSince(
        previous.table_->segments,
        [&](const std::string& name, const SegmentState* /*before*/, const SegmentState* /*now*/) {
          while (changed + 1 < blocks.size() && blocks[changed + 1]->first_name <= name) ++changed;
          has_changed[changed] = true;
        });

    // After merges nearly every segment names some swap, so it matters which have changed.
    SharedByName<StoredSwap> changed_swaps;
    std::ranges::set_symmetric_difference(previous.table_->swaps, table_.swaps,
                                          std::inserter(changed_swaps, changed_swaps.end()));
    for (size_t i = 0; i < blocks.size(); ++i) {
      const SegmentBlock& block = *blocks[i];
      const auto is_named = [&](const auto& swap) { return block.swap_ids.contains(swap.first); };
      if (has_changed[i] || block.is_trimmed || std::ranges::any_of(changed_swaps, is_named)) {
        addBlocks(block.first_name, i + 1 < blocks.size() ? &blocks[i + 1]->first_name : nullptr);
      } else {
        route_.blocks_.push_back(blocks[i]);
      }
    }
  }

  // For the names from `first_name` up to `end_name`, or with none, to the last. A range that has
  // become empty passes to the block before it.
  void addBlocks(const std::string& first_name, const std::string* end_name) {
    std::vector<const SegmentState*> segments;
    for (auto entry = table_.segments.lowerBound(first_name);
         entry != table_.segments.end() && (end_name == nullptr || entry->first < *end_name);
         ++entry) {
      segments.push_back(entry->second.get());
    }
    if (segments.empty() && !route_.blocks_.empty()) return;

    const size_t size = segments.size();
    const size_t count = size <= kBlockSegmentsMax ? 1 : size / (kBlockSegmentsMax / 2);
    for (size_t i = 0; i < count; ++i) {
      const size_t begin = size * i / count;
      const auto own = std::span(segments).subspan(begin, (size * (i + 1) / count) - begin);
      route_.blocks_.push_back(makeBlock(i == 0 ? first_name : own.front()->record.name, own));
    }
  }

  std::shared_ptr<SegmentBlock> makeBlock(const std::string& first_name,
                                          std::span<const SegmentState* const> segments) {
    auto block = std::make_shared<SegmentBlock>();
    block->first_name = first_name;
    block->segments.reserve(segments.size());
    // A server may still hold the file that the record's replaces. Pruning by the new one is right
    // all the same: it gives the answer of the new rows.
    std::vector<const SegmentFile*> files;
    for (const SegmentState* segment : segments) {
      const SegmentRecord& record = segment->record;
      if (!record.added_by.empty()) block->swap_ids.insert(record.added_by);
      if (!record.removed_by.empty()) block->swap_ids.insert(record.removed_by);
      if (record.phase != SegmentPhase::kDurable || !table_.isVisible(record)) continue;
      addSealed(*segment, *block);
      files.push_back(record.file ? &*record.file : nullptr);
    }
    block->pruner = SegmentPruner(*table_.definition, files);
    if (table_.definition->config.stream) return block;
    for (size_t i = 0; i < files.size(); ++i) {
      if (block->segments[i].is_moved) files[i] = nullptr;
    }
    block->times.addFiles(*table_.definition, files);
    return block;
  }

  void addSealed(const SegmentState& segment, SegmentBlock& block) {
    const SegmentRecord& record = segment.record;
    const bool is_file_served = isFileServedAsAssigned(segment);
    const RoutedSegment& routed = block.segments.emplace_back(
        RoutedSegment{&segment, lotOf(segment, is_file_served),
                      record.file ? record.file->row_count : 0, record.is_moved});
    block.moved_count += record.is_moved ? 1 : 0;
    block.work[routed.lot] += routed.work();
    if (route_.sealed_lots_[routed.lot].replicas.empty()) {
      block.unserved.push_back(&segment);
    } else if (!is_file_served && routed.row_count > 0 && !record.is_moved &&
               !isOnlyRebuilt(segment)) {
      block.times.noteReplacement(record.name);
    }
    if (record.stream) {
      uint32_t& newest = block.newest_sequences[record.stream->partition];
      newest = std::max(newest, record.stream->sequence);
    }
  }

  // Replicas of a file that was since replaced count until one has the new file. So a replacement
  // goes from old rows to new with no pause, and does not go back.
  LotId lotOf(const SegmentState& segment, bool is_file_served) {
    const SegmentRecord& record = segment.record;
    // Only the first server of a lake's file has it cached.
    const bool is_lake = table_.definition->lake != nullptr;
    lot_.replicas.clear();
    for (uint32_t group = 0; group < record.servers.size(); ++group) {
      const InstanceId& server = record.servers[group];
      if (is_file_served ? servesItsFile(segment, server)
                         : hasState(findReplica(segment, server), ReplicaState::kOnline)) {
        lot_.replicas.push_back({numberOf(server), group, /*is_last_resort=*/is_lake && group > 0});
      }
    }
    lot_.stripe =
        is_lake ? 0
                : std::hash<std::string>()(record.name) % std::max<size_t>(lot_.replicas.size(), 1);
    const auto [entry, is_new] =
        lot_ids_.try_emplace(lot_, static_cast<LotId>(route_.sealed_lots_.size()));
    if (is_new) route_.sealed_lots_.push_back(lot_);
    return entry->second;
  }

  uint32_t numberOf(const InstanceId& server) {
    const auto [entry, is_new] =
        server_numbers_.try_emplace(server, static_cast<uint32_t>(route_.servers_.size()));
    if (is_new) route_.servers_.push_back(server);
    return entry->second;
  }

  void findTails() {
    std::map<int32_t, SegmentChain> chains = table_.unsealedPartitions();
    prependUnannounced(chains);
    for (auto& [partition, chain] : chains) addTail(partition, std::move(chain));
  }

  void addTail(int32_t partition, SegmentChain chain) {
    const StreamRange& first = *chain.front()->record.stream;
    const PartitionTail tail{partition, first.start_offset, first.sequence,
                             chain.back()->record.stream->sequence};
    std::vector<Replica> replicas = replicasOfTail(chain);
    route_.tails_.push_back({tail, std::move(chain), std::move(replicas)});
  }

  // A segment is committed before any server announces its file. Meanwhile the tail covers it.
  void prependUnannounced(std::map<int32_t, SegmentChain>& chains) const {
    if (chains.empty()) return;
    std::map<std::pair<int32_t, uint32_t>, const SegmentState*> by_following_sequence;
    for (const auto& block : route_.blocks_) {
      for (const SegmentState* segment : block->unserved) {
        const std::optional<StreamRange>& range = segment->record.stream;
        const auto chain = range ? chains.find(range->partition) : chains.end();
        if (chain == chains.end()) continue;
        if (range->sequence + kDurableSegmentsInTailMax >=
            chain->second.front()->record.stream->sequence) {
          by_following_sequence[{range->partition, range->sequence + 1}] = segment;
        }
      }
    }
    for (auto& [partition, chain] : chains) {
      while (true) {
        const auto found =
            by_following_sequence.find({partition, chain.front()->record.stream->sequence});
        if (found == by_following_sequence.end() || !mayJoinTail(*found->second, *chain.back())) {
          break;
        }
        chain.insert(chain.begin(), found->second);
      }
    }
  }

  // A server goes by what it last announced of the chain. One that has announced nothing may be
  // asked all the same, since it refuses what it cannot answer exactly.
  std::vector<Replica> replicasOfTail(const SegmentChain& chain) {
    std::vector<Replica> replicas;
    const std::vector<InstanceId>& servers = chain.back()->record.servers;
    for (uint32_t group = 0; group < servers.size(); ++group) {
      const ReplicaRecord* latest = nullptr;
      bool has_refused = false;
      for (const SegmentState* segment : chain) {
        const ReplicaRecord* replica = findReplica(*segment, servers[group]);
        has_refused |= hasState(replica, ReplicaState::kError);
        if (replica != nullptr) latest = replica;
      }
      if (has_refused) continue;
      const bool is_last_resort = latest == nullptr || latest->state == ReplicaState::kStalled;
      replicas.push_back({numberOf(servers[group]), group, is_last_resort});
    }
    return replicas;
  }

  // nullptr unless the partition's tail runs through that sequence.
  TailRoute* tailThrough(int32_t partition, uint32_t sequence) const {
    const auto found = std::ranges::lower_bound(
        route_.tails_, partition, {}, [](const TailRoute& each) { return each.tail.partition; });
    const bool covers = found != route_.tails_.end() && found->tail.partition == partition &&
                        found->tail.sequence <= sequence;
    return covers ? &*found : nullptr;
  }

  // A durable segment in a tail must not be asked for by name too.
  void trimBlocks() {
    for (std::shared_ptr<const SegmentBlock>& block : route_.blocks_) {
      const bool reaches_a_tail = std::ranges::any_of(block->newest_sequences, [&](auto newest) {
        return tailThrough(newest.first, newest.second) != nullptr;
      });
      if (!reaches_a_tail) continue;
      std::vector<const SegmentState*> kept;
      for (const RoutedSegment& segment : block->segments) {
        const std::optional<StreamRange>& range = segment.state->record.stream;
        TailRoute* tail = range ? tailThrough(range->partition, range->sequence) : nullptr;
        if (tail == nullptr) {
          kept.push_back(segment.state);
        } else if (std::ranges::count(tail->segments, segment.state) == 0) {
          tail->segments.push_back(segment.state);
        }
      }
      std::shared_ptr<SegmentBlock> trimmed = makeBlock(block->first_name, kept);
      trimmed->is_trimmed = true;
      block = std::move(trimmed);
    }
  }

  void addUp() {
    route_.work_.resize(route_.sealed_lots_.size());
    for (const auto& block : route_.blocks_) {
      for (const auto& [lot, work] : block->work) route_.work_[lot] += work;
      route_.sealed_count_ += block->segments.size();
      route_.moved_count_ += block->moved_count;
      route_.times_.add(block->times);
    }
    route_.work_.resize(route_.work_.size() + route_.tails_.size(), kTailWork);
  }

  TableRoute& route_;
  const TableState& table_;
  std::map<InstanceId, uint32_t> server_numbers_;
  std::map<SealedLot, LotId> lot_ids_;
  SealedLot lot_;  // Kept for its capacity.
};

TableRoute::TableRoute(std::shared_ptr<const TableState> table, const TableRoute* previous)
    : table_(std::move(table)) {
  Builder(*this).build(previous);
}

std::span<const Replica> TableRoute::replicasOf(LotId lot) const {
  const TailRoute* tail = tailOf(lot);
  return tail != nullptr ? tail->replicas : sealed_lots_[lot].replicas;
}

const TailRoute* TableRoute::tailOf(LotId lot) const {
  return lot < sealed_lots_.size() ? nullptr : &tails_[lot - sealed_lots_.size()];
}

std::shared_ptr<const ScanRoute> TableRoute::wholeScan() const {
  std::call_once(whole_scan_is_listed_, [this] {
    auto scan = std::make_shared<ScanRoute>(ScanRoute{.table = definition().id});
    scan->sealed_segments.reserve(sealed_count_);
    for (const auto& block : blocks_) {
      for (const RoutedSegment& segment : block->segments) {
        scan->sealed_segments.push_back(segment.state->record.name);
      }
    }
    for (const TailRoute& tail : tails_) scan->tails.push_back(tail.tail);
    whole_scan_ = std::move(scan);
  });
  return whole_scan_;
}

}  // namespace gamay

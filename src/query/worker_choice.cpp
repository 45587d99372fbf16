#include "query/worker_choice.h"

#include <algorithm>

#include "query/table_partitions.h"

namespace gamay {
namespace {

[[noreturn]] void failLayout() {
  fail(ErrorCode::kConflict, "the tables do not lie as the plan assumes");
}

class WorkerChooser {
 public:
  explicit WorkerChooser(ReplicaMap& replicas) : replicas_(replicas) {}

  void add(const TableScan& scan, Placement placement) {
    Scanned& scanned = scans_.emplace_back(Scanned{&scan, placement});
    std::vector<LotId> unavailable;
    for (const Demand& demand : scan.demands()) {
      const Piece piece{demand.work, replicas_.replicasOf(scan.table(), demand.lot)};
      (piece.replicas.empty() ? unavailable : scanned.lots).push_back(demand.lot);
      if (piece.replicas.empty()) continue;
      if (scan.node().spread == Spread::kWhole) whole_.push_back(piece);
      if (scan.node().spread == Spread::kAny) addLot(scan.table(), demand.lot, piece);
    }
    if (!unavailable.empty()) addShortfall(replicas_.picker().explain(scan, unavailable));
    if (scan.node().spread != Spread::kByPartition) return;
    scanned.partitioning = partitioningOf(scan.table());
    if (!scanned.partitioning) failLayout();
    addPartitions(scan.table(), *scanned.partitioning->column, scan.sealedSegments(), replicas_,
                  partitions_[scanned.partitioning->description]);
  }

  WorkerChoice choose() {
    placePieces();
    for (const Scanned& scanned : scans_) {
      const Spread spread = scanned.scan->node().spread;
      if (spread == Spread::kAny) addSpreadReads(scanned);
      if (spread == Spread::kByPartition) addPartitionReads(scanned);
      if (spread == Spread::kWhole && !scanned.lots.empty()) addWholeReads(scanned);
    }
    return std::move(choice_);
  }

 private:
  struct Scanned {
    const TableScan* scan = nullptr;
    Placement placement = Placement::kWorkers;
    std::vector<LotId> lots;  // Those that it reads, and are available.
    std::optional<TablePartitioning> partitioning;
  };

  // All the scans of a table read a lot on one server, where they share a snapshot of it.
  void addLot(const TableRoute& table, LotId lot, const Piece& piece) {
    const auto [entry, is_new] = lots_.try_emplace({table.definition().id, lot}, piece);
    if (!is_new) entry->second.merge(piece);
  }

  void addShortfall(Shortfall shortfall) {
    const auto is_same = [&](const Shortfall& other) {
      return other.status.message() == shortfall.status.message();
    };
    if (std::ranges::none_of(choice_.shortfalls, is_same)) {
      choice_.shortfalls.push_back(std::move(shortfall));
    }
  }

  // Leaves each piece the one replica that is to read it.
  void placePieces() {
    std::vector<Piece*> placed;
    placed.reserve(lots_.size());
    for (auto& [lot, piece] : lots_) placed.push_back(&piece);
    for (auto& [partitioning, partitions] : partitions_) {
      for (auto& [partition, piece] : partitions) placed.push_back(&piece);
    }
    std::optional<Piece> whole = mergePieces(whole_);
    if (whole && placed.empty()) placed.push_back(&*whole);

    std::vector<Piece> pieces;
    for (const Piece* each : placed) {
      Piece& piece = pieces.emplace_back(*each);
      if (whole) piece.keepOnly(whole->replicas);
      if (piece.replicas.empty()) failLayout();
    }
    const std::vector<uint32_t> servers = replicas_.place(pieces);
    for (size_t i = 0; i < placed.size(); ++i) {
      placed[i]->replicas = {{servers[i]}};
      if (positions_.emplace(servers[i], positions_.size()).second) {
        choice_.workers.push_back({replicas_.idOf(servers[i])});
      }
    }
  }

  uint32_t workerOf(const Piece& piece) const { return positions_.at(piece.replicas[0].server); }

  void addSpreadReads(const Scanned& scanned) {
    const TableScan& scan = *scanned.scan;
    std::vector<Share> shares;  // Their `server` is a worker's position.
    for (const LotId lot : scanned.lots) {
      const uint32_t worker = workerOf(lots_.at({scan.table().definition().id, lot}));
      auto share = std::ranges::find(shares, worker, &Share::server);
      if (share == shares.end()) share = shares.insert(share, Share{worker});
      share->lots.push_back(lot);
    }
    const auto routes = scan.routesOf(shares);
    for (size_t i = 0; i < shares.size(); ++i) {
      choice_.workers[shares[i].server].reads.push_back({scan.node().id, routes[i]});
    }
  }

  // A record tells of one file, and a server may hold an older or a newer.
  static TableRead readOfFiles(const TableScan& scan, std::span<const RoutedSegment> segments) {
    auto route = std::make_shared<ScanRoute>(ScanRoute{.table = scan.table().definition().id});
    TableRead read{.scan = scan.node().id, .route = route};
    for (const RoutedSegment& segment : segments) {
      const SegmentRecord& record = segment.state->record;
      if (!record.file) failLayout();
      route->sealed_segments.push_back(record.name);
      read.checksums.push_back(record.file->checksum);
    }
    scan.describeLakeFiles(*route);
    return read;
  }

  std::vector<RoutedSegment> availableSegments(const Scanned& scanned) const {
    std::vector<RoutedSegment> segments = scanned.scan->sealedSegments();
    std::erase_if(segments, [&](const RoutedSegment& segment) {
      return !std::ranges::binary_search(scanned.lots, segment.lot);
    });
    return segments;
  }

  void addWholeReads(const Scanned& scanned) {
    const TableScan& scan = *scanned.scan;
    if (scanned.placement == Placement::kFirstWorker || choice_.workers.size() == 1) {
      const Share all{.lots = scanned.lots};
      choice_.workers[0].reads.push_back({scan.node().id, scan.routesOf({&all, 1}).front()});
      return;
    }
    if (!scan.table().tails().empty()) failLayout();
    const TableRead read = readOfFiles(scan, availableSegments(scanned));
    for (WorkerShare& worker : choice_.workers) worker.reads.push_back(read);
  }

  void addPartitionReads(const Scanned& scanned) {
    const PartitionedColumn& column = *scanned.partitioning->column;
    const PartitionPieces& partitions = partitions_.at(scanned.partitioning->description);
    std::map<uint32_t, std::vector<RoutedSegment>> by_worker;
    for (const RoutedSegment& segment : availableSegments(scanned)) {
      if (const std::optional<int32_t> partition = solePartitionOf(segment, column)) {
        by_worker[workerOf(partitions.at(*partition))].push_back(segment);
      }
    }
    // A null lies in the partition of the default that was stored for it, and defaults differ.
    const ColumnId id = columnIdFor(column.column.name);
    const bool reads_nulls = std::ranges::any_of(
        scanned.scan->node().columns,
        [&](const ScanColumn& each) { return each.id == id && each.reads_nulls; });
    for (const auto& [worker, segments] : by_worker) {
      TableRead read = readOfFiles(*scanned.scan, segments);
      if (reads_nulls) read.column_without_nulls = id;
      choice_.workers[worker].reads.push_back(std::move(read));
    }
  }

  ReplicaMap& replicas_;
  std::vector<Scanned> scans_;
  std::vector<Piece> whole_;
  std::map<std::pair<TableId, LotId>, Piece> lots_;
  std::map<std::string, PartitionPieces> partitions_;  // By partitioning.
  std::map<uint32_t, uint32_t> positions_;             // Among the workers, by server.
  WorkerChoice choice_;
};

}  // namespace

Result<WorkerChoice> chooseWorkers(const Plan& plan, std::span<const std::vector<TableScan>> scans,
                                   ReplicaMap& replicas) {
  return catchFailure([&] {
    WorkerChooser chooser(replicas);
    for (size_t fragment = 0; fragment < scans.size(); ++fragment) {
      for (const TableScan& scan : scans[fragment]) {
        chooser.add(scan, plan.fragments[fragment].placement);
      }
    }
    return chooser.choose();
  });
}

}  // namespace gamay

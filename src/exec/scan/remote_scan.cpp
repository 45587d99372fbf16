#include "exec/scan/remote_scan.h"

#include "exec/key_filter_board.h"
#include "exec/scan/filter_condition.h"
#include "exec/scan/key_choice.h"
#include "exec/sort/row_order.h"

namespace gamay {
namespace {

using Outcome = ScanStats::Outcome;

// Enough to hide the latency of S3, and to keep every core decoding.
constexpr size_t kPiecesAheadMin = 16;
constexpr size_t kMemoryShareDivisor = 8;

bool searchesVectors(const FilterTerm& filter) {
  return filter.test.vector_search || std::ranges::any_of(filter.terms, searchesVectors);
}

}  // namespace

// Threads share it, and the last one counts its work.
struct RemoteScan::OpenPiece {
  OpenPiece(RemoteScan& whole, std::shared_ptr<const PieceQueue::Part> fetched)
      : owner(whole),
        part(std::move(fetched)),
        scan(whole.node_, nullptr, {&part->rows, 1}, whole.context_) {}
  OpenPiece(const OpenPiece&) = delete;
  ~OpenPiece() { owner.addStats(part->position, scan.stats()); }

  RemoteScan& owner;
  const std::shared_ptr<const PieceQueue::Part> part;
  // It is not told of an aggregation, which would then keep its dictionaries.
  Scan scan;
  std::atomic<bool> is_dealt_out = false;
};

class RemoteScan::Reader final : public Source {
 public:
  Reader(RemoteScan& scan, const Waker& waker) : scan_(scan), waker_(waker) {}
  ~Reader() override {
    if (scan_.context_.key_filters) scan_.context_.key_filters->forget(waker_);
    scan_.queue_->forget(waker_);
  }

  Flow produce(Operator& next) override {
    if (scan_.hasEnoughRows()) return Flow::kEnough;
    if (!source_) {
      const Flow flow = scan_.takePiece(waker_, piece_);
      if (!piece_) return flow;
      source_ = piece_->scan.makeSource(waker_);
    }
    Relay relay(next);
    const Flow flow = source_->produce(relay);
    if (flow != Flow::kEnough || relay.has_pushed) return flow;
    piece_->is_dealt_out = true;
    source_.reset();
    piece_.reset();
    return Flow::kMore;
  }

 private:
  // Tells the end of a piece from an operator that has had enough.
  struct Relay final : Operator {
    explicit Relay(Operator& target) : next(target) {}
    Flow push(const BatchView& input) override {
      has_pushed = true;
      return next.push(input);
    }
    Flow drain() override { return next.drain(); }

    Operator& next;
    bool has_pushed = false;
  };

  RemoteScan& scan_;
  const Waker& waker_;
  std::shared_ptr<OpenPiece> piece_;
  std::unique_ptr<Source> source_;
};

bool RemoteScan::isNeededFor(std::span<const PinnedSegment> segments) {
  return std::ranges::any_of(
      segments, [](const PinnedSegment& each) { return each.segment->remoteRows() != nullptr; });
}

RemoteScan::RemoteScan(const ScanNode& node, std::span<const PinnedSegment> segments,
                       const QueryContext& context)
    : node_(node),
      segments_(segments),
      context_(context),
      prunes_(context.accelerate && !searchesVectors(takeFilterApart(node, context.parameters))) {
  for (const ScanColumn& column : node.columns) request_.columns.push_back(column.id);
  request_.patience.deadline = context.deadline;
  if (prunes_)
    request_.condition =
        conditionOf(takeFilterApart(node, context.parameters), node, context.parameters);
  stats_.segments.resize(segments.size(), Outcome::kNotReached);
  for (size_t position = 0; position < segments.size(); ++position) {
    const RemoteRows* remote = segments[position].segment->remoteRows();
    const auto pieces =
        remote != nullptr ? remote->findAtHand(request_) : std::vector{segments[position]};
    if (!pieces) {
      rest_.push_back({position, segments[position]});
      continue;
    }
    if (pieces->empty()) stats_.segments[position] = Outcome::kPruned;
    at_hand_.insert(at_hand_.end(), pieces->begin(), pieces->end());
    at_hand_positions_.resize(at_hand_.size(), position);
  }
}

RemoteScan::~RemoteScan() { finish(); }

void RemoteScan::finish() {
  if (queue_) queue_->close();
}

void RemoteScan::stopAt(uint64_t row_count, const std::atomic<uint64_t>& rows_seen) {
  rows_wanted_ = row_count;
  rows_seen_ = &rows_seen;
  if (!node_.filter && node_.key_filters.empty() && context_.accelerate)
    request_.rows_enough = row_count;
}

void RemoteScan::rankBy(SortKey output, const std::atomic<uint64_t>& worst_prefix) {
  if (!prunes_) return;
  lead_ = output;
  lead_->column = node_.outputs[output.column];
  worst_prefix_ = &worst_prefix;
  // Those whose bounds are unknown come first, since nothing can rule them out.
  const auto best_of = [&](const PieceQueue::Part& part) {
    const ValueBounds bounds =
        part.rows.segment->remoteRows()->boundsOf(node_.columns[lead_->column].id);
    return output.descending ? bounds.max : bounds.min;
  };
  std::ranges::stable_sort(
      rest_,
      [&](const Value& a, const Value& b) {
        return output.descending && !a.isNull() && !b.isNull() ? b < a : a < b;
      },
      best_of);
}

void RemoteScan::start() {
  const size_t count_max = std::max<size_t>(kPiecesAheadMin, 2 * size_t{context_.thread_count});
  const bool may_end_early = rows_seen_ != nullptr || lead_.has_value();
  queue_ = std::make_shared<PieceQueue>(
      rest_, PieceQueue::Limits{may_end_early ? 1 : count_max, count_max,
                                context_.memory->limitBytes() / kMemoryShareDivisor});
}

std::unique_ptr<Source> RemoteScan::makeSource(const Waker& waker) {
  std::call_once(starting_, [this] { start(); });
  return std::make_unique<Reader>(*this, waker);
}

// A piece may be work for many threads, and none of those is busy while it waits.
size_t RemoteScan::partsLeft() const { return context_.thread_count; }

bool RemoteScan::updateRequest(const Waker& waker) {
  const std::scoped_lock lock(mutex_);
  const uint64_t prefix = lead_ ? worst_prefix_->load() : UINT64_MAX;
  if (requested_prefix_ == prefix) return true;
  if (!requested_prefix_ && prunes_ && usesKeyFilters(context_)) {
    std::vector<std::shared_ptr<const KeyFilter>> keys;
    for (const KeyFilterUse& use : node_.key_filters) {
      if (!keys.emplace_back(context_.key_filters->await(use.filter, waker))) return false;
    }
    FilterTerm key_tests;
    addKeyTests(key_tests, node_, keys);
    request_.condition.terms.push_back(conditionOf(key_tests, node_, {}));
  }
  requested_prefix_ = prefix;
  FetchRequest request = request_;
  if (prefix != UINT64_MAX) {
    const ScanColumn& column = node_.columns[lead_->column];
    request.condition.terms.push_back(
        rangeCondition(column.id, {valuesUpToPrefix(*lead_, column.type, prefix)},
                       !column.reads_nulls || lead_->nulls_first));
  }
  queue_->setRequest(std::move(request));
  return true;
}

Flow RemoteScan::takePiece(const Waker& waker, std::shared_ptr<OpenPiece>& piece) {
  if (!updateRequest(waker)) return Flow::kBlocked;
  std::shared_ptr<const PieceQueue::Part> part;
  const Flow flow = queue_->take(waker, part);
  if (part && !part->rows.segment) {
    addStats(part->position, {.segments = {Outcome::kPruned}});
    return Flow::kMore;
  }
  if (part) piece = std::make_shared<OpenPiece>(*this, std::move(part));
  {
    const std::scoped_lock lock(mutex_);
    if (piece) newest_ = piece;
    // With none of its own, it helps with another's.
    piece = newest_.lock();
  }
  if (piece && piece->is_dealt_out) piece.reset();
  return flow;
}

void RemoteScan::addStats(size_t position, const ScanStats& piece) {
  const std::scoped_lock lock(mutex_);
  stats_.rows_matched += piece.rows_matched;
  stats_.values_read_in_filter += piece.values_read_in_filter;
  stats_.values_read_after_filter += piece.values_read_after_filter;
  stats_.segments[position] = std::max(stats_.segments[position], piece.segments.front());
  stats_.profile.add(piece.profile);
}

ScanStats RemoteScan::completeStats(ScanStats at_hand) const {
  const std::scoped_lock lock(mutex_);
  ScanStats all = stats_;
  all.rows_matched += at_hand.rows_matched;
  all.values_read_in_filter += at_hand.values_read_in_filter;
  all.values_read_after_filter += at_hand.values_read_after_filter;
  all.remote_bytes_read = *request_.bytes_read;
  all.profile.add(at_hand.profile);
  for (size_t i = 0; i < at_hand_positions_.size(); ++i) {
    Outcome& outcome = all.segments[at_hand_positions_[i]];
    outcome = std::max(outcome, at_hand.segments[i]);
  }
  for (const PinnedSegment& segment : segments_) all.rows_total += segment.row_count;
  for (const PieceQueue::Part& part : rest_) {
    if (!hasRest())
      all.profile.add(FilterProfile{{{.way = "REMOTE_FETCH"}}, 1, part.rows.row_count});
  }
  return all;
}

}  // namespace gamay

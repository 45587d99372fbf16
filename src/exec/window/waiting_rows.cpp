#include "exec/window/waiting_rows.h"

#include <algorithm>
#include <numeric>

#include "common/ordered_code.h"

namespace gamay {
namespace {

constexpr int64_t kNewPeers = 1;
constexpr int64_t kNewPartition = 2;
// Rows that only stream through never come to more, and would gain nothing by spilling.
constexpr size_t kUnspilledBatches = 4;

// Sets `bits` for each row that differs from the one before it. `earlier` may end with that of the
// first.
void markChanges(const Vector& values, const Vector& earlier, int64_t bits, int64_t* changes) {
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    const auto differ = [](T a, bool a_is_null, T b, bool b_is_null) {
      if (a_is_null || b_is_null) return a_is_null != b_is_null;
      if constexpr (std::is_same_v<T, double>) {
        return orderedCode(a) != orderedCode(b);
      } else {
        return a != b;
      }
    };
    const T* slots = values.values<T>();
    if (const size_t last = earlier.size() - 1;
        earlier.size() > 0 &&
        differ(earlier.at<T>(last), earlier.isNull(last), slots[0], values.isNull(0))) {
      changes[0] |= bits;
    }
    for (size_t row = 1; row < values.size(); ++row) {
      const bool changed =
          differ(slots[row - 1], values.isNull(row - 1), slots[row], values.isNull(row));
      changes[row] |= changed ? bits : 0;
    }
  });
}

std::optional<size_t> firstRowWith(int64_t bit, const Batch& batch) {
  const auto* changes = batch.columns.back().values<int64_t>();
  for (size_t row = 0; row < batch.row_count; ++row) {
    if ((changes[row] & bit) != 0) return row;
  }
  return std::nullopt;
}

// Or 0, if none has it.
size_t lastRowWith(int64_t bit, const Batch& batch) {
  const auto* changes = batch.columns.back().values<int64_t>();
  size_t row = batch.row_count - 1;
  while (row > 0 && (changes[row] & bit) == 0) --row;
  return row;
}

BatchView withoutChanges(const Batch& batch) {
  BatchView view = batch.view();
  view.columns.pop_back();
  return view;
}

}  // namespace

WaitingRows::WaitingRows(const WindowNode& node, std::span<const Type> types,
                         const QueryContext& context)
    : node_(node),
      context_(context),
      types_(types.begin(), types.end()),
      partitions_{.bit = kNewPartition, .span = &RowPlace::partition},
      peers_{.bit = kNewPeers, .span = &RowPlace::peers},
      newest_(types),
      queue_memory_(context) {
  types_.emplace_back(TypeId::kLong);
}

void WaitingRows::take(const BatchView& rows) {
  Batch batch(std::span(types_).first(rows.columns.size()));
  batch.append(rows);
  addChanges(batch);
  if (newest_.row_count > 0) {
    std::vector<size_t> cuts;
    for (const int64_t bit : {kNewPartition, kNewPeers}) {
      if (!firstRowWith(bit, batch)) cuts.push_back(lastRowWith(bit, newest_));
    }
    enqueueNewest(std::move(cuts));
  }
  newest_ = std::move(batch);
}

void WaitingRows::finishInput() {
  if (newest_.row_count > 0) enqueue(std::exchange(newest_, {}));
  input_has_ended_ = true;
}

void WaitingRows::addChanges(Batch& batch) const {
  auto* changes = batch.columns.emplace_back(TypeId::kLong).resetFlat<int64_t>(batch.row_count);
  std::fill_n(changes, batch.row_count, 0);
  if (newest_.row_count == 0) changes[0] = kNewPartition | kNewPeers;
  for (const uint32_t column : node_.partition_columns) {
    markChanges(batch.columns[column], newest_.columns[column], kNewPartition | kNewPeers, changes);
  }
  for (const SortKey& key : node_.order) {
    markChanges(batch.columns[key.column], newest_.columns[key.column], kNewPeers, changes);
  }
}

// As several batches, which begin at the rows in `cuts`. Those ascend.
void WaitingRows::enqueueNewest(std::vector<size_t> cuts) {
  std::erase(cuts, 0);
  if (cuts.empty()) return enqueue(std::move(newest_));
  cuts.push_back(newest_.row_count);
  Buffer<uint32_t> rows;
  size_t begin = 0;
  for (const size_t end : cuts) {
    if (begin == end) continue;
    rows.resize(end - begin);
    std::iota(rows.begin(), rows.end(), std::exchange(begin, end));
    Batch piece(types_);
    piece.append({newest_.view().columns, Selection::of(rows)});
    enqueue(std::move(piece));
  }
}

void WaitingRows::enqueue(Batch batch) {
  for (Division* division : {&partitions_, &peers_}) {
    if (const auto row = firstRowWith(division->bit, batch)) {
      division->later_starts.push_back(end_ + static_cast<int64_t>(*row));
    }
  }
  Queued& queued = queue_.emplace_back(Queued{.first = end_});
  end_ += static_cast<int64_t>(batch.row_count);
  const size_t bytes = queue_memory_.bytes() + batch.memoryBytes();
  if (queue_.size() <= kUnspilledBatches) queue_memory_.resize(bytes);
  if (queue_memory_.tryResize(bytes)) {
    queued.rows = std::move(batch);
  } else {
    queued.extent = context_.spill_file->write(batch);
  }
}

void WaitingRows::advance() {
  Queued& next = queue_.front();
  if (next.rows) queue_memory_.resize(queue_memory_.bytes() - next.rows->memoryBytes());
  front_rows_ = next.rows ? *std::move(next.rows) : context_.spill_file->read(next.extent);
  places_.resize(front_rows_.row_count);
  front_ = {next.first, places_, withoutChanges(front_rows_)};
  queue_.pop_front();
  placeFront(partitions_);
  placeFront(peers_);
}

// Its last one ends with it, for now.
void WaitingRows::placeFront(Division& division) {
  const auto* changes = front_rows_.columns.back().values<int64_t>();
  const auto starts = [&](size_t row) { return (changes[row] & division.bit) != 0; };
  for (size_t row = 0; row < places_.size(); ++row) {
    if (starts(row)) division.last_start = front_.first + static_cast<int64_t>(row);
    (places_[row].*division.span).begin = division.last_start;
  }
  int64_t end = front_.end();
  for (size_t row = places_.size(); row-- > 0;) {
    (places_[row].*division.span).end = end;
    if (starts(row)) end = front_.first + static_cast<int64_t>(row);
  }
  if (division.last_start >= front_.first) division.later_starts.pop_front();
}

const PlacedRows& WaitingRows::front(int64_t seen_end) {
  for (const Division* division : {&partitions_, &peers_}) {
    const std::deque<int64_t>& starts = division->later_starts;
    const int64_t end = starts.empty() ? seen_end : std::min(starts.front(), seen_end);
    if ((front_.places.back().*division->span).end == end) continue;
    const auto first_row = std::max<int64_t>(division->last_start - front_.first, 0);
    for (RowPlace& place : std::span(places_).subspan(first_row)) (place.*division->span).end = end;
  }
  return front_;
}

bool WaitingRows::partitionEndsBy(int64_t position) const {
  const std::deque<int64_t>& starts = partitions_.later_starts;
  return starts.empty() ? input_has_ended_ && position == end_ : starts.front() <= position;
}

BatchView WaitingRows::batchAt(int64_t first) {
  if (first == front_.first) return front_.view;
  const Queued& queued = *std::ranges::lower_bound(queue_, first, {}, &Queued::first);
  if (queued.rows) return withoutChanges(*queued.rows);
  loaded_ = context_.spill_file->read(queued.extent);
  return withoutChanges(loaded_);
}

size_t WaitingRows::memoryBytes() const {
  return newest_.memoryBytes() + front_rows_.memoryBytes() + loaded_.memoryBytes() +
         queue_.size() * sizeof(Queued);
}

}  // namespace gamay

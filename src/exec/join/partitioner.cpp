#include "exec/join/partitioner.h"

#include <algorithm>
#include <numeric>

#include "exec/query_context.h"
#include "exec/row_hash.h"

namespace gamay {
namespace {

constexpr size_t kBufferedBytesMax = size_t{4} << 20;

}  // namespace

void SpilledPart::add(const SpilledPart& other) {
  run.insert(run.end(), other.run.begin(), other.run.end());
  row_count += other.row_count;
  bytes += other.bytes;
}

Partitioner::Partitioner(const JoinSide& side, uint32_t part_count, uint32_t depth,
                         const QueryContext& context)
    : side_(side),
      seed_(depth + 1),
      context_(context),
      buffered_bytes_max_(std::min(kBufferedBytesMax, OperatorMemory::workingBytes(context) / 2)),
      parts_(part_count),
      memory_(context) {
  for (uint32_t part = 0; part < part_count; ++part) buffers_.emplace_back(side.types);
}

void Partitioner::add(const BatchView& rows) {
  if (rows.rows.size <= kBatchRows) {
    addBatch(rows);
    return;
  }
  Buffer<uint32_t> some;
  for (size_t first = 0; first < rows.rows.size; first += kBatchRows) {
    some.resize(std::min(kBatchRows, rows.rows.size - first));
    for (size_t i = 0; i < some.size(); ++i) some[i] = rows.rows[first + i];
    addBatch({rows.columns, Selection::of(some)});
  }
}

void Partitioner::addBatch(const BatchView& rows) {
  const auto part_count = static_cast<uint32_t>(parts_.size());
  side_.listKeys(rows.columns, keys_);
  hashRows(keys_, rows.rows, seed_, hashes_.resize(rows.rows.size));
  std::vector<uint32_t> ends(part_count);
  for (const uint64_t hash : hashes_) ++ends[partOf(hash, part_count)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  uint32_t* sorted = rows_by_part_.resize(rows.rows.size);
  for (size_t i = 0; i < rows.rows.size; ++i) {
    sorted[ends[partOf(hashes_[i], part_count)]++] = rows.rows[i];
  }

  BatchView own{rows.columns};
  size_t bytes = 0;
  for (uint32_t part = 0, begin = 0; part < part_count; begin = ends[part++]) {
    own.rows = {sorted + begin, ends[part] - begin};
    if (buffers_[part].row_count + own.rows.size > kBatchRows) write(part);
    if (own.rows.size > 0) buffers_[part].append(own);
    bytes += buffers_[part].memoryBytes();
  }
  if (bytes > buffered_bytes_max_) {
    for (uint32_t part = 0; part < part_count; ++part) write(part);
    bytes = 0;
  }
  memory_.resize(bytes);
}

void Partitioner::write(size_t part) {
  const Batch rows = std::exchange(buffers_[part], Batch(side_.types));
  if (rows.row_count == 0) return;
  const SpillFile::Extent extent = context_.spill_file->write(rows);
  parts_[part].add({{extent}, rows.row_count, extent.size});
}

std::vector<SpilledPart> Partitioner::finish() {
  for (size_t part = 0; part < parts_.size(); ++part) write(part);
  memory_.resize(0);
  return std::move(parts_);
}

}  // namespace gamay

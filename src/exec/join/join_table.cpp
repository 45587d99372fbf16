#include "exec/join/join_table.h"

#include "exec/query_context.h"

namespace gamay {

size_t JoinTable::indexBytesPerRow(const JoinLayout& layout) {
  return (layout.node.keys.empty() ? sizeof(uint32_t) : KeyIndex::kBytesPerRowMax) +
         (layout.node.asof ? AsofIndex::kBytesPerRow : 0) + (layout.tracksRight() ? 1 : 0);
}

size_t JoinTable::bytesToBuild(const JoinLayout& layout, const HeldPart& part) {
  return part.memoryBytes() + part.copyBytes() + part.rowCount() * indexBytesPerRow(layout);
}

JoinTable::JoinTable(const JoinLayout& layout, std::vector<std::unique_ptr<HeldPart>> parts,
                     const QueryContext& context, StagedWork& work)
    : layout_(layout),
      context_(context),
      rows_(layout.right, std::move(parts), work),
      memory_(context),
      spare_memory_(*context.memory, MemoryUse::kQuery) {}

void JoinTable::addIndexing(const KeySummary& summary, StagedWork& work) {
  constexpr size_t kSpareBytesMax = size_t{1} << 20;
  const size_t spare_bytes = std::min(kSpareBytesMax, OperatorMemory::workingBytes(context_) / 16);
  keys_ = KeyIndex::make(layout_, summary, rows(), spare_bytes, work);
  if (layout_.node.asof) asof_.emplace(layout_, rows(), *keys_, work);
  work.addStep([this] {
    if (layout_.tracksRight()) matched_.assign(rows().row_count, 0);
    rows_.releaseParts();
    const size_t index_bytes =
        keys_->memoryBytes() + matched_.memoryBytes() + (asof_ ? asof_->memoryBytes() : 0);
    const size_t needed = std::min(index_bytes, rows().row_count * indexBytesPerRow(layout_));
    memory_.resize(rows_.memoryBytes() + needed);
    failIfError(spare_memory_.resize(index_bytes - needed));
  });
}

bool JoinTable::takeRowsToYield(Buffer<uint32_t>& rows) {
  const size_t first = next_to_yield_.fetch_add(kBatchRows, kRelaxed);
  if (first >= matched_.size()) return false;
  const size_t end = std::min(first + kBatchRows, matched_.size());
  const uint8_t wanted = layout_.yieldsUnmatchedRight() ? 0 : 1;
  uint32_t* listed = rows.resize(end - first);
  size_t count = 0;
  for (size_t row = first; row < end; ++row) {
    listed[count] = static_cast<uint32_t>(row);
    count += matched_[row] == wanted ? 1 : 0;
  }
  rows.resize(count);
  return true;
}

size_t JoinTable::batchesToYield() const {
  const size_t left = matched_.size() - std::min(matched_.size(), next_to_yield_.load(kRelaxed));
  return (left + kBatchRows - 1) / kBatchRows;
}

}  // namespace gamay

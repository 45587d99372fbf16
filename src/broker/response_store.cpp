#include "broker/response_store.h"

#include <numeric>

namespace gamay {
namespace {

// For what is not rows. It also bounds how many empty results there can be.
constexpr size_t kOverheadBytes = 4096;

size_t bytesOf(const StoredResponse& response) { return response.result.memory->bytes(); }

uint64_t diskBytesOf(const StoredResponse& response) {
  return response.first_rows ? response.first_rows->diskBytes() : 0;
}

Status notStored(uint64_t request_id) {
  return makeError(ErrorCode::kNotFound,
                   "this broker holds no result for request {}: it has expired, was deleted, or is "
                   "on another broker",
                   request_id);
}

Status noRoom(std::string_view place, uint64_t needed, uint64_t held, uint64_t held_max) {
  return makeError(
      ErrorCode::kResourceLimit,
      "the result needs {} bytes{}, but cursors hold {} of the {} that they may: "
      "DELETE /responseStore/{{requestId}} for those that are read, or lower the LIMIT",
      needed, place, held, held_max);
}

// Throws a Failure.
std::vector<Batch> copyRows(const StoredResponse& stored, uint64_t offset, uint64_t count,
                            MemoryReservation& memory) {
  std::vector<Batch> page;
  std::vector<uint32_t> rows;
  const auto copy_from = [&](const Batch& batch, uint64_t first_row) {
    const uint64_t end_row = first_row + batch.row_count;
    if (count == 0 || offset >= end_row) return;
    rows.resize(std::min(count, end_row - offset));
    std::iota(rows.begin(), rows.end(), static_cast<uint32_t>(offset - first_row));
    offset += rows.size();
    count -= rows.size();
    page.emplace_back(stored.result.column_types)
        .append({batch.view().columns, Selection::of(rows)});
    failIfError(memory.resize(memory.bytes() + page.back().memoryBytes()));
  };
  uint64_t held_row = stored.first_rows ? stored.first_rows->rowCount() : 0;
  while (count > 0 && offset < held_row) {
    const SpilledRows::Found found = stored.first_rows->batchWith(offset);
    copy_from(found.batch, found.first_row);
  }
  for (const Batch& batch : stored.result.batches) {
    copy_from(batch, held_row);
    held_row += batch.row_count;
  }
  return page;
}

}  // namespace

Result<std::shared_ptr<const StoredResponse>> ResponseStore::put(StoredResponse response) {
  const size_t index_bytes = response.first_rows ? response.first_rows->memoryBytes() : 0;
  GAMAY_RETURN_IF_ERROR(response.result.memory->resize(
      bytesOf(response) + kOverheadBytes + index_bytes + response.result.client_query_id.size()));
  response.stored_at = clock_.now();
  response.expires_at = response.stored_at + kLifetime;
  auto stored = std::make_shared<const StoredResponse>(std::move(response));
  const std::scoped_lock lock(mutex_);
  if (bytes_ + bytesOf(*stored) > bytes_max_) {
    return noRoom("", bytesOf(*stored), bytes_, bytes_max_);
  }
  GAMAY_RETURN_IF_ERROR(checkDiskRoomLocked(diskBytesOf(*stored)));
  bytes_ += bytesOf(*stored);
  disk_bytes_ += diskBytesOf(*stored);
  responses_.emplace(stored->request_id, stored);
  return stored;
}

Status ResponseStore::checkDiskRoom(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  return checkDiskRoomLocked(bytes);
}

Status ResponseStore::checkDiskRoomLocked(uint64_t bytes) const {
  if (disk_bytes_ + bytes <= disk_bytes_max_) return {};
  return noRoom(" on disk", bytes, disk_bytes_, disk_bytes_max_);
}

Result<std::shared_ptr<const StoredResponse>> ResponseStore::find(uint64_t request_id) {
  const std::scoped_lock lock(mutex_);
  const auto found = responses_.find(request_id);
  if (found == responses_.end() || found->second->expires_at <= clock_.now()) {
    return notStored(request_id);
  }
  return found->second;
}

Status ResponseStore::remove(uint64_t request_id) {
  GAMAY_ASSIGN_OR_RETURN(const auto stored, find(request_id));
  const std::scoped_lock lock(mutex_);
  if (responses_.erase(request_id) > 0) release(*stored);
  return {};
}

std::vector<std::shared_ptr<const StoredResponse>> ResponseStore::list() {
  removeExpired();
  std::vector<std::shared_ptr<const StoredResponse>> all;
  const std::scoped_lock lock(mutex_);
  all.reserve(responses_.size());
  for (const auto& [request_id, stored] : responses_) all.push_back(stored);
  return all;
}

void ResponseStore::removeExpired() {
  const WallTime now = clock_.now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(responses_, [&](const auto& entry) {
    const bool has_expired = entry.second->expires_at <= now;
    if (has_expired) release(*entry.second);
    return has_expired;
  });
}

void ResponseStore::release(const StoredResponse& response) {
  bytes_ -= bytesOf(response);
  disk_bytes_ -= diskBytesOf(response);
}

Result<std::string> pageToJson(const StoredResponse& stored, uint64_t offset, uint64_t row_count,
                               MemoryBudget& budget) {
  const auto start = std::chrono::steady_clock::now();
  const QueryResult& result = stored.result;
  MemoryReservation rows_memory(budget, MemoryUse::kQuery);
  GAMAY_ASSIGN_OR_RETURN(const std::vector<Batch> rows, catchFailure([&] {
                           return copyRows(stored, offset, row_count, rows_memory);
                         }));
  const CursorPage page{
      .rows = rows,
      .offset = offset,
      .row_count = std::min(row_count, result.row_count - std::min(offset, result.row_count)),
      .broker_host = stored.broker_host,
      .broker_port = stored.broker_port,
      .submitted_ms = stored.stored_at.time_since_epoch().count(),
      .expires_ms = stored.expires_at.time_since_epoch().count(),
      .stored_bytes = bytesOf(stored) + diskBytesOf(stored),
      .fetch_time =
          std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start)};
  MemoryReservation text_memory(budget, MemoryUse::kQuery);
  return toJson(
      {result, outcomeOf(result), stored.request_id, stored.broker_id, stored.time_used, &page},
      text_memory);
}

}  // namespace gamay

#include "broker/response_stream.h"

#include "broker/result_rows.h"

namespace gamay {
namespace {

constexpr size_t kPartBytes = size_t{128} << 10U;
constexpr uint64_t kSetAsideBytesMax = uint64_t{1} << 30U;
// How long a client has to take the cause of a failure.
constexpr std::chrono::seconds kLastWordsTime(1);

}  // namespace

Status ResponseStream::writeRows(const QueryResult& result, std::span<const Batch> rows,
                                 const QueryCheck& check) {
  if (!hasBegun()) begin(result);
  for (const Batch& batch : rows) {
    while (!shouldSetAside(result) || !trySetAside(batch)) {
      if (set_aside_) {
        GAMAY_RETURN_IF_ERROR(sendSetAside(result, check));
      } else {
        GAMAY_RETURN_IF_ERROR(send(result, batch, check));
        break;
      }
    }
  }
  return {};
}

void ResponseStream::finish(const QueryResponse& response) {
  const QueryResult& result = response.result;
  const bool is_whole = result.status.ok();
  spill_space_ = nullptr;
  if (is_whole) {
    // The query has ended, so its deadline no longer counts.
    const QueryCheck no_limit = [] { return Status(); };
    if (!writeRows(result, result.batches, no_limit).ok()) return;
    while (set_aside_) {
      if (!sendSetAside(result, no_limit).ok()) return;
    }
  }
  text_ += "]},";
  appendAfterRows(text_, response);
  if (is_whole) text_ += '}';
  responder_.add(text_);
  if (is_whole) responder_.end();
  const auto until = SteadyClock::now() + kLastWordsTime;
  std::ignore = responder_.flush([&] { return is_whole || SteadyClock::now() < until; });
}

void ResponseStream::begin(const QueryResult& result) {
  HttpResponse head = HttpResponse::json("");
  // Whether rows were left out is not known yet.
  if (!result.may_omit_rows) head.headers.emplace_back("X-Pinot-Error-Code", "-1");
  responder_.begin(head, /*filler=*/" ");
  text_ = "{";
  appendBeforeRows(text_, result);
  text_ += '[';
}

// The other half of the disk is for running queries.
bool ResponseStream::shouldSetAside(const QueryResult& result) const {
  return spill_space_ != nullptr && SteadyClock::now() - start_ >= (result.deadline - start_) / 2 &&
         spill_space_->used_bytes < spill_space_->limit_bytes / 2 &&
         (!set_aside_ || set_aside_->diskBytes() < kSetAsideBytesMax);
}

bool ResponseStream::trySetAside(const Batch& batch) {
  if (!set_aside_) set_aside_.emplace(*spill_space_);
  const Status written = catchFailure([&] { set_aside_->append({&batch, 1}); });
  if (!written.ok()) spill_space_ = nullptr;
  return written.ok();
}

// The next batch or, after the last, nothing.
Status ResponseStream::sendSetAside(const QueryResult& result, const QueryCheck& check) {
  if (next_row_set_aside_ == set_aside_->rowCount()) {
    set_aside_.reset();
    next_row_set_aside_ = 0;
    return {};
  }
  GAMAY_ASSIGN_OR_RETURN(const SpilledRows::Found found,
                         catchFailure([&] { return set_aside_->batchWith(next_row_set_aside_); }));
  next_row_set_aside_ += found.batch.row_count;
  return send(result, found.batch, check);
}

// If the wait for the client ends part of the way, the rest of the batch stays queued as text.
Status ResponseStream::send(const QueryResult& result, const Batch& batch,
                            const QueryCheck& check) {
  bool is_waiting = true;
  for (size_t row = 0; row < batch.row_count; ++row) {
    if (std::exchange(has_row_, true)) text_ += ',';
    appendRow(text_, result.column_types, batch, row);
    if (text_.size() < kPartBytes && row + 1 < batch.row_count) continue;
    responder_.add(text_);
    text_.clear();
    if (!is_waiting) continue;
    const Result<bool> sent =
        responder_.flush([&] { return check().ok() && !shouldSetAside(result); });
    // Whatever the socket's error, it is no server's, and no new attempt could help.
    if (!sent.ok()) {
      return makeError(ErrorCode::kCancelled, "the client is gone: {}", sent.status().message());
    }
    GAMAY_RETURN_IF_ERROR(check());
    is_waiting = *sent;
  }
  return {};
}

}  // namespace gamay

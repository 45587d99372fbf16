#include "broker/response_stream.h"

#include "broker/result_rows.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr size_t kPartBytes = size_t{128} << 10U;
// How long a client has to take the end of a response, even past the deadline.
constexpr std::chrono::seconds kLastWordsTime(1);

}  // namespace

Status ResponseStream::writeRows(const QueryResult& result, std::span<const Batch> rows,
                                 const QueryCheck& check) {
  if (!hasBegun()) GAMAY_RETURN_IF_ERROR(begin(result));
  for (const Batch& batch : rows) {
    for (size_t row = 0; row < batch.row_count; ++row) {
      if (std::exchange(has_row_, true)) text_ += ',';
      appendRow(text_, result.column_types, batch, row);
      if (text_.size() < kPartBytes) continue;
      GAMAY_RETURN_IF_ERROR(flush(check));
      GAMAY_RETURN_IF_ERROR(check());
    }
  }
  return flush(check);
}

void ResponseStream::finish(const QueryResponse& response) {
  const QueryResult& result = response.result;
  const auto now = SteadyClock::now();
  const auto until = std::max(now + kLastWordsTime, result.status.ok() ? result.deadline : now);
  const QueryCheck check = [&] {
    return SteadyClock::now() < until ? Status()
                                      : Status(ErrorCode::kTimeout, "the client is slow");
  };
  if (result.status.ok() && !writeRows(result, result.batches, check).ok()) return;
  text_ += "]},";
  appendAfterRows(text_, response);
  if (result.status.ok()) text_ += '}';
  if (flush(check).ok() && result.status.ok()) std::ignore = responder_.finish(check);
}

Status ResponseStream::begin(const QueryResult& result) {
  HttpResponse head = HttpResponse::json("");
  // Whether rows were left out is not known yet.
  if (!result.may_omit_rows) head.headers.emplace_back("X-Pinot-Error-Code", "-1");
  text_ = "{";
  appendBeforeRows(text_, result);
  text_ += '[';
  return responder_.begin(head);
}

Status ResponseStream::flush(const QueryCheck& check) {
  Status written = responder_.write(text_, check);
  text_.clear();
  // Whatever the socket's error, it is no server's, and no new attempt could help.
  if (written.code() != ErrorCode::kUnavailable) return written;
  return makeError(ErrorCode::kCancelled, "the client is gone: {}", written.message());
}

}  // namespace gamay

// Writes a query's response while its rows are still being made. The JSON is the same as ever.
//
// Its status has left by the time that the query can fail. So a failed response names its
// exception, and then stops short: the JSON lacks its last brace, and the HTTP body its last chunk.
//
// A slow client holds the query back for only half of the query's time, so that it does not make
// the query late. Later rows wait on disk while there is room, and are sent once it has ended.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "broker/query_response.h"
#include "broker/spilled_rows.h"
#include "net/http_responder.h"
#include "query/query_client.h"

namespace gamay {

class ResponseStream {
 public:
  // To be made as the query starts. `spill_space` may be null.
  ResponseStream(HttpResponder& responder, SpillSpace* spill_space)
      : responder_(responder), spill_space_(spill_space) {}

  // Waits for the client only while `check` passes.
  Status writeRows(const QueryResult& result, std::span<const Batch> rows, const QueryCheck& check);
  // Writes the rows that remain, and all that follows them.
  void finish(const QueryResponse& response);

  bool hasBegun() const { return responder_.hasBegun(); }

 private:
  using SteadyClock = std::chrono::steady_clock;

  void begin(const QueryResult& result);
  bool shouldSetAside(const QueryResult& result) const;
  bool trySetAside(const Batch& batch);
  Status sendSetAside(const QueryResult& result, const QueryCheck& check);
  Status send(const QueryResult& result, const Batch& batch, const QueryCheck& check);

  HttpResponder& responder_;
  SpillSpace* spill_space_;  // Null once no more rows may be set aside.
  const SteadyClock::time_point start_ = SteadyClock::now();
  std::string text_;  // Not given to the responder yet.
  bool has_row_ = false;
  std::optional<SpilledRows> set_aside_;
  uint64_t next_row_set_aside_ = 0;
};

}  // namespace gamay

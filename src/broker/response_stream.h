// Writes a query's response while its rows are still being made. The JSON is the same as ever.
//
// Its status has left by the time that the query can fail. So a failed response names its
// exception, and then stops short: the JSON lacks its last brace, and the HTTP body its last chunk.
#pragma once

#include <span>
#include <string>

#include "broker/query_response.h"
#include "net/http_responder.h"
#include "query/query_client.h"

namespace gamay {

class ResponseStream {
 public:
  explicit ResponseStream(HttpResponder& responder) : responder_(responder) {}

  // Waits for the client while `check` passes.
  Status writeRows(const QueryResult& result, std::span<const Batch> rows, const QueryCheck& check);
  // Writes the rows that the result still holds, and all that follows them.
  void finish(const QueryResponse& response);

  bool hasBegun() const { return responder_.hasBegun(); }

 private:
  Status begin(const QueryResult& result);
  Status flush(const QueryCheck& check);

  HttpResponder& responder_;
  std::string text_;  // Not sent yet.
  bool has_row_ = false;
};

}  // namespace gamay

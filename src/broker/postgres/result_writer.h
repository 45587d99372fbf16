// Sends a query's columns and rows to a PostgreSQL client.
#pragma once

#include <atomic>
#include <vector>

#include "broker/postgres/connection.h"
#include "query/coordinator.h"
#include "query/query_client.h"

namespace gamay::pg {

// As Bind gives them: none means text, and one stands for all.
struct Formats {
  std::vector<int16_t> codes;

  static Formats read(FieldReader& fields);
  // Throws a Failure unless it suits so many fields.
  void checkCount(size_t count) const;
  bool isBinary(size_t field) const {
    return !codes.empty() && codes[codes.size() > 1 ? field : 0] != 0;
  }
};

void sendRowDescription(Connection& connection, const QueryResult& result, const Formats& formats);

// The client of one query. Its arguments must outlive it.
class ResultWriter final : public QueryClient {
 public:
  struct Options {
    Formats formats;
    bool describes = false;  // A simple query's rows come after their description.
    bool streams = true;     // If not, the result holds all rows, to be sent a few at a time.
    // What the client was told before. It could not read the rows if they now had other types.
    std::optional<std::vector<Type>> promised_types;
  };

  ResultWriter(Connection& connection, const std::atomic<bool>& cancelled, Options options)
      : connection_(connection), cancelled_(cancelled), options_(std::move(options)) {}

  bool hasLeft() override { return cancelled_ || connection_.socket().hasPeerStoppedSending(); }
  bool takesRowsEarly(const QueryResult& /*result*/) override { return options_.streams; }
  Status takeRows(const QueryResult& result, std::span<const Batch> rows,
                  const QueryCheck& check) override;

  // Sends up to `rows_max` more of the rows that the finished `result` holds, and says whether that
  // was the last. Throws a Failure.
  bool sendHeldRows(const QueryResult& result, uint64_t rows_max);
  // Since the last call.
  uint64_t takeRowCount() { return std::exchange(row_count_, 0); }

 private:
  void begin(const QueryResult& result);
  void sendRow(const QueryResult& result, const Batch& batch, size_t row);

  Connection& connection_;
  const std::atomic<bool>& cancelled_;
  const Options options_;
  bool has_begun_ = false;
  uint64_t row_count_ = 0;
  size_t next_batch_ = 0;
  size_t next_row_ = 0;
  std::string row_;
};

}  // namespace gamay::pg

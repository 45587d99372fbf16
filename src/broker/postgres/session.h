// One client's conversation after its login: simple queries, and the extended protocol's prepared
// statements and portals.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "broker/postgres/result_writer.h"
#include "broker/postgres/settings.h"
#include "broker/postgres/types.h"

namespace gamay::pg {

// Its arguments must outlive it.
class Session {
 public:
  Session(Connection& connection, QueryCoordinator& coordinator, UserDirectory* users,
          const StartupParameters& parameters)
      : connection_(connection), coordinator_(coordinator), users_(users), settings_(parameters) {}

  // Until the client says goodbye. Throws Disconnected, or a Failure that is fatal.
  void run(CancelKey key);
  // From any thread: ends the running query, if there is one.
  void cancel() { cancelled_ = true; }

 private:
  struct Prepared {
    Pieces statement;  // May be empty.
    size_t size_bytes = 0;
    std::vector<Oid> parameter_types;
    std::optional<std::vector<Type>> promised_types;
  };

  struct Portal {
    Pieces statement;
    ResultWriter::Options options;
    // From its first execution on.
    std::optional<ResultWriter> writer;
    QueryResult result;
  };

  void handle(char type, FieldReader fields);
  void runSimpleQuery(std::string_view text);
  void parse(FieldReader& fields);
  void bind(FieldReader& fields);
  void describe(FieldReader& fields);
  void close(FieldReader& fields);
  void becomeReady();

  // Nothing for a statement that gives no rows.
  std::optional<std::vector<Type>> sendDescription(const Pieces& statement, const Formats& formats);
  void execute(Portal& portal, uint64_t rows_max);
  // Gives its tag.
  std::string runWithoutRows(const Pieces& statement);
  QueryResult ask(const Pieces& statement, QueryClient* client, bool only_describes);

  Connection& connection_;
  QueryCoordinator& coordinator_;
  UserDirectory* const users_;
  Settings settings_;
  std::atomic<bool> cancelled_ = false;

  std::map<std::string, Prepared, std::less<>> prepared_;
  std::map<std::string, Portal, std::less<>> portals_;
  bool is_in_transaction_ = false;  // Only to tell the client so. Nothing is ever rolled back.
  bool awaits_sync_ = false;        // After an error in the extended protocol.
};

}  // namespace gamay::pg

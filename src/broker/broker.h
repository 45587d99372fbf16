// The broker role: it takes queries and local-stream rows from clients, over Pinot's REST API.
#pragma once

#include <cstdint>

#include "broker/response_store.h"
#include "cluster/background_loop.h"
#include "cluster/rpc.h"
#include "net/http_router.h"
#include "query/coordinator.h"

namespace gamay {

class MetricsWriter;
class UserDirectory;
struct QueryCall;

struct BrokerOptions {
  bool is_standalone = false;  // It then answers for every table, whatever its tenant.
  std::chrono::milliseconds slow_query_time{0};
  UserDirectory* users = nullptr;
  std::shared_ptr<Fetcher> fetcher;
};

// Safe to call from any thread. Its arguments must outlive it.
class Broker final : public BrokerService {
 public:
  Broker(ClusterMember& member, QueryResources& resources, const BrokerOptions& options);

  // The REST API. The broker must outlive the router.
  HttpRouter routes();

  QueryCoordinator& coordinator() { return coordinator_; }
  void writeMetrics(MetricsWriter& out) const;

  Result<RelayedReply> relayQuery(const RelayedQuery& query) override;
  Result<std::vector<ListedQuery>> listQueries() override;
  Result<std::vector<ListedQuery>> listFinishedQueries() override;
  Status cancelQuery(const CancelRequest& request) override;
  Status catchUp() override { return coordinator_.catchUp(); }
  Status warnOfChange() override;

 private:
  HttpResponse query(const HttpRequest& request, bool multistage_route);
  HttpResponse ingest(const HttpRequest& request);
  // Gives an error the HTTP status that Pinot-Use-Http-Status-For-Errors asks for. With
  // `may_stream`, it sends a large response to this thread's connection, and returns an empty one.
  RelayedReply answer(const Result<QueryCall>& call, bool multistage_route, bool may_stream);
  // Stores the rows of `result`, which is that of `response`, and gives their first page.
  Result<std::string> openCursor(QueryResult& result, std::unique_ptr<SpilledRows> first_rows,
                                 const QueryResponse& response, const QueryCall& call);

  ClusterMember& member_;
  QueryResources& resources_;
  MemoryBudget& memory_;
  UserDirectory* const users_;
  QueryCoordinator coordinator_;
  SystemClock clock_;
  ResponseStore cursors_;
  BackgroundLoop cursor_expiry_;
};

}  // namespace gamay

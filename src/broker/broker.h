// The broker role: it takes queries and local-stream rows from clients, over Pinot's REST API.
#pragma once

#include <atomic>
#include <cstdint>

#include "broker/response_store.h"
#include "cluster/background_loop.h"
#include "cluster/rpc.h"
#include "net/http_router.h"
#include "query/coordinator.h"

namespace gamay {

struct QueryCall;

// Safe to call from any thread. Its arguments must outlive it.
class Broker final : public BrokerService {
 public:
  // For the server of routes(). A broker takes SQL and batches of events, but no segment uploads.
  static constexpr uint64_t kBodyBytesMax = uint64_t{256} << 20U;

  // In standalone it answers for every table, whatever its tenant.
  Broker(ClusterMember& member, QueryResources& resources, bool is_standalone);

  // The REST API. The broker must outlive the router.
  HttpRouter routes();

  // What /health tells.
  bool isReady() const { return coordinator_.isReady(); }
  // Cancels running queries and all later ones, so that the HTTP server can stop promptly.
  void shutDown() { coordinator_.shutDown(); }

  Result<RelayedReply> relayQuery(const RelayedQuery& query) override;
  Result<std::vector<ListedQuery>> listQueries() override;
  Status cancelQuery(const CancelRequest& request) override;
  Status catchUp() override { return coordinator_.catchUp(); }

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
  QueryCoordinator coordinator_;
  std::atomic<uint64_t> next_request_id_;
  SystemClock clock_;
  ResponseStore cursors_;
  BackgroundLoop cursor_expiry_;
};

}  // namespace gamay

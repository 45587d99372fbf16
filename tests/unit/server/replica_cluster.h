// Servers A, B and C, a controller and a query coordinator, with one table `t` of one partition.
// Each node can be killed, and each server has its own clock and its own line to the stream.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "unit/server/test_cluster.h"

namespace gamay {

class ReplicaCluster {
 public:
  // How the stream behaves towards one server.
  struct Line {
    int64_t limit = INT64_MAX;  // Nothing arrives from this offset on.
    int64_t earliest = 0;       // Retention has deleted the offsets before.
    Status outage;
    bool throws_once = false;
    int reader_count = 0;        // How many were opened so far.
    int muted_reader_count = 0;  // Up to this one, they are given nothing and no error.
    int64_t delivered_count = 0;
  };
  // Stands between each server and the controller. `deliver` passes the call on.
  using Interceptor = std::function<Status(const InstanceId& caller, std::string_view method,
                                           const std::function<Status()>& deliver)>;

  // Returns once each of `replicas` is consuming. `table_keys` are further members of the table's
  // config, each before a comma. With any, id is the primary key.
  ReplicaCluster(const std::vector<InstanceId>& replicas, int64_t segment_rows,
                 std::string_view table_keys = "");
  ~ReplicaCluster();

  void createTable(const std::vector<InstanceId>& replicas, int64_t segment_rows,
                   std::string_view table_keys = "");
  // Gives the segments that are not durable these servers, as a rebalance would.
  void assign(const std::vector<InstanceId>& replicas);
  void append(const std::string& lines);
  void append(int64_t first_id, int64_t last_id) { append(linesOf(first_id, last_id)); }

  void start(const InstanceId& server);
  void kill(const InstanceId& server);
  void restartController();
  void intercept(Interceptor interceptor);
  void changeLine(const InstanceId& server, const std::function<void(Line&)>& change);
  void limit(const InstanceId& server, int64_t offset);
  Line line(const InstanceId& server);
  ManualClock& clock(const InstanceId& server);
  MemoryBudget& memory(const InstanceId& server);
  // Has that server find its segment too old, and waits until it has ended.
  void endSegmentOn(const InstanceId& server);

  HttpResponse send(std::string method, std::string path, std::string body = "");
  // Has this server answer, whichever the coordinator chooses.
  Result<Totals> totalsFrom(const InstanceId& server, std::string_view options = "timeoutMs=30000");
  // Waits for `expected`, and throws at any answer that is not the ids from 1 on, once each.
  void awaitTotals(const InstanceId& server, Totals expected);

  TableState table();
  SegmentState segment(uint32_t sequence);
  std::optional<ConsumerStatus> consumer(const InstanceId& server);
  void awaitOffset(const InstanceId& server, int64_t offset);
  ReplicaRecord awaitState(const InstanceId& server, uint32_t sequence, ReplicaState state);
  // The servers that have offered a file, once for each that they offered.
  std::vector<InstanceId> uploaders();
  size_t storedFileCount();

 private:
  struct Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace gamay

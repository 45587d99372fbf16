// A controller, a server and a query coordinator on a disk that can lose power, with faults that a
// test can switch on. It has one table, `t`, with the columns id and ts.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/cluster_state.h"
#include "cluster/rpc.h"
#include "common/clock.h"
#include "ingest/local_log.h"
#include "net/http.h"
#include "query/coordinator.h"
#include "support/fake_file_system.h"

namespace gamay {

// COUNT(*), DISTINCTCOUNT(id) and SUM(id).
struct Totals {
  int64_t count = 0;
  int64_t distinct_count = 0;
  int64_t sum = 0;

  // Of the ids from 1 to `last`, once each.
  static Totals upTo(int64_t last) { return {last, last, last * (last + 1) / 2}; }
  friend bool operator==(const Totals&, const Totals&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Totals& totals) {
    return out << totals.count << " rows, " << totals.distinct_count << " ids, sum " << totals.sum;
  }
};

inline constexpr std::string_view kTotalsQuery =
    "SELECT COUNT(*), DISTINCTCOUNT(id), CAST(SUM(id) AS LONG) FROM t";
Result<Totals> totalsOf(const QueryResult& result);

// The body of POST /tableConfigs, with one half of `t`. Each of `schema_keys` ends in a comma.
std::string bundleOf(std::string_view half, std::string_view schema_keys = "");
// A JSON line for each id from `first` to `last`.
std::string linesOf(int64_t first, int64_t last);
// A sealed segment of `t` with those ids.
std::string segmentOf(const std::string& name, int64_t first, int64_t last);

// Polls, and throws if `condition` stays false for far longer than it could need.
void waitUntil(std::string_view what, const std::function<bool()>& condition);

class TestCluster {
 public:
  struct Options {
    bool serialize_rpc = false;
    size_t memory_bytes = size_t{1} << 30;
  };
  // Stands between the server and the controller. `deliver` passes the call on.
  using Interceptor =
      std::function<Status(std::string_view method, const std::function<Status()>& deliver)>;

  static constexpr const char* kDeepStore = "/data/deep-store";
  static constexpr const char* kLocalLog = "/data/local-log";
  static constexpr const char* kServerSegments = "/data/segment-cache";
  static constexpr const char* kServerKeys = "/data/key-index";

  TestCluster() : TestCluster(Options()) {}
  explicit TestCluster(Options options);
  ~TestCluster();

  // Returns without waiting for segments to load.
  void start();
  void stop();
  // Stops, and drops what was not synced.
  void cutPower();
  bool isReady() const;

  HttpResponse send(HttpRequest request);
  HttpResponse send(std::string method, std::string path, std::string body = "");
  // `stream_keys` are further members of the stream's config, each after a comma.
  HttpResponse createLocalTable(int64_t segment_rows, std::string_view stream_keys = "");
  HttpResponse createOfflineTable();
  HttpResponse ingest(std::string lines, std::string idempotency_key = "");
  HttpResponse upload(std::string segment);

  QueryResult query(std::string_view sql, std::string_view options = "");
  Result<Totals> totals();

  TableState table();
  size_t segmentCount(SegmentPhase phase);
  // Until `count` segments are durable and served, and none is merely ended.
  void awaitSealed(size_t count);
  ConsumerStatus consumer();
  OffsetRange logOffsets();
  std::vector<Path> filesUnder(const Path& folder);

  ControllerService& controller();
  QueryCoordinator& coordinator();
  MemoryBudget& memory() { return memory_; }
  FakeFileSystem& files() { return files_; }
  ManualClock& clock() { return clock_; }
  void intercept(Interceptor interceptor);
  void failUploads(bool fail) { fail_uploads_ = fail; }

 private:
  struct Process;
  class InterceptedController;

  const Options options_;
  FakeFileSystem files_;
  ManualClock clock_{WallTime(std::chrono::days(20'000))};
  MemoryBudget memory_;
  std::mutex mutex_;
  Interceptor interceptor_;
  std::atomic<bool> fail_uploads_ = false;
  std::unique_ptr<Process> process_;
};

// With ids 1 to 7 in segments of three, the table must seal twice and go on consuming with no help.
void expectRecovery(TestCluster& cluster);

}  // namespace gamay

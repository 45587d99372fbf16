// Tables and servers for the tests of routing.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "query/routing.h"

namespace gamay {

// It has the columns `id` and `day`, which is its time column.
TableState emptyTable(const std::string& name, TableType type);

// Its servers serve it, as kOnline if it has a file and else as kConsuming.
SegmentState servedSegment(const std::string& name, const std::vector<InstanceId>& servers,
                           SegmentPhase phase = SegmentPhase::kDurable);
// The same, from a stream. It is called "<partition>_<sequence>", and starts at offset `sequence`.
SegmentState streamSegment(int32_t partition, uint32_t sequence,
                           const std::vector<InstanceId>& servers, SegmentPhase phase);

void put(TableState& table, SegmentState segment);
ClusterState clusterOf(const std::vector<TableState>& tables);

// Each segment that it is asked for by name has one row, whose id is that name. A tail's row has
// the id kTailId plus its partition.
class FakeServer final : public ServerService {
 public:
  static constexpr int64_t kTailId = 1000;

  struct Call {
    FragmentRequest request;
    FragmentReceiver receiver;
    bool is_cancelled = false;

    void sendRows() const;
    void finish(const Status& status = {}) const;
    void answer() const;
  };

  // By default it answers at once.
  std::function<void(Call&)> on_call = [](Call& call) { call.answer(); };
  // Runs before a ping is answered.
  std::function<void()> on_ping;
  Status ping_outcome;
  StreamStatus stream;
  StatisticsService* statistics_service = nullptr;

  std::vector<std::shared_ptr<Call>> calls;
  int stream_request_count = 0;

  void die();
  void freeze();
  // It answers the pings that it has let wait, and all later calls.
  void thaw();

  FragmentCanceller runFragment(FragmentRequest request, FragmentReceiver receiver) override;
  StatisticsService* statistics() override { return statistics_service; }
  void startPing(const std::function<void(Status)>& on_reply) override;
  void startDescribeStream(TableId table,
                           const std::function<void(Result<StreamStatus>)>& on_reply) override;

  Result<IngestReply> ingest(const IngestRequest& /*request*/) override { return unused(); }
  Result<StreamStatus> describeStream(TableId /*table*/) override { return unused(); }
  Result<std::vector<SegmentInfo>> describeSegments(TableId /*table*/) override { return unused(); }
  Result<DiskSpace> describeDisk() override { return unused(); }
  Result<std::string> readSegmentFile(const FileRangeRequest& /*request*/) override {
    return unused();
  }
  Status catchUp(std::chrono::milliseconds /*timeout*/) override { return unused(); }

 private:
  static Status unused() { return {ErrorCode::kInternal, "routing must not wait for a server"}; }

  bool is_frozen_ = false;
  std::vector<std::function<void(Status)>> waiting_pings_;
};

// Has the servers "A", "B" and "C".
class FakePeers final : public Peers {
 public:
  FakeServer a;
  FakeServer b;
  FakeServer c;
  std::map<InstanceId, FakeServer*> running = {{"A", &a}, {"B", &b}, {"C", &c}};

  ServerService* server(const InstanceId& id) override {
    return running.contains(id) ? running.at(id) : nullptr;
  }
  ControllerService* controller(const InstanceId& /*id*/) override { return nullptr; }
  BrokerService* broker(const InstanceId& /*id*/) override { return nullptr; }
  MinionService* minion(const InstanceId& /*id*/) override { return nullptr; }
};

}  // namespace gamay

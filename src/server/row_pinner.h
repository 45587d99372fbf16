// From the rows that a query asks for to the segments that its scans read.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "cluster/worker_service.h"
#include "server/served_table.h"

namespace gamay {

class ClusterView;
class Fetcher;
class TableHost;
struct PlanNode;

// Safe to call from any thread. Each call gives exactly the rows asked for, or kUnavailable.
class RowPinner {
 public:
  using FindHost = std::function<Result<std::shared_ptr<TableHost>>(TableId)>;

  // It pins nothing while `refusal` gives an error.
  RowPinner(ClusterView& view, FindHost find_host, std::shared_ptr<Fetcher> fetcher,
            std::function<Status()> refusal)
      : view_(view),
        find_host_(std::move(find_host)),
        fetcher_(std::move(fetcher)),
        refusal_(std::move(refusal)) {}

  Result<PinnedRows> pin(const FragmentRequest& request) const;
  // By ScanNode::id. The scans of one table share a snapshot. kConflict as TableRead says.
  Result<std::map<uint32_t, PinnedRows>> pin(const WorkerRequest& request) const;

 private:
  Result<PinnedRows> pinLake(const ScanRoute& route, const PlanNode& scan) const;
  Status addColumns(const TableHost& host, TableId table, const PlanNode& scan,
                    PinnedRows& rows) const;

  ClusterView& view_;
  const FindHost find_host_;
  const std::shared_ptr<Fetcher> fetcher_;
  const std::function<Status()> refusal_;
};

}  // namespace gamay

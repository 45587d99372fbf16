// From the rows that a query asks for to the segments that its scans read.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "cluster/worker_service.h"
#include "server/served_table.h"

namespace gamay {

class ClusterView;
class TableHost;
struct PlanNode;

// Safe to call from any thread. Each call gives exactly the rows asked for, or kUnavailable.
class RowPinner {
 public:
  using FindHost = std::function<Result<std::shared_ptr<TableHost>>(TableId)>;

  RowPinner(ClusterView& view, FindHost find_host)
      : view_(view), find_host_(std::move(find_host)) {}

  Result<PinnedRows> pin(const FragmentRequest& request) const;
  // By ScanNode::id. The scans of one table share a snapshot. kConflict as TableRead says.
  Result<std::map<uint32_t, PinnedRows>> pin(const WorkerRequest& request) const;

 private:
  Status addColumns(const TableHost& host, TableId table, const PlanNode& scan,
                    PinnedRows& rows) const;

  ClusterView& view_;
  const FindHost find_host_;
};

}  // namespace gamay

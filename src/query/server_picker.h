// Finds servers for a scan's lots, by what the broker knows of them, or says why there are none.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "query/scan_routing.h"
#include "query/server_monitor.h"

namespace gamay {

// Rows that a query needs and cannot have.
struct Shortfall {
  Status status;             // kUnavailable. It names the segments and the cause.
  bool is_hopeless = false;  // Every replica has refused one of them, so waiting will not help.
  std::set<InstanceId> silent_servers;
};

// Its arguments must outlive it.
class ServerPicker {
 public:
  ServerPicker(const RoutingSnapshot& routing, ServerMonitor& monitor)
      : routing_(routing), monitor_(monitor) {}

  ServerMonitor& monitor() const { return monitor_; }

  // The table decides whether a query keeps to one replica group.
  Choice choose(const TableScan& scan, std::vector<Demand> demands, ChoiceRules rules) const;
  // For lots that were left unplaced.
  Shortfall explain(const TableScan& scan, std::span<const LotId> lots) const;
  ServerLoad loadOf(const InstanceId& server, Instant now) const;

 private:
  std::string causeAt(const SegmentState& segment, const InstanceId& server) const;

  const RoutingSnapshot& routing_;
  ServerMonitor& monitor_;
};

// As in "segments a, b and 7 more of t_OFFLINE are unavailable: <cause>".
Status unavailable(const TableScan& scan, std::span<const SegmentState* const> segments,
                   std::string_view cause);

}  // namespace gamay

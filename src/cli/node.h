// `gamay controller`, `broker`, `server` and `minion`: one role of a cluster, in its own process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/service_options.h"
#include "cluster/records.h"
#include "common/status.h"
#include "exec/workload_options.h"

namespace gamay {

struct NodeOptions {
  Role role = Role::kServer;
  std::string zookeeper = "127.0.0.1:2181";
  std::string cluster = "gamay";
  uint32_t session_timeout_ms = 10'000;
  std::string host = "127.0.0.1";
  std::string advertised_host;  // By default, `host`.
  uint16_t port = 0;
  std::filesystem::path data_dir;  // By default, one named after the role and the port.
  std::string deep_store;          // A controller's. By default, the one that the cluster has.
  uint32_t repair_after_ms = 15 * 60'000;  // A controller's. 0 is never.
  std::optional<size_t> memory_bytes;
  std::vector<std::string> tags;  // They count when the node first joins.
  std::string cluster_secret_file;
  std::string zookeeper_login_file;
  std::string
      published_name;  // A controller's: where in ZooKeeper it lists the brokers, if at all.
  ServiceOptions service;
  WorkloadOptions workload;
};

// A YAML file's keys and values. Each key is the name of a flag, and comes once for each item of a
// list.
Result<std::vector<std::pair<std::string, std::string>>> readNodeConfig(
    const std::filesystem::path& file, const std::function<bool(const std::string&)>& takes_list);

// Joins the cluster, prints the node's id and address, and stops cleanly on SIGINT or SIGTERM.
Status runNode(const NodeOptions& options);

}  // namespace gamay

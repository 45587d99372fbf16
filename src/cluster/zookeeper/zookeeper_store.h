// The metadata store of a cluster, in ZooKeeper. It outlives the expiry of any one session.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "cluster/metadata_store.h"
#include "storage/file_system.h"

namespace gamay {

struct ZooKeeperOptions {
  std::string hosts;  // "host:port,host:port", and optionally "/chroot".
  std::string cluster;
  std::chrono::milliseconds session_timeout = std::chrono::seconds(10);

  // Where it keeps the key to its session, so that after a crash it can end that session at once
  // rather than wait for its ephemeral nodes to expire. No other live store may use the file.
  FileSystem* files = nullptr;
  Path session_file;

  // An outage can expire the sessions of nodes that are well. With this, readChanges() gives their
  // owners two session timeouts from its end to come back, before it tells that their nodes went.
  bool forgives_outages = false;

  std::string login;  // "user:password". With it, the cluster's nodes are closed to all others.
};

// Makes the cluster's nodes if need be. kUnavailable if ZooKeeper does not answer within the
// session timeout.
Result<std::unique_ptr<MetadataStore>> openZooKeeperStore(const ZooKeeperOptions& options);

}  // namespace gamay

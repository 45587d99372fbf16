// Keeps the one ZooKeeper node from which Pinot's clients can learn the brokers of each table.
#pragma once

#include <memory>
#include <string>

#include "cluster/background_loop.h"
#include "cluster/member.h"
#include "cluster/zookeeper/connection.h"
#include "cluster/zookeeper/zookeeper_store.h"

namespace gamay {

// It writes /NAME/EXTERNALVIEW/brokerResource while `member`, which must outlive it, leads.
class BrokerListing {
 public:
  BrokerListing(const ClusterMember& member, ZooKeeperOptions zookeeper, const std::string& name);

 private:
  Status publish();

  const ClusterMember& member_;
  const ZooKeeperOptions zookeeper_;
  const std::vector<std::string> paths_;  // The node comes last, after its parents.
  std::unique_ptr<ZooKeeperConnection> connection_;
  std::string last_failure_;
  BackgroundLoop loop_;
};

}  // namespace gamay

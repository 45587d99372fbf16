// Follows the tree in ZooKeeper, at a cost that depends on what changed and not on its size.
//
// A commit logs the paths that it changes, in the same multi. The feed reads the new entries, then
// those paths, then the log again: if no later commit touched what it read, that is all of one
// moment. An ephemeral node's end is not logged, so the feed also follows which sessions are live.
// Watches only say when to look.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "cluster/metadata_store.h"
#include "cluster/zookeeper/connection.h"
#include "cluster/zookeeper/layout.h"

namespace gamay {

// For one thread at a time. It carries on from one session to the next.
class ChangeFeed {
 public:
  enum class EndedSessions : uint8_t { kReport, kHoldBack };

  explicit ChangeFeed(ZooKeeperLayout layout) : layout_(std::move(layout)) {}

  // As MetadataStore::readChanges(). It sets the watches that tell of the next change.
  Result<MetadataChanges> read(ZooKeeperConnection& zookeeper, EndedSessions ended);
  // Whether the last read saw later commits that it left for the next. No watch tells of those.
  bool isBehind() const { return is_behind_; }

 private:
  using Paths = std::set<std::string>;
  using Nodes = std::map<std::string, std::optional<Znode>>;
  // Tells a commit from one of the same number in a ZooKeeper that was restored from a backup.
  struct Stamp {
    int64_t zxid = 0;
    int64_t time_ms = 0;

    static Stamp of(const Znode& node) { return {node.modified_zxid, node.modified_ms}; }
    friend bool operator==(const Stamp&, const Stamp&) = default;
  };
  struct Head {
    int32_t commit_count = 0;
    Stamp last_commit;
  };
  // Listed only when they have changed, or a commit's traffic would grow as the nodes squared.
  struct LiveSessions {
    int64_t listed_by = 0;  // The session whose watch is on them.
    int64_t zxid = 0;
    std::set<std::string> names;

    bool hasEnded(int64_t owner) const {
      return owner != 0 && !names.contains(ZooKeeperLayout::sessionName(owner));
    }
  };

  // Also brings sessions_ up to date.
  Result<Head> readHead(ZooKeeperConnection& zookeeper, bool is_latest);
  // Whether the log still holds the last commit that was given out.
  Result<bool> canResume(ZooKeeperConnection& zookeeper) const;
  // Empty if the log no longer goes back so far.
  Result<std::optional<Paths>> readLog(ZooKeeperConnection& zookeeper, std::optional<int32_t> begin,
                                       int32_t end) const;
  Status readNodes(ZooKeeperConnection& zookeeper, const Paths& paths, Nodes& nodes) const;
  Result<Nodes> readTree(ZooKeeperConnection& zookeeper) const;
  MetadataChanges takeIn(Nodes nodes, EndedSessions ended);

  const ZooKeeperLayout layout_;
  int64_t session_ = 0;
  std::optional<int32_t> position_;  // How many commits it has given out.
  Stamp last_commit_;                // The last of those.
  bool is_behind_ = false;
  LiveSessions sessions_;
  std::unordered_map<std::string, int64_t> known_;  // The zxid of each node that it has given out.
  std::map<std::string, int64_t> owners_;           // The session of each of those that has one.
};

}  // namespace gamay

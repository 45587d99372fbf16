#include "cluster/zookeeper/change_feed.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "cluster/metadata_paths.h"

namespace gamay {
namespace {

// Another round is needed only if a node is written again just as it is being read.
constexpr int kRoundsMax = 1000;
// Bounds the paths and replies that are held beside the nodes, while all of a large tree is read.
constexpr size_t kListedAtOnceMax = 32;

}  // namespace

Result<MetadataChanges> ChangeFeed::read(ZooKeeperConnection& zookeeper, EndedSessions ended) {
  GAMAY_ASSIGN_OR_RETURN(Head head, readHead(zookeeper, /*is_latest=*/true));
  const int64_t session = zookeeper.ticket().session;
  std::optional<int32_t> position = position_;
  Stamp last_commit = last_commit_;
  if (session != session_) {
    GAMAY_ASSIGN_OR_RETURN(const bool can_resume, canResume(zookeeper));
    if (!can_resume) position.reset();
  }
  Nodes nodes;
  std::optional<Paths> last_read;  // Empty until a round has read by the log.
  for (int round = 0; position != head.commit_count; ++round) {
    if (round == kRoundsMax) return Status(ErrorCode::kUnavailable, "the metadata keeps changing");
    GAMAY_ASSIGN_OR_RETURN(std::optional<Paths> paths,
                           readLog(zookeeper, position, head.commit_count));
    const auto was_just_read = [&](const std::string& path) { return last_read->contains(path); };
    if (paths && last_read && std::ranges::none_of(*paths, was_just_read)) break;

    if (paths) {
      GAMAY_RETURN_IF_ERROR(readNodes(zookeeper, *paths, nodes));
    } else {
      GAMAY_ASSIGN_OR_RETURN(nodes, readTree(zookeeper));
    }
    last_read = std::move(paths);
    position = head.commit_count;
    last_commit = head.last_commit;
    GAMAY_ASSIGN_OR_RETURN(head, readHead(zookeeper, /*is_latest=*/false));
  }
  session_ = session;
  position_ = position;
  last_commit_ = last_commit;
  is_behind_ = position != head.commit_count;
  return takeIn(std::move(nodes), ended);
}

Result<ChangeFeed::Head> ChangeFeed::readHead(ZooKeeperConnection& zookeeper, bool is_latest) {
  constexpr auto kWatch = ZooKeeperConnection::Watch::kOnce;
  const auto gone = [&] {
    return makeError(ErrorCode::kUnavailable, "{} is gone from ZooKeeper", layout_.root);
  };
  const std::array paths = {layout_.log, layout_.sessions};
  GAMAY_ASSIGN_OR_RETURN(const auto nodes, is_latest ? zookeeper.getLatest(paths, kWatch)
                                                     : zookeeper.get(paths, kWatch));
  const std::optional<Znode>& log = nodes.front();
  const std::optional<Znode>& sessions = nodes.back();
  if (!log || !sessions) return gone();

  const int64_t own_session = zookeeper.ticket().session;
  if (sessions_.listed_by != own_session || sessions_.zxid != sessions->children_zxid) {
    GAMAY_ASSIGN_OR_RETURN(const auto lists, zookeeper.children({&layout_.sessions, 1}, kWatch));
    const ZooKeeperConnection::Names& names = lists.front();
    if (!names) return gone();
    sessions_ = {own_session, sessions->children_zxid, {names->begin(), names->end()}};
  }
  return Head{log->version, Stamp::of(*log)};
}

Result<bool> ChangeFeed::canResume(ZooKeeperConnection& zookeeper) const {
  if (!position_ || *position_ == 0) return false;
  const std::string name = layout_.logEntry(*position_ - 1);
  GAMAY_ASSIGN_OR_RETURN(const auto entries, zookeeper.get({&name, 1}));
  const std::optional<Znode>& entry = entries.front();
  return entry && Stamp::of(*entry) == last_commit_;
}

Result<std::optional<ChangeFeed::Paths>> ChangeFeed::readLog(ZooKeeperConnection& zookeeper,
                                                             std::optional<int32_t> begin,
                                                             int32_t end) const {
  if (!begin || end < *begin || end - *begin > ZooKeeperLayout::kLogEntriesKept) {
    return std::optional<Paths>();
  }
  std::vector<std::string> names;
  for (int32_t number = *begin; number < end; ++number) names.push_back(layout_.logEntry(number));
  GAMAY_ASSIGN_OR_RETURN(const auto entries, zookeeper.get(names));
  Paths paths;
  for (const std::optional<Znode>& entry : entries) {
    if (!entry) return std::optional<Paths>();
    for (const auto line : std::views::split(entry->value, '\n')) {
      if (!line.empty()) paths.emplace(line.begin(), line.end());
    }
  }
  return paths;
}

Status ChangeFeed::readNodes(ZooKeeperConnection& zookeeper, const Paths& paths,
                             Nodes& nodes) const {
  std::vector<std::string> full_paths;
  for (const std::string& path : paths) full_paths.push_back(layout_.inTree(path));
  GAMAY_ASSIGN_OR_RETURN(auto found, zookeeper.get(full_paths));
  auto node = found.begin();
  for (const std::string& path : paths) nodes[path] = std::move(*node++);
  return {};
}

// What changes meanwhile is in the log, and is read again.
Result<ChangeFeed::Nodes> ChangeFeed::readTree(ZooKeeperConnection& zookeeper) const {
  Nodes nodes;
  for (const auto& [path, known] : known_) nodes[path].reset();
  for (std::vector<std::string> unlisted = {layout_.tree}; !unlisted.empty();) {
    const size_t count = std::min(unlisted.size(), kListedAtOnceMax);
    const std::span<const std::string> parents = std::span(unlisted).last(count);
    GAMAY_ASSIGN_OR_RETURN(const auto lists, zookeeper.children(parents));
    Paths children;
    for (size_t i = 0; i < parents.size(); ++i) {
      const std::string parent = parents[i].substr(layout_.tree.size());
      for (const std::string& name : lists[i].value_or(std::vector<std::string>())) {
        children.insert(paths::child(parent, name));
      }
    }
    GAMAY_RETURN_IF_ERROR(readNodes(zookeeper, children, nodes));
    unlisted.resize(unlisted.size() - count);
    for (const std::string& path : children) {
      const std::optional<Znode>& node = nodes[path];
      if (node && node->has_children) unlisted.push_back(layout_.inTree(path));
    }
  }
  return nodes;
}

// Returns what differs from the nodes that it knew.
MetadataChanges ChangeFeed::takeIn(Nodes nodes, EndedSessions ended) {
  if (ended == EndedSessions::kReport) {
    for (const auto& [path, owner] : owners_) {
      if (sessions_.hasEnded(owner)) nodes.try_emplace(path);
    }
  }

  MetadataChanges changes;
  // Each is freed as it is taken, since a first reading is as large as the whole tree.
  for (auto entry = nodes.begin(); entry != nodes.end(); entry = nodes.erase(entry)) {
    auto& [path, node] = *entry;
    const auto known = known_.find(path);
    const auto owner = owners_.find(path);
    if (node && !sessions_.hasEnded(node->owner)) {
      if (known != known_.end() && known->second == node->modified_zxid) continue;
      known_[path] = node->modified_zxid;
      if (owner != owners_.end()) owners_.erase(owner);
      if (node->owner != 0) owners_.emplace(path, node->owner);
      changes.emplace_hint(changes.end(), path,
                           MetadataNode{std::move(node->value), node->version});
    } else if (known != known_.end()) {
      if (owner != owners_.end()) {
        if (ended == EndedSessions::kHoldBack && sessions_.hasEnded(owner->second)) continue;
        owners_.erase(owner);
      }
      known_.erase(known);
      changes.emplace_hint(changes.end(), path, std::nullopt);
    }
  }
  return changes;
}

}  // namespace gamay

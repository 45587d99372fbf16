#include "cluster/restore.h"

#include <algorithm>
#include <ranges>

#include "cluster/metadata_paths.h"
#include "cluster/state_builder.h"
#include "common/value_text.h"

namespace gamay {
namespace {

using Kind = MetadataOp::Kind;

constexpr size_t kOpsPerCommit = 1000;
constexpr size_t kBytesPerCommit = kCommitBytesMax / 4;

std::vector<std::string> childrenIfAny(MetadataStore& store, const std::string& path) {
  Result<std::vector<std::string>> names = store.children(path);
  if (names.status().code() == ErrorCode::kNotFound) return {};
  return valueOrFail(std::move(names));
}

std::optional<NodeVersion> versionOf(MetadataStore& store, const std::string& path) {
  const Result<MetadataNode> node = store.get(path);
  if (node.status().code() == ErrorCode::kNotFound) return std::nullopt;
  return valueOrFail(node).version;
}

MetadataOp writeOf(MetadataStore& store, const std::string& path, std::string value) {
  const std::optional<NodeVersion> version = versionOf(store, path);
  return {version ? Kind::kSet : Kind::kCreate, path, std::move(value),
          version.value_or(kAnyVersion)};
}

void requireNoLiveNode(MetadataStore& store) {
  if (const auto live = childrenIfAny(store, paths::kInstances); !live.empty()) {
    fail(ErrorCode::kConflict,
         "{} is live: stop every node, and wait for its session to end, before a restore",
         live.front());
  }
}

void requireEmpty(MetadataStore& store) {
  for (const char* root :
       {paths::kTables, paths::kSchemas, paths::kSegments, paths::kViews, paths::kLake}) {
    if (childrenIfAny(store, root).empty()) continue;
    fail(ErrorCode::kConflict,
         "the metadata is not empty: it has schemas, views, tables or deleted tables, which a "
         "restore would overwrite");
  }
}

// Returns the marker's version, which fences a restore that another has taken over from.
NodeVersion begin(MetadataStore& store) {
  requireNoLiveNode(store);
  const std::optional<NodeVersion> unfinished = versionOf(store, paths::kRestore);
  if (!unfinished) requireEmpty(store);
  const std::array<MetadataOp, 2> ops = {
      writeOf(store, paths::kController, ""),
      MetadataOp{unfinished ? Kind::kSet : Kind::kCreate, paths::kRestore, "",
                 unfinished.value_or(kAnyVersion)}};
  failIfError(store.commit(ops));

  // A node lists itself and then looks for the marker, so one of the two sees the other.
  const Status is_alone = catchFailure([&] { requireNoLiveNode(store); });
  if (!is_alone.ok() && !unfinished) {
    const MetadataOp undo{Kind::kRemove, paths::kRestore, "", 0};
    failIfError(store.commit({&undo, 1}));
  }
  failIfError(is_alone);
  return unfinished ? *unfinished + 1 : 0;
}

// A path sorts after its parent's, so removals go backwards and the rest forwards.
std::vector<MetadataOp> opsToMatch(const MetadataChanges& present, const StoredNodes& wanted) {
  std::vector<MetadataOp> ops;
  for (const auto& [path, node] : std::views::reverse(present)) {
    // Tasks are in no backup. They were planned for another state, and are planned again.
    const bool is_ours = paths::isLasting(path) || path.starts_with(paths::kSegments) ||
                         path.starts_with(paths::kTasks);
    if (node && is_ours && !wanted.find(path)) ops.push_back({Kind::kRemove, path});
  }
  for (const auto& [path, node] : wanted) {
    const auto found = present.find(path);
    if (found == present.end() || !found->second) {
      ops.push_back({Kind::kCreate, path, node->value});
    } else if (found->second->value != node->value) {
      ops.push_back({Kind::kSet, path, node->value});
    }
  }
  return ops;
}

void commitInBatches(MetadataStore& store, std::vector<MetadataOp> ops, NodeVersion marker) {
  for (auto next = ops.begin(); next != ops.end();) {
    std::vector<MetadataOp> batch = {{Kind::kCheck, paths::kRestore, "", marker}};
    for (size_t bytes = 0; next != ops.end() && batch.size() < kOpsPerCommit; ++next) {
      bytes += next->path.size() + next->value.size();
      if (bytes > kBytesPerCommit && batch.size() > 1) break;
      batch.push_back(std::move(*next));
    }
    failIfError(store.commit(batch).withContext("the restore was cut short, so run it again"));
  }
}

}  // namespace

Result<BackupName> chooseBackup(std::span<const BackupName> names, std::string_view wanted) {
  if (names.empty()) return Status(ErrorCode::kNotFound, "the deep store holds no backup");
  if (!wanted.empty()) {
    const auto found = std::ranges::find(names, wanted, &BackupName::text);
    if (found != names.end()) return *found;
    return makeError(ErrorCode::kNotFound, "the deep store holds no backup {}; see --list",
                     quoteForMessage(wanted));
  }
  if (names.front().series != names.back().series) {
    return Status(ErrorCode::kInvalidArgument,
                  "the deep store holds the backups of more than one cluster: see --list, and name "
                  "one with --backup");
  }
  return names.back();
}

Result<std::shared_ptr<const ClusterState>> stateOf(const Backup& backup) {
  StateBuilder builder;
  for (const auto& [path, node] : backup.nodes) {
    GAMAY_RETURN_IF_ERROR(builder.update(path, *node).withContext(path));
  }
  return builder.build();
}

Status restoreBackup(MetadataStore& store, const Backup& backup, const BackupName& last_in_series,
                     const std::string& deep_store_uri) {
  return catchFailure([&] {
    const NodeVersion marker = begin(store);
    commitInBatches(store, opsToMatch(valueOrFail(store.readChanges()), backup.nodes), marker);

    std::vector<MetadataOp> ops = {{Kind::kRemove, paths::kRestore, "", marker},
                                   writeOf(store, paths::kBackup, last_in_series.text())};
    if (!deep_store_uri.empty()) ops.push_back(writeOf(store, paths::kDeepStore, deep_store_uri));
    failIfError(store.commit(ops));
  });
}

}  // namespace gamay

#include "cli/restore_command.h"

#include <fmt/chrono.h>

#include "cli/front_door.h"
#include "cli/printing.h"
#include "cli/roles.h"
#include "cluster/deep_store_uri.h"
#include "cluster/deleted_data.h"
#include "cluster/embedded_metadata.h"
#include "cluster/restore.h"
#include "cluster/zookeeper/zookeeper_store.h"

namespace gamay {
namespace {

constexpr size_t kMissingFilesShownMax = 10;

// Throws a Failure unless all of its records can be read.
std::string describe(const Backup& backup) {
  const std::shared_ptr<const ClusterState> state = valueOrFail(stateOf(backup));
  size_t segment_count = 0;
  uint64_t row_count = 0;
  for (const auto& [table_name, table] : state->tables) {
    for (const auto& [name, segment] : table->segments) {
      if (!segment->record.file || !table->isVisible(segment->record)) continue;
      ++segment_count;
      row_count += segment->record.file->row_count;
    }
  }
  const std::chrono::sys_seconds taken{std::chrono::seconds(backup.taken_ms / 1000)};
  return fmt::format("taken {:%FT%TZ}: {} tables, {} sealed segments, {} sealed rows", taken,
                     state->tables.size(), segment_count, row_count);
}

void printBackups(DeepStore& deep_store, std::span<const BackupName> names) {
  if (names.empty()) printProgress("The deep store holds no backup");
  for (const BackupName& name : names) {
    const Result<std::string> text =
        catchFailure([&] { return describe(valueOrFail(readBackup(deep_store, name))); });
    printProgress(fmt::format("{}  {}", name.text(),
                              text.ok() ? *text : "unusable: " + text.status().message()));
  }
}

// One lost file should not cost the other tables, so it is only a warning.
void warnOfMissingFiles(DeepStore& deep_store, const Backup& backup) {
  const WallTime now = SystemClock().now();
  size_t count = 0;
  for (const TableId table : tablesNeeded(backup.nodes, now)) {
    std::set<std::string> missing = filesNeeded(backup.nodes, table, now);
    for (const std::string& file : valueOrFail(deep_store.list(table))) missing.erase(file);
    for (const std::string& file : missing) {
      if (++count > kMissingFilesShownMax) continue;
      printWarning(fmt::format("the deep store lacks {}/{}", idText(table), file));
    }
  }
  if (count == 0) return;
  printWarning(fmt::format(
      "{} files are missing; queries that need them fail until those segments are uploaded again "
      "or deleted",
      count));
}

void writeMetadata(const RestoreOptions& options, const Backup& backup, const BackupName& last,
                   const std::string& deep_store_uri) {
  if (options.data_dir.empty()) {
    const auto store = valueOrFail(openZooKeeperStore(
        {.hosts = options.zookeeper,
         .cluster = options.cluster,
         .login = readSecretFile(options.zookeeper_login_file, "--zk-auth-file")}));
    failIfError(restoreBackup(*store, backup, last, deep_store_uri));
    return;
  }
  const ProcessResources process(options.data_dir, std::nullopt);  // It locks the folder.
  const auto metadata =
      valueOrFail(EmbeddedMetadata::open(process.files, options.data_dir / "metadata"));
  failIfError(restoreBackup(*metadata->openSession(), backup, last, ""));
}

}  // namespace

Status runRestore(const RestoreOptions& options) {
  return catchFailure([&] {
    if (options.deep_store.empty() && options.data_dir.empty()) {
      fail(ErrorCode::kInvalidArgument,
           "give a cluster's --deep-store, or a standalone's --data-dir");
    }
    const std::string uri = absoluteDeepStoreUri(
        options.data_dir.empty() ? options.deep_store : (options.data_dir / "deep-store").string());
    const auto deep_store = valueOrFail(openDeepStore(uri, localFileSystem()));
    const std::vector<BackupName> names = valueOrFail(listBackups(*deep_store));
    if (options.only_lists) {
      printBackups(*deep_store, names);
      return;
    }

    const BackupName name = valueOrFail(chooseBackup(names, options.backup));
    const Result<Backup> backup = readBackup(*deep_store, name);
    if (!backup.ok()) {
      fail(backup.status().code(), "{}; see --list, and name another with --backup",
           backup.status().message());
    }
    const std::string description = describe(*backup);
    warnOfMissingFiles(*deep_store, *backup);
    const auto last =
        std::ranges::find(names.rbegin(), names.rend(), name.series, &BackupName::series);
    writeMetadata(options, *backup, *last, uri);
    printProgress(fmt::format("Restored {}, {}", name.text(), description));
  });
}

}  // namespace gamay

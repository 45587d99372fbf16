// `gamay restore`: writes a backup from the deep store into an empty ZooKeeper or data folder.
#pragma once

#include <filesystem>
#include <string>

#include "common/status.h"

namespace gamay {

struct RestoreOptions {
  std::string deep_store;  // By default, that of `data_dir`.
  std::string zookeeper = "127.0.0.1:2181";
  std::string zookeeper_login_file;
  std::string cluster = "gamay";
  std::filesystem::path data_dir;  // A standalone's, to be restored in place of a cluster.
  std::string backup;              // By default, the newest.
  bool only_lists = false;
};

Status runRestore(const RestoreOptions& options);

}  // namespace gamay

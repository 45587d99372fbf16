// Where each record is kept in the metadata store.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/ids.h"

namespace gamay::paths {

inline constexpr const char* kController = "/controller";
inline constexpr const char* kDeleted = "/deleted";
inline constexpr const char* kInstances = "/instances";
inline constexpr const char* kJobs = "/jobs";
inline constexpr const char* kLake = "/lake";
inline constexpr const char* kLogicalTables = "/logical-tables";
inline constexpr const char* kNodes = "/nodes";
inline constexpr const char* kRebalances = "/rebalances";
inline constexpr const char* kReloads = "/reloads";
inline constexpr const char* kSchemas = "/schemas";
inline constexpr const char* kSegments = "/segments";
inline constexpr const char* kTables = "/tables";
inline constexpr const char* kTasks = "/tasks";
inline constexpr const char* kViews = "/views";

// Ephemeral. Its value is the leader's instance id.
inline constexpr const char* kLeader = "/controller/leader";
// Its version is the leader's epoch.
inline constexpr const char* kEpoch = "/controller/epoch";
// In a cluster. Its value is the deep store's URI, which holds no secret.
inline constexpr const char* kDeepStore = "/controller/deep-store";
// Its value names the last backup that was begun.
inline constexpr const char* kBackup = "/controller/backup";
// Present while a backup is only partly restored.
inline constexpr const char* kRestore = "/controller/restore";

// Parts a segment's name from a server's in the name of a replica's node. No name may hold it.
inline constexpr char kReplicaSeparator = '@';
// Begins the name of a swap's node, which is beside its table's buckets.
inline constexpr std::string_view kSwapPrefix = "swap-";

std::string child(std::string_view parent, std::string_view name);
std::string segmentsOf(TableId table);
// Segments are spread over 256 buckets, so that no list of children grows long.
std::string bucketOf(TableId table, std::string_view segment);
std::string segment(TableId table, std::string_view name);
std::string swap(TableId table, std::string_view id);
std::string replica(TableId table, std::string_view segment_name, const InstanceId& server);

// Whether a backup holds it: it declares what should exist, rather than what some node is doing.
bool isLasting(std::string_view path);

// "/a/b" gives "a" and "b".
std::vector<std::string_view> split(std::string_view path);

}  // namespace gamay::paths

#include "cluster/metadata_paths.h"

#include <fmt/format.h>

#include <ranges>

#include "common/checksum.h"

namespace gamay::paths {

std::string child(std::string_view parent, std::string_view name) {
  return fmt::format("{}/{}", parent, name);
}

std::string segmentsOf(TableId table) { return child(kSegments, idText(table)); }

std::string bucketOf(TableId table, std::string_view segment) {
  return fmt::format("{}/{:02x}", segmentsOf(table), checksumOf(segment) & 0xff);
}

std::string segment(TableId table, std::string_view name) {
  return child(bucketOf(table, name), name);
}

std::string swap(TableId table, std::string_view id) {
  return fmt::format("{}/{}{}", segmentsOf(table), kSwapPrefix, id);
}

std::string replica(TableId table, std::string_view segment_name, const InstanceId& server) {
  return segment(table, segment_name) + kReplicaSeparator + server;
}

bool isLasting(std::string_view path) {
  const std::string_view root = path.substr(0, path.find('/', 1));
  if (root == kSegments) return path.find(kReplicaSeparator) == std::string_view::npos;
  return root == kDeleted || root == kNodes || root == kSchemas || root == kTables ||
         root == kLogicalTables || root == kViews || root == kLake;
}

std::vector<std::string_view> split(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(path.substr(1), '/')) {
    parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

}  // namespace gamay::paths

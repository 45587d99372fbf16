// Makes a snapshot of an Iceberg table: its data files, each with the delete files that apply.
#include <absl/strings/strip.h>

#include <unordered_map>

#include <nlohmann/json.hpp>

#include "common/json_depth.h"
#include "common/limits.h"
#include "common/value_text.h"
#include "ingest/avro/avro_file.h"
#include "ingest/gzip.h"
#include "lake/formats/iceberg_manifest.h"
#include "storage/file_store.h"
#include "storage/string_file.h"

namespace gamay {
namespace {

using Entries = std::shared_ptr<const std::vector<IcebergEntry>>;

bool isMetadataFile(std::string_view location) {
  return location.ends_with(".metadata.json") || location.ends_with(".metadata.json.gz");
}

std::string readMetadataText(const LakeAccess& access, const std::string& path) {
  std::string text = access.readWhole(path);
  if (!isGzip(text)) return text;
  StringFile plain;
  failIfError(gunzip(text, limits::decompressed_size, plain));
  return plain.take();
}

// A table that was dropped without its files leaves metadata with higher numbers than its
// successor's.
void requireOneTable(const LakeAccess& access, const std::string& highest,
                     const std::string& latest) {
  const auto uuid_in = [&](const std::string& path) {
    return namingFile(path, [&] {
      return nlohmann::json::parse(boundedJson(readMetadataText(access, path)))
          .value("table-uuid", "");
    });
  };
  if (highest == latest || uuid_in(highest) == uuid_in(latest)) return;
  fail(ErrorCode::kUnsupported,
       "{} and {} belong to two tables; use a catalog, or remove the dropped table's metadata",
       highest, latest);
}

// They are called "v7.metadata.json" or "00007-<uuid>.metadata.json". A commit that failed may
// leave one behind, which only the table's catalog can tell.
std::string findNewestMetadata(const LakeAccess& access, const std::string& table) {
  std::tuple<int64_t, int64_t, std::string> highest(-1, 0, "");
  std::tuple<int64_t, int64_t, std::string> latest(INT64_MIN, 0, "");
  for (const StoredFile& file : access.list(table + "/metadata", /*is_recursive=*/false)) {
    std::string_view name = fileNameOf(file.location);
    const std::string_view ends = absl::ConsumePrefix(&name, "v") ? "." : "-";
    const std::string_view digits = name.substr(0, name.find(ends));
    constexpr size_t kUuidStartSize = 8;  // That of a temporary file may be all digits.
    const std::optional<int64_t> number = parseInteger(digits);
    if (!number || !isMetadataFile(name) || (ends == "-" && digits.size() == kUuidStartSize))
      continue;
    highest = std::max(highest, {*number, file.modified_ms, file.location});
    latest = std::max(latest, {file.modified_ms, *number, file.location});
  }
  if (std::get<0>(highest) < 0)
    fail(ErrorCode::kNotFound, "{} is no Iceberg table: it has no metadata file", table);
  requireOneTable(access, std::get<2>(highest), std::get<2>(latest));
  return std::get<2>(highest);
}

std::vector<IcebergManifest> manifestsOf(const LakeAccess& access, const IcebergMetadata& table) {
  std::vector<IcebergManifest> manifests;
  if (table.manifest_list.empty()) {
    if (!table.manifests.empty() && table.specs.size() > 1)
      fail(ErrorCode::kUnsupported,
           "a snapshot with no manifest list is supported only under one partition spec");
    for (const std::string& path : table.manifests) manifests.push_back({path, table.default_spec});
    return manifests;
  }
  const std::string location = LakeStore::locationOf(table.manifest_list);
  namingFile(location, [&] {
    const std::string content = access.readWhole(location);
    forEachAvroRecord(*inputOfBytes(content), [&](const AvroValue& entry) {
      manifests.push_back(
          {std::string(entry["manifest_path"].bytes()), entry["partition_spec_id"].integer(),
           entry["sequence_number"].integerOr(0), entry["manifest_length"].integer()});
    });
  });
  return manifests;
}

class DeleteIndex {
 public:
  void add(const IcebergEntry& entry) {
    (entry.only_target.empty() ? by_partition_[entry.partition] : by_target_[entry.only_target])
        .push_back(&entry);
  }

  std::shared_ptr<const LakeFile> applyTo(const IcebergEntry& entry) const {
    std::vector<std::shared_ptr<const DeleteFile>> found;
    const auto search = [&](const Lists& lists, const std::string& key, bool only_equality) {
      const auto list = lists.find(key);
      if (list == lists.end()) return;
      for (const IcebergEntry* other : list->second) {
        // A commit may delete its own rows by position, but not by value.
        if (other->deletes->keys ? other->sequence > entry.sequence
                                 : !only_equality && other->sequence >= entry.sequence)
          found.push_back(other->deletes);
      }
    };
    search(by_target_, entry.data->stored.location, false);
    search(by_partition_, entry.partition, false);
    if (!entry.partition.empty()) search(by_partition_, "", true);
    if (found.empty()) return entry.data;
    LakeFile file = *entry.data;
    file.deletes = std::move(found);
    return std::make_shared<const LakeFile>(std::move(file));
  }

 private:
  using Lists = std::unordered_map<std::string, std::vector<const IcebergEntry*>>;

  Lists by_partition_;
  Lists by_target_;
};

SharedSnapshot snapshotOf(const SnapshotRequest& request, const IcebergMetadata& table) {
  if (request.isAnsweredBy(table.version)) return request.previous;
  const std::vector<IcebergManifest> manifests = manifestsOf(request.access, table);
  std::vector<Entries> lists(manifests.size());
  request.access.fetcher.forEach(lists.size(), [&](size_t i) {
    lists[i] = readManifest(request.access, manifests[i], table);
  });

  DeleteIndex deletes;
  std::vector<const IcebergEntry*> data;
  for (const Entries& entries : lists) {
    for (const IcebergEntry& entry : *entries)
      entry.data ? data.push_back(&entry) : deletes.add(entry);
  }
  LakeSnapshot snapshot{table.location, table.version, table.schema};
  for (const IcebergEntry* entry : data) snapshot.files.push_back(deletes.applyTo(*entry));
  return std::make_shared<const LakeSnapshot>(std::move(snapshot));
}

}  // namespace

SharedSnapshot readIcebergFrom(const SnapshotRequest& request, std::string_view metadata) {
  return snapshotOf(request, namingFile("the table's metadata", [&] {
                      return IcebergMetadata::parse(metadata, request.as_of, request.lists_as_json);
                    }));
}

SharedSnapshot readIceberg(const SnapshotRequest& request, const std::string& location) {
  const std::string path =
      isMetadataFile(location) ? location : findNewestMetadata(request.access, location);
  return snapshotOf(request, namingFile(path, [&] {
                      return IcebergMetadata::parse(readMetadataText(request.access, path),
                                                    request.as_of, request.lists_as_json);
                    }));
}

}  // namespace gamay

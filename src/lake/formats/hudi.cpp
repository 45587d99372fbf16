// A copy-on-write Hudi table: the newest committed file of each file group that is not replaced.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <nlohmann/json.hpp>
#include <set>

#include "common/json_depth.h"
#include "common/value_text.h"
#include "ingest/avro/avro_file.h"
#include "lake/formats/listed_files.h"
#include "storage/file_store.h"

namespace gamay {
namespace {

using Properties = std::map<std::string, std::string, std::less<>>;

constexpr int64_t kTableVersionMax = 9;
// From this one on, the timeline has a folder of its own.
constexpr int64_t kTimelineFolderVersion = 8;

Properties readProperties(std::string_view text) {
  Properties properties;
  for (const std::string_view line : absl::StrSplit(text, absl::ByAnyChar("\r\n"))) {
    const std::pair<std::string, std::string> entry = absl::StrSplit(line, absl::MaxSplits('=', 1));
    properties[entry.first] = absl::StrReplaceAll(entry.second, {{"\\", ""}});
  }
  return properties;
}

void requireSupported(Properties& properties, int64_t version) {
  const auto refuse = [](std::string_view what) {
    fail(ErrorCode::kUnsupported, "Hudi's {} is not supported", what);
  };
  if (version > kTableVersionMax) refuse(fmt::format("table version {}", version));
  if (const std::string& type = properties["hoodie.table.type"];
      !type.empty() && type != "COPY_ON_WRITE")
    refuse(fmt::format("table type {}, with its log files,", quoteForMessage(type)));
  if (!properties["hoodie.bootstrap.base.path"].empty()) refuse("bootstrapping");
  if (properties["hoodie.datasource.write.drop.partition.columns"] == "true")
    refuse("drop.partition.columns");
  if (const std::string& format = properties["hoodie.table.base.file.format"];
      !format.empty() && format != "PARQUET" && format != "ORC")
    refuse(fmt::format("file format {}", quoteForMessage(format)));
}

class Timeline {
 public:
  // Its files are "<instant>[_<completion>].<action>[.requested|.inflight]".
  Timeline(const LakeAccess& access, const std::string& folder) {
    for (const StoredFile& file : access.list(folder, /*is_recursive=*/false)) {
      const std::string_view name = fileNameOf(file.location);
      if (!absl::ascii_isdigit(name.front())) continue;
      const std::string instant(name.substr(0, name.find_first_of("_.")));
      const bool is_replacement = name.ends_with(".replacecommit");
      if (is_replacement || name.ends_with(".commit")) completed_.insert(instant);
      if (name.ends_with(".savepoint")) saved_.insert(instant);
      if (is_replacement) namingFile(file.location, [&] { addReplaced(access, file); });
      if (name.ends_with(".requested") || name.ends_with(".inflight")) begun_.insert(instant);
    }
    const auto first = std::ranges::find_if(
        completed_, [&](const std::string& each) { return !saved_.contains(each); });
    if (first != completed_.end()) first_unarchived_ = *first;
  }

  // Only those that have completed are ever archived.
  bool isCommitted(const std::string& instant) const {
    return completed_.contains(instant) ||
           (instant < first_unarchived_ && !begun_.contains(instant));
  }
  bool isReplaced(const std::string& group) const { return replaced_.contains(group); }

  static std::string groupOf(std::string_view partition, std::string_view file_id) {
    return fmt::format("{}{}/{}", partition.empty() ? "" : "/", partition, file_id);
  }

 private:
  using Groups = std::vector<std::string>;

  static Groups parseReplaced(const std::string& content) {
    constexpr std::string_view kKey = "partitionToReplaceFileIds";
    Groups groups;
    if (content.starts_with("Obj")) {
      forEachAvroRecord(*inputOfBytes(content), [&](const AvroValue& commit) {
        const std::vector<AvroValue>& entries = commit[kKey].items();
        for (size_t i = 0; i + 1 < entries.size(); i += 2) {
          for (const AvroValue& id : entries[i + 1].items())
            groups.push_back(groupOf(entries[i].bytes(), id.bytes()));
        }
      });
    } else if (!content.empty()) {
      const nlohmann::json commit = nlohmann::json::parse(boundedJson(content));
      for (const auto& [partition, ids] : commit.at(kKey).items()) {
        for (const nlohmann::json& id : ids)
          groups.push_back(groupOf(partition, id.get<std::string>()));
      }
    }
    return groups;
  }

  void addReplaced(const LakeAccess& access, const StoredFile& file) {
    const CacheKey key = access.keyOf(file).with(CacheKey::Part::kMetadata);
    auto groups = access.memory().find<Groups>(key);
    if (!groups) {
      groups = access.memory().keep(
          key, std::make_shared<const Groups>(parseReplaced(access.readWhole(file.location))),
          file.size_bytes);
    }
    replaced_.insert(groups->begin(), groups->end());
  }

  std::set<std::string> completed_;
  std::set<std::string> begun_;
  std::set<std::string> saved_;
  std::set<std::string> replaced_;
  std::string first_unarchived_;
};

}  // namespace

SharedSnapshot readHudi(const SnapshotRequest& request, const std::string& location) {
  request.requireNewest("a Hudi table");
  const LakeAccess& access = request.access;
  Properties properties = readProperties(access.readWhole(location + "/.hoodie/hoodie.properties"));
  const int64_t version = parseInteger(properties["hoodie.table.version"]).value_or(0);
  requireSupported(properties, version);
  // It is read before the files are listed, so they include all that it commits.
  const Timeline timeline(
      access, location + (version < kTimelineFolderVersion ? "/.hoodie" : "/.hoodie/timeline"));

  // A data file is "<file id>_<write token>_<instant>.parquet".
  std::map<std::string, std::pair<std::string, StoredFile>> newest;
  for (StoredFile& file : access.list(location, /*is_recursive=*/true)) {
    const std::string_view path = std::string_view(file.location).substr(location.size());
    if (path.starts_with("/.hoodie/.schema/") && path.ends_with(".schemacommit"))
      fail(ErrorCode::kUnsupported, "Hudi's schema on read is not supported");
    const std::string_view name = fileNameOf(path);
    if (path.starts_with("/.hoodie/") || name.starts_with('.')) continue;
    if (name.ends_with(".orc")) file.layout = FileLayout::kOrc;
    const std::vector<std::string_view> parts =
        absl::StrSplit(name.substr(0, name.rfind('.')), '_');
    if (parts.size() < 3 || (file.layout != FileLayout::kOrc && !name.ends_with(".parquet")))
      continue;
    const std::string instant(parts.back());
    const std::string group(path.substr(0, path.size() - name.size() + parts.front().size()));
    if (timeline.isCommitted(instant) && !timeline.isReplaced(group) &&
        newest[group].first <= instant)
      newest[group] = {instant, std::move(file)};
  }
  ListedTable table{
      .location = location,
      .stored_partition_columns = absl::StrSplit(properties["hoodie.table.partition.fields"], ',')};
  // The last commit's files come first, since they have the columns in their present order.
  std::multimap<std::string, StoredFile, std::greater<>> by_instant;
  for (auto& [group, entry] : newest) by_instant.insert(std::move(entry));
  for (auto& [instant, file] : by_instant) table.files.push_back({std::move(file)});
  return describeListedFiles(request, std::move(table));
}

}  // namespace gamay

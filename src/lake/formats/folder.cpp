// A folder of Parquet or ORC files, whose subfolders may be named "column=value".
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "common/value_text.h"
#include "lake/formats/listed_files.h"
#include "net/http.h"

namespace gamay {
namespace {

// Such a folder holds files that no longer count, or that do not yet.
void refuseTableFormats(const std::string& folder, std::string_view location) {
  const std::string_view path = location.substr(folder.size());
  const auto refuse = [&](std::string_view format) {
    fail(ErrorCode::kUnsupported, "{} holds a table of another format; define that USING {}",
         folder, format);
  };
  if (absl::StrContains(path, "/_delta_log/")) refuse("delta");
  if (absl::StrContains(path, "/.hoodie/") || path.ends_with("/.hoodie_partition_metadata"))
    refuse("hudi");
  if (absl::StrContains(path, "/metadata/") && path.ends_with(".metadata.json")) refuse("iceberg");
  if (path.ends_with("/_orc_acid_version"))
    fail(ErrorCode::kUnsupported, "{} is a transactional Hive table, which is not supported",
         folder);
}

// A number keeps its text if it would be written otherwise, as "007" would.
Type typeOfPartition(std::string_view text) {
  const std::optional<int64_t> integer = parseInteger(text);
  if (integer && fmt::to_string(*integer) == text) return TypeId::kLong;
  return parseDate(text) ? TypeId::kDate : TypeId::kString;
}

using PartitionTexts = std::map<ColumnId, std::optional<std::string>>;

// Adds what they show to `fields`.
PartitionTexts partitionsOf(std::string_view path, std::vector<LakeField>& fields) {
  PartitionTexts texts;
  for (const std::string_view step : absl::StrSplit(path.substr(0, path.rfind('/')), '/')) {
    const size_t equals = step.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    const std::string name = percentDecode(step.substr(0, equals));
    auto field = std::ranges::find_if(
        fields, [&](const LakeField& each) { return absl::EqualsIgnoreCase(each.name, name); });
    if (field == fields.end()) field = fields.insert(field, {.name = name});
    const std::string text = percentDecode(step.substr(equals + 1));
    std::optional<std::string>& value = texts[columnIdFor(name)];
    if (text == kHiveNullPartition) continue;
    const Type type = typeOfPartition(text);
    field->type = field->type == TypeId::kUnknown || field->type == type ? type : TypeId::kString;
    value = text;
  }
  return texts;
}

}  // namespace

SharedSnapshot readFolder(const SnapshotRequest& request, const std::string& location,
                          FileLayout layout) {
  request.requireNewest("a folder of files");
  ListedTable table{location};
  std::vector<PartitionTexts> texts;
  for (StoredFile& file : request.access.list(location, /*is_recursive=*/true)) {
    refuseTableFormats(location, file.location);
    // Hive leaves empty files for empty buckets.
    if (file.size_bytes == 0 || isHiddenFile(location, file.location)) continue;
    texts.push_back(partitionsOf(std::string_view(file.location).substr(location.size()),
                                 table.partition_fields));
    file.layout = layout;
    table.files.push_back({std::move(file)});
  }
  // A lost mount must not pass for an empty table.
  if (table.files.empty() && !request.access.store.hasFolder(location, request.access.patience))
    fail(request.previous ? ErrorCode::kIoError : ErrorCode::kNotFound,
         "the folder {} does not exist", location);
  for (LakeField& field : table.partition_fields) {
    if (field.type == TypeId::kUnknown) field.type = TypeId::kString;
    const ColumnId id = columnIdFor(field.name);
    for (size_t i = 0; i < texts.size(); ++i) {
      // A file outside such a folder may store the column itself.
      if (const auto text = texts[i].find(id); text != texts[i].end())
        table.files[i].constants[id] = partitionValueOf(field, text->second);
    }
  }
  return describeListedFiles(request, std::move(table));
}

}  // namespace gamay

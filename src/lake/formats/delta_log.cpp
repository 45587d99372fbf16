#include "lake/formats/delta_log.h"

#include <absl/strings/str_split.h>

#include <ranges>

#include "common/json_depth.h"
#include "common/value_text.h"
#include "lake/files/file_outline.h"
#include "storage/file_store.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 3> kLastingActions = {"protocol", "metaData", "add"};

// A file may be removed with one deletion vector, and added with another in the same commit.
std::string keyOfFile(const Json& action) {
  const Json vector = action.value("deletionVector", Json());
  std::string key = action.at("path");
  if (vector.is_null()) return key;
  return fmt::format("{}\n{}{}", key, vector.at("pathOrInlineDv").dump(),
                     vector.value("offset", Json()).dump());
}

void apply(std::string_view kind, Json action, DeltaState& state) {
  if (kind == "add") {
    const std::string key = keyOfFile(action);
    state.adds[key] = std::move(action);
  } else if (kind == "remove") {
    state.adds.erase(keyOfFile(action));
  } else if (kind == "protocol") {
    state.protocol = std::move(action);
  } else if (kind == "metaData") {
    state.metadata = std::move(action);
  }
}

}  // namespace

DeltaLog::DeltaLog(const LakeAccess& access, const std::string& table_location)
    : access_(access), folder_(table_location + "/_delta_log") {
  // "<version>.json", "<version>.checkpoint[.<part>.<parts>].parquet".
  std::map<std::pair<int64_t, size_t>, std::vector<StoredFile>> parts;
  for (const StoredFile& file : access.list(folder_, /*is_recursive=*/false)) {
    const std::vector<std::string_view> name = absl::StrSplit(fileNameOf(file.location), '.');
    const std::optional<int64_t> version = parseInteger(name.front());
    if (!version || name.size() < 2) continue;
    if (name.size() == 2 && name[1] == "json") commits_[*version] = file;
    if (name[1] != "checkpoint") continue;
    has_v2_checkpoint_ = has_v2_checkpoint_ || name.size() == 4;
    if (name.size() == 4 || name.back() != "parquet") continue;
    const size_t count = name.size() == 5 ? parseInteger(name[3]).value_or(0) : 1;
    std::vector<StoredFile>& found = parts[{*version, count}];
    found.push_back(file);
    if (found.size() == count) checkpoints_[*version] = found;
  }
  if (commits_.empty() && checkpoints_.empty())
    fail(ErrorCode::kNotFound, "{} is no Delta table: it has no commit in _delta_log",
         table_location);
}

std::shared_ptr<const std::string> DeltaLog::textOf(const StoredFile& commit) const {
  const CacheKey key = access_.keyOf(commit).with(CacheKey::Part::kMetadata);
  if (auto known = access_.memory().find<std::string>(key)) return known;
  return access_.memory().keep(
      key, std::make_shared<const std::string>(access_.readWhole(commit.location)),
      commit.size_bytes);
}

std::optional<int64_t> DeltaLog::recordedTimeOf(const StoredFile& commit) const {
  return namingFile(commit.location, [&] {
    const auto text = textOf(commit);
    const Json first = Json::parse(boundedJson(text->substr(0, text->find('\n'))));
    const Json time = first.value(Json::json_pointer("/commitInfo/inCommitTimestamp"), Json());
    return time.is_null() ? std::nullopt : std::optional(time.get<int64_t>());
  });
}

// A commit's time is its file's, from before the table began to record them.
int64_t DeltaLog::versionAt(int64_t time_ms) const {
  bool records_times = true;
  for (const auto& [version, commit] : std::views::reverse(commits_)) {
    const std::optional<int64_t> recorded = records_times ? recordedTimeOf(commit) : std::nullopt;
    records_times = recorded.has_value();
    if (recorded.value_or(commit.modified_ms) <= time_ms) return version;
  }
  fail(ErrorCode::kSqlValidation, "the table has no version that old");
}

int64_t DeltaLog::versionFor(const AsOf& as_of) const {
  if (as_of.reference) fail(ErrorCode::kUnsupported, "a Delta table has no branches or tags");
  if (as_of.time_ms) return versionAt(*as_of.time_ms);
  if (!as_of.version) {
    return std::max(commits_.empty() ? 0 : commits_.rbegin()->first,
                    checkpoints_.empty() ? 0 : checkpoints_.rbegin()->first);
  }
  if (!commits_.contains(*as_of.version) && !checkpoints_.contains(*as_of.version))
    fail(ErrorCode::kSqlValidation, "the table has no version {}", *as_of.version);
  return *as_of.version;
}

std::string DeltaLog::identify(int64_t version) const {
  return (commits_.contains(version) ? commits_.at(version) : checkpoints_.at(version).front())
      .description();
}

void DeltaLog::applyCheckpoint(const StoredFile& part, DeltaState& state) const {
  std::vector<LakeField> fields;
  const auto outline = outlineOf(access_, part);
  for (const LakeField& field : outline->fields()) {
    if (std::ranges::count(kLastingActions, field.name) > 0) fields.push_back(field);
  }
  const size_t count = fields.size();
  const LakeSchema schema(std::move(fields), /*lists_as_json=*/true);
  std::vector<const LakeColumn*> columns;
  for (const LakeColumn& column : schema.columns().first(count)) columns.push_back(&column);
  forEachPieceOf(access_, part, columns, [&](std::span<const Vector> actions) {
    for (size_t i = 0; i < count; ++i) {
      for (size_t row = 0; row < actions[i].size(); ++row) {
        if (!actions[i].isNull(row))
          apply(columns[i]->field.name, Json::parse(actions[i].at<std::string_view>(row)), state);
      }
    }
  });
}

DeltaState DeltaLog::replayTo(int64_t version) const {
  DeltaState state;
  int64_t next = 0;
  if (const auto after = checkpoints_.upper_bound(version); after != checkpoints_.begin()) {
    for (const StoredFile& part : std::prev(after)->second) applyCheckpoint(part, state);
    next = std::prev(after)->first + 1;
  }
  std::vector<const StoredFile*> commits;
  for (; next <= version; ++next) {
    if (!commits_.contains(next)) {
      if (has_v2_checkpoint_)
        fail(ErrorCode::kUnsupported, "Delta's feature 'v2Checkpoint' is not supported");
      fail(ErrorCode::kIoError, "version {} needs {}/{:020}.json, which does not exist", version,
           folder_, next);
    }
    commits.push_back(&commits_.at(next));
  }
  std::vector<std::shared_ptr<const std::string>> texts(commits.size());
  access_.fetcher.forEach(commits.size(), [&](size_t i) { texts[i] = textOf(*commits[i]); });
  for (size_t i = 0; i < commits.size(); ++i) {
    namingFile(commits[i]->location, [&] {
      ByteReader::require(!texts[i]->empty(), "no action");
      for (const std::string_view line : absl::StrSplit(*texts[i], '\n', absl::SkipWhitespace())) {
        Json actions = Json::parse(boundedJson(line));
        for (const auto& [kind, action] : actions.items()) {
          if (!action.is_null()) apply(kind, std::move(action), state);
        }
      }
    });
  }
  return state;
}

}  // namespace gamay

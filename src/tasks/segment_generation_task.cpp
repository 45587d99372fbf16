// SegmentGenerationAndPushTask: loads the files of a folder or an S3 prefix that a table lacks.
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include "cluster/source_lineage.h"
#include "ingest/job/consistent_push.h"
#include "ingest/job/file_build.h"
#include "net/http.h"
#include "tasks/task_settings.h"
#include "tasks/task_type.h"

namespace gamay {
namespace {

// Each subtask costs several commits, so it takes many small files.
constexpr size_t kFilesPerSubtaskMax = 50;
constexpr uint64_t kBytesPerSubtask = uint64_t{256} << 20U;
constexpr size_t kNotesShownMax = 3;

// The keys of a subtask's details.
constexpr const char* kSourceNumber = "source";
constexpr const char* kFiles = "files";
constexpr const char* kSkippedCount = "filesLoadedBefore";

std::vector<ConfigNode> batchConfigsIn(ConfigDocument& table) {
  return table.root()["ingestionConfig"]["batchIngestionConfig"]["batchConfigMaps"].items();
}

std::vector<BuildSettings> readSources(const ConfigNode& settings, const TableConfig& config) {
  if (settings["inputDirURI"]) return {readBatchConfig(settings)};
  ConfigDocument table(config.json);
  std::vector<BuildSettings> sources;
  for (const ConfigNode& map : batchConfigsIn(table)) sources.push_back(readBatchConfig(map));
  return sources;
}

struct PlannedFile {
  ListedFile file;
  size_t position = 0;

  std::string line() const {
    return fmt::format("{} {} {} {}\n", uriOfLocation(file.location), file.size_bytes, file.stamp,
                       position);
  }

  static PlannedFile parse(std::string_view line) {
    const std::vector<std::string_view> words = absl::StrSplit(line, ' ');
    std::string_view uri = words.front();
    absl::ConsumePrefix(&uri, "file://");
    PlannedFile planned{{percentDecode(uri)}};
    if (words.size() != 4 || !absl::SimpleAtoi(words[1], &planned.file.size_bytes) ||
        !absl::SimpleAtoi(words[2], &planned.file.stamp) ||
        !absl::SimpleAtoi(words[3], &planned.position)) {
      fail(ErrorCode::kUnsupported, "the subtask was planned by another version of Gamay");
    }
    return planned;
  }
};

enum class Standing : uint8_t {
  kLoaded,
  kDue,
  kDoubtful,  // It has changed since its rows were merged, so it may well be refused.
};

SourceKey keyOf(const ListedFile& file, const BuildSettings& source) {
  return sourceKeyOf(SegmentSource{file.location, source.names.label()});
}

Standing standingOf(const ListedFile& file, const BuildSettings& source,
                    const SourceLineage& lineage, FileStore& store) {
  const SourceKey key = keyOf(file, source);
  for (const SegmentRecord* segment : lineage.segmentsOf(key)) {
    if (segment->source && segment->source->stamp == file.stamp) return Standing::kLoaded;
  }
  const std::optional<SourceRecord> record = lineage.recordOf(key);
  if (!record) return Standing::kDue;
  if (record->uri.empty() || record->stamp == file.stamp) return Standing::kLoaded;
  // It may only have been copied anew.
  const Result<std::unique_ptr<SourceFile>> opened = store.open(file.location);
  const Result<uint64_t> fingerprint = opened.ok() ? (*opened)->fingerprint() : opened.status();
  if (fingerprint.ok() && *fingerprint == record->fingerprint) return Standing::kLoaded;
  return record->is_merged ? Standing::kDoubtful : Standing::kDue;
}

bool holdsOtherFiles(const TableState& table, const std::set<SourceKey>& listed) {
  return std::ranges::any_of(table.segments, [&](const auto& segment) {
    const SegmentRecord& record = segment.second->record;
    return table.isVisible(record) &&
           !(record.source && listed.contains(sourceKeyOf(*record.source)));
  });
}

// Deals one source's files out to subtasks.
class SubtaskFiller {
 public:
  SubtaskFiller(TaskPlan& plan, size_t source_number)
      : plan_(plan), source_number_(source_number) {}

  void add(const PlannedFile& planned, bool is_alone) {
    if (is_alone || file_count_ >= kFilesPerSubtaskMax || bytes_ >= kBytesPerSubtask)
      file_count_ = 0;
    if (file_count_ == 0) {
      plan_.subtasks.push_back({.details = {{kSourceNumber, fmt::to_string(source_number_)}}});
      bytes_ = 0;
    }
    plan_.subtasks.back().details[kFiles] += planned.line();
    file_count_ = is_alone ? 0 : file_count_ + 1;
    bytes_ += planned.file.size_bytes;
  }

 private:
  TaskPlan& plan_;
  const size_t source_number_;
  size_t file_count_ = 0;  // In the last subtask, if that takes more.
  uint64_t bytes_ = 0;
};

// One attempt at a subtask.
class FileLoad {
 public:
  FileLoad(TaskAttempt& attempt, BuildSettings source)
      : attempt_(attempt),
        table_(*attempt.table().definition),
        source_(std::move(source)),
        store_(source_.s3, &permissions_) {
    // Other subtasks, and perhaps queries, share the budget.
    source_.part_bytes = std::min(source_.part_bytes, attempt.memory().limitBytes() / 8);
  }

  SubtaskOutcome run(std::string_view lines) && {
    for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      const Status outcome = catchFailure([&] { load(PlannedFile::parse(line)); });
      if (outcome.ok()) continue;
      // A bad file must not hold up the others of a watched folder. The next run meets it again.
      if (attempt_.lease().task.is_atomic || !isFaultOfFile(outcome)) throw Failure(outcome);
      faults_.push_back(outcome.message());
    }
    if (file_count_ == 0 && !faults_.empty())
      fail(ErrorCode::kInvalidArgument, "{}", listOf(faults_));
    std::string summary = fmt::format("built {} rows from {} files", row_count_, file_count_);
    if (!faults_.empty()) summary += fmt::format("; left out: {}", listOf(faults_));
    if (!warnings_.empty()) summary += fmt::format("; warnings: {}", listOf(warnings_));
    return {.loaded = std::move(segments_), .summary = std::move(summary)};
  }

 private:
  static bool isFaultOfFile(const Status& status) {
    return status.code() == ErrorCode::kInvalidArgument || status.code() == ErrorCode::kCorrupt ||
           status.code() == ErrorCode::kUnsupported || status.code() == ErrorCode::kNotFound;
  }

  static std::string listOf(std::span<const std::string> notes) {
    const size_t shown = std::min(notes.size(), kNotesShownMax);
    return fmt::format(
        "{}{}", fmt::join(notes.first(shown), "; "),
        shown < notes.size() ? fmt::format("; and {} more", notes.size() - shown) : "");
  }

  // Files that are loaded already are passed over. Were two to share a name, each run would replace
  // the rows of one by those of the other.
  void requireNameIsFree(const NamedPart& part) {
    const SegmentState* namesake = attempt_.table().findSegment(part.name);
    if (table_.config.is_refresh || namesake == nullptr || !namesake->record.source) return;
    const std::string& other = namesake->record.source->uri;
    if (other == part.source.uri || !source_.input.takes(other) || !store_.open(other).ok()) return;
    fail(ErrorCode::kInvalidArgument,
         "it would become the segment {}, as {} has: remove one of them, or use the name generator "
         "simple without exclude.sequence.id",
         part.name, other);
  }

  void load(const PlannedFile& planned) {
    constexpr uint64_t kExpansion = 4;  // A guess at a file's rows in memory, against its size.
    if (!isWithin(planned.file.location, source_.input.location)) {
      fail(ErrorCode::kConflict, "batchConfigMaps has changed since the task was planned");
    }
    MemoryReservation memory(attempt_.memory(), MemoryUse::kIngestion);
    failIfError(
        memory.resize(std::min(2 * source_.part_bytes, kExpansion * planned.file.size_bytes)));

    std::vector<SegmentRecord> parts;
    const auto store = [&](NamedPart part, const FileBuild::WriteSegment& write) {
      return catchFailure([&] {
        requireNameIsFree(part);
        parts.push_back({.name = std::move(part.name),
                         .file = attempt_.store(table_, write),
                         .source = std::move(part.source)});
      });
    };
    const bool is_stamped = table_.config.retention.is_pushed_consistently;
    const DataFileSummary summary = valueOrFail(buildFile(
        store_,
        {.schema = table_.schema,
         .config = table_.config,
         .settings = source_,
         .reader = source_.reader,
         .file = planned.file,
         .position = planned.position,
         .run_stamp = is_stamped ? runStampOf(attempt_.lease().task.created_ms) : "",
         .store = store,
         .on_progress = [&](uint64_t) { return catchFailure([&] { attempt_.checkLease(); }); }},
        attempt_.clock()));
    std::ranges::move(parts, std::back_inserter(segments_));
    ++file_count_;
    row_count_ += summary.row_count;
    for (const std::string& warning : summary.warnings()) {
      warnings_.push_back(fmt::format("{}: {}", planned.file.location, warning));
    }
  }

  TaskAttempt& attempt_;
  const TableDefinition& table_;
  BuildSettings source_;
  const ReadPermissions permissions_ = attempt_.readPermissions();
  FileStore store_;
  std::vector<SegmentRecord> segments_;
  size_t file_count_ = 0;
  uint64_t row_count_ = 0;
  std::vector<std::string> faults_;
  std::vector<std::string> warnings_;
};

class SegmentGenerationTask final : public TaskType {
 public:
  std::string_view name() const override { return "SegmentGenerationAndPushTask"; }

  void check(const ConfigNode& settings, const TableConfig& config,
             const Schema& /*schema*/) const override {
    if (config.type != TableType::kOffline) {
      settings.refuse("it loads files into an OFFLINE table; move it there");
    }
    settings["atomic"].flag(false);
    readSources(settings, config);
  }

  std::vector<IgnoredKey> ignoredTableKeys(const TableConfig& config) const override {
    ConfigDocument table(config.json);
    for (const ConfigNode& map : batchConfigsIn(table)) readBatchConfig(map);
    std::vector<IgnoredKey> keys = table.ignoredKeys();
    std::erase_if(keys, [](const IgnoredKey& key) {
      return !key.path.starts_with("/ingestionConfig/batchIngestionConfig/batchConfigMaps/");
    });
    return keys;
  }

  TaskPlan plan(const TaskPlanning& planning) const override {
    const TableConfig& config = planning.table.definition->config;
    const std::vector<BuildSettings> sources = readSources(planning.settings, config);
    if (sources.empty()) {
      fail(ErrorCode::kInvalidArgument,
           "{} has no files to load: give batchConfigMaps in the table's config, or inputDirURI in "
           "taskConfigs",
           name());
    }
    const bool is_job = planning.settings["atomic"].flag(false);
    const SourceLineage lineage(planning.state, planning.table);
    // The files of a REFRESH table are one load, so all are taken if any is due.
    TaskPlan plan{.is_atomic = is_job || config.is_refresh};
    size_t position = 0;
    size_t due_count = 0;
    std::set<SourceKey> listed;
    for (size_t number = 0; number < sources.size(); ++number) {
      const BuildSettings& source = sources[number];
      FileStore store(source.s3, &planning.read_permissions);
      SubtaskFiller subtasks(plan, number);
      for (const ListedFile& file : valueOrFail(findFiles(store, source.input))) {
        const Standing standing = standingOf(file, source, lineage, store);
        if (standing != Standing::kLoaded) ++due_count;
        if (standing != Standing::kLoaded || config.is_refresh) {
          subtasks.add({file, position}, standing == Standing::kDoubtful);
        }
        listed.insert(keyOf(file, source));
        ++position;
      }
    }
    const bool replaces_all = config.retention.is_pushed_consistently && position > 0;
    if (due_count > 0 || (replaces_all && holdsOtherFiles(planning.table, listed))) return plan;
    if (!is_job) return {};
    if (position == 0) failForNoFiles(sources.front().input);
    plan.subtasks = {{.details = {{kSkippedCount, fmt::to_string(position)}}}};
    return plan;
  }

  SubtaskOutcome run(TaskAttempt& attempt) const override {
    std::map<std::string, std::string> details = attempt.lease().subtask.plan.details;
    if (details.contains(kSkippedCount)) {
      return {.summary = fmt::format("all {} files were loaded before", details[kSkippedCount])};
    }
    std::vector<BuildSettings> sources =
        readSources(attempt.settings(), attempt.table().definition->config);
    size_t number = 0;
    if (!absl::SimpleAtoi(details[kSourceNumber], &number) || number >= sources.size()) {
      fail(ErrorCode::kConflict, "batchConfigMaps has changed since the task was planned");
    }
    return FileLoad(attempt, std::move(sources[number])).run(details[kFiles]);
  }
};

}  // namespace

const TaskType& segmentGenerationTask() {
  static const SegmentGenerationTask kType;
  return kType;
}

}  // namespace gamay

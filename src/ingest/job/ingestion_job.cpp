#include "ingest/job/ingestion_job.h"

#include <absl/strings/strip.h>

#include <map>
#include <thread>

#include "common/memory_budget.h"
#include "index/index_type.h"
#include "ingest/job/consistent_push.h"
#include "ingest/job/file_build.h"
#include "ingest/job/segment_push.h"
#include "ingest/segment_archive.h"
#include "ingest/transform_plan.h"
#include "storage/scratch_file.h"
#include "storage/string_file.h"
#include "storage/temporary_directory.h"

namespace gamay {
namespace {

// A controller gives a table's configs under their types; a file holds one bare.
TableConfig offlineConfigIn(std::string_view json) {
  ConfigDocument document(json);
  const ConfigNode root = document.root();
  TableConfig config = valueOrFail(
      parseStoredTableConfig(root["OFFLINE"] ? root["OFFLINE"].json()
                                             : (root["REALTIME"] ? root["REALTIME"] : root).json(),
                             indexSyntaxes()));
  if (config.type != TableType::kOffline) {
    fail(ErrorCode::kInvalidArgument,
         "{} is a REALTIME table; a job loads an OFFLINE one, so add that", config.name);
  }
  return config;
}

// A build holds a part that fills, one that is being written, and the writer's working memory.
size_t parallelismOf(const JobSpec& spec) {
  if (spec.parallelism > 0) return spec.parallelism;
  const size_t fitting = MemoryBudget::defaultLimitBytes() / (3 * spec.build.part_bytes);
  return std::max<size_t>(1, std::min<size_t>(fitting, std::thread::hardware_concurrency()));
}

// Methods throw a Failure.
class Job {
 public:
  Job(const JobSpec& spec, const Clock& clock, const JobListener& listener)
      : spec_(spec), run_(spec, listener), clock_(clock) {}

  void run() {
    if (spec_.builds) {
      buildAll();
      if (!spec_.output_location.empty()) archiveAll();
    } else {
      findArchives();
      fetchConfig();
    }
    if (!spec_.pushes) return;
    if (const std::optional<PathPattern>& pattern = spec_.push.pattern) keepMatching(*pattern);
    for (const std::string& url : spec_.controller_urls) {
      pushSegments(run_, valueOrFail(ControllerClient::forUrl(url, spec_.auth_token)), config_.name,
                   segments_, config_.retention.is_pushed_consistently);
    }
    for (const JobSegment& segment : segments_) {
      if (spec_.clean_up_output && !segment.archive.empty()) {
        failIfError(run_.store.remove(segment.archive));
      }
    }
  }

 private:
  struct Input {
    ListedFile file;
    const ReaderOptions* reader = nullptr;
    std::vector<JobSegment> segments;
  };

  std::string fetch(const std::string& location, std::string_view default_target) {
    if (!location.empty() && !isHttpUrl(location)) {
      StringFile text;
      failIfError(copyFile(*valueOrFail(run_.store.open(location)), text));
      return text.take();
    }
    const UrlParts url = location.empty() ? UrlParts{spec_.controller_urls.front(), default_target}
                                          : splitUrl(location);
    return valueOrFail(
        valueOrFail(ControllerClient::forUrl(url.origin, spec_.auth_token)).get(url.target));
  }

  void fetchConfig() {
    config_ = offlineConfigIn(fetch(spec_.table_config_location, "/tables/" + spec_.table_name));
    if (!spec_.table_name.empty() && config_.name != spec_.table_name) {
      fail(ErrorCode::kInvalidArgument,
           "tableSpec: tableName is {}, but tableConfigURI describes {}; make them agree",
           spec_.table_name, config_.name);
    }
  }

  void fetchTable() {
    fetchConfig();
    schema_ = valueOrFail(parseSchema(
        fetch(spec_.schema_location, fmt::format("/tables/{}_OFFLINE/schema", config_.name))));
    failIfError(checkTable(config_, schema_));
  }

  std::vector<Input> findInputs() {
    std::vector<Input> inputs;
    const auto add = [&](const InputFiles& files, const ReaderOptions& reader) {
      std::vector<ListedFile> found =
          valueOrFail(findFiles(run_.store, files, spec_.output_location));
      if (found.empty()) failForNoFiles(files);
      for (ListedFile& file : found) inputs.push_back({std::move(file), &reader});
    };
    if (spec_.files.empty()) add(spec_.build.input, spec_.build.reader);
    for (const JobFile& file : spec_.files) add({.location = file.location}, file.reader);
    return inputs;
  }

  void buildAll() {
    std::vector<Input> inputs = findInputs();
    fetchTable();
    scratch_ = valueOrFail(TemporaryDirectory::create("gamay-job"));
    uint64_t total_bytes = 0;
    for (const Input& input : inputs) total_bytes += input.file.size_bytes;
    run_.beginStage("Building", total_bytes);
    forEachInParallel(inputs.size(), parallelismOf(spec_), [&](size_t i) { build(inputs[i], i); });

    std::map<std::string, std::string_view> files_by_name;
    for (Input& input : inputs) {
      for (JobSegment& segment : input.segments) {
        const auto [other, is_new] = files_by_name.emplace(segment.name, input.file.location);
        if (!is_new) {
          fail(ErrorCode::kInvalidArgument,
               "{} and {} would both become the segment {}; in segmentNameGeneratorSpec, use the "
               "type simple without exclude.sequence.id",
               other->second, input.file.location, segment.name);
        }
        segments_.push_back(std::move(segment));
      }
    }
  }

  void build(Input& input, size_t position) {
    const std::string& location = input.file.location;
    const auto store = [&](NamedPart part, const FileBuild::WriteSegment& write) -> Status {
      const Path path = scratch_->path() / fmt::format("{}-{}", position, part.source.part);
      GAMAY_ASSIGN_OR_RETURN(const auto output, localFileSystem().createFile(path));
      GAMAY_ASSIGN_OR_RETURN(const SegmentInfo info, write(*output));
      GAMAY_RETURN_IF_ERROR(output->close());
      run_.step(fmt::format("Built {} from {}: {} rows", info.name, location, info.row_count));
      input.segments.push_back({.name = info.name,
                                .size_bytes = info.size_bytes,
                                .bare_file = path,
                                .source = std::move(part.source)});
      return {};
    };
    uint64_t counted_bytes = 0;
    const auto count_up_to = [&](uint64_t bytes) {
      bytes = std::clamp(bytes, counted_bytes, input.file.size_bytes);
      run_.advance(bytes - counted_bytes);
      counted_bytes = bytes;
      return Status();
    };
    const DataFileSummary summary = valueOrFail(buildFile(
        run_.store,
        {.schema = schema_,
         .config = config_,
         .settings = spec_.build,
         .reader = *input.reader,
         .file = input.file,
         .position = position,
         .run_stamp = config_.retention.is_pushed_consistently ? runStampOf(started_ms_) : "",
         .store = store,
         .on_progress = count_up_to},
        clock_));
    std::ignore = count_up_to(input.file.size_bytes);
    for (const std::string& warning : summary.warnings()) {
      run_.warn(fmt::format("{}: {}", location, warning));
    }
  }

  std::string archiveOf(const JobSegment& segment) const {
    return childLocation(spec_.output_location, fmt::format("{}{}", segment.name, kArchiveSuffix));
  }

  void archiveAll() {
    run_.beginStage("Archiving", segments_.size());
    forEachInParallel(segments_.size(), parallelismOf(spec_), [&](size_t i) {
      archive(segments_[i]);
      run_.advance(1);
    });
  }

  void archive(JobSegment& segment) {
    segment.archive = archiveOf(segment);
    const auto bare = valueOrFail(localFileSystem().mapFile(segment.bare_file));
    if (!spec_.overwrite_output && keepsOlderArchive(segment, bare->bytes())) return;
    const bool is_never_read =
        spec_.pushes && spec_.clean_up_output && spec_.push.mode == PushMode::kTar;
    if (is_never_read) return;
    failIfError(run_.store.write(segment.archive, [&](WritableFile& output) {
      return writeSegmentArchive({bare->bytes(), segment.source}, output);
    }));
  }

  // If that differs, it is what is pushed.
  bool keepsOlderArchive(JobSegment& segment, std::string_view bytes) {
    const Result<std::unique_ptr<SourceFile>> older = run_.store.open(segment.archive);
    if (older.status().code() == ErrorCode::kNotFound) return false;
    failIfError(older.status());
    ScratchFile packed;
    ScratchFile unpacked;
    failIfError(copyFile(**older, packed));
    const Result<SegmentUpload> kept = extractSegment(valueOrFail(packed.bytes()), unpacked);
    if (kept.ok() && kept->bytes == bytes) return true;
    run_.warn(
        fmt::format("kept the older {}, though {} now gives a different segment; set "
                    "overwriteOutput: true to replace it",
                    segment.archive, segment.source.uri));
    segment.bare_file.clear();
    return true;
  }

  void findArchives() {
    const InputFiles archives{.location = spec_.output_location,
                              .include = *PathPattern::parse("glob:**.tar.gz")};
    for (ListedFile& file : valueOrFail(findFiles(run_.store, archives))) {
      segments_.push_back(
          {.name = std::string(absl::StripSuffix(fileNameOf(file.location), kArchiveSuffix)),
           .size_bytes = file.size_bytes,
           .archive = std::move(file.location)});
    }
    if (segments_.empty()) {
      fail(ErrorCode::kNotFound, "there is no .tar.gz under {}; run a SegmentCreation job first",
           spec_.output_location);
    }
  }

  void keepMatching(const PathPattern& pattern) {
    std::erase_if(segments_, [&](const JobSegment& segment) {
      return !pattern.matches(segment.archive.empty() ? archiveOf(segment) : segment.archive);
    });
    if (segments_.empty()) fail(ErrorCode::kNotFound, "no archive matches pushFileNamePattern");
  }

  const JobSpec& spec_;
  JobRun run_;
  const Clock& clock_;
  const int64_t started_ms_ = clock_.nowMillis();
  Schema schema_;
  TableConfig config_;
  std::optional<TemporaryDirectory> scratch_;
  std::vector<JobSegment> segments_;
};

}  // namespace

Status runIngestionJob(const JobSpec& job, const Clock& clock, const JobListener& listener) {
  return catchFailure([&] { Job(job, clock, listener).run(); });
}

}  // namespace gamay

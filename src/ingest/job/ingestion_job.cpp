#include "ingest/job/ingestion_job.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>

#include <atomic>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "common/checksum.h"
#include "index/index_type.h"
#include "ingest/job/consistent_push.h"
#include "ingest/job/controller_client.h"
#include "ingest/job/segment_naming.h"
#include "ingest/segment_archive.h"
#include "ingest/transform_plan.h"
#include "net/multipart.h"
#include "storage/string_file.h"
#include "storage/temporary_directory.h"
#include "table/config_document.h"

namespace gamay {
namespace {

constexpr std::string_view kArchiveSuffix = ".tar.gz";

std::string pathHashOf(const Path& path) {
  return fmt::format("{:016x}", checksumOf(path.native()));
}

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

// Methods throw a Failure.
class Job {
 public:
  Job(const JobSpec& spec, Path output, FileSystem& files, const Clock& clock,
      const JobListener& listener)
      : spec_(spec),
        output_(std::move(output)),
        files_(files),
        clock_(clock),
        listener_(listener) {}

  void run() {
    const std::vector<Path> archives = spec_.builds ? buildAll() : findArchives();
    if (!spec_.pushes) return;
    if (!spec_.builds) fetchConfig();
    for (const std::string& url : spec_.controller_urls) {
      const ControllerClient controller =
          valueOrFail(ControllerClient::forUrl(url, spec_.auth_token));
      pushAll(controller, archives);
    }
    if (!spec_.clean_up_output) return;
    for (const Path& archive : archives) failIfError(files_.remove(archive));
  }

 private:
  struct Task {
    Path input;
    Path staged;  // Where its archive waits until every file has been built.
    std::string segment;
    Status outcome;
  };

  std::string fetch(const std::string& location, std::string_view default_target) const {
    if (!location.empty() && !isHttpUrl(location)) return valueOrFail(readFile(files_, location));
    const UrlParts url = location.empty() ? UrlParts{spec_.controller_urls.front(), default_target}
                                          : splitUrl(location);
    return valueOrFail(
        valueOrFail(ControllerClient::forUrl(url.origin, spec_.auth_token)).get(url.target));
  }

  void fetchConfig() {
    config_ = offlineConfigIn(fetch(spec_.table_config_location, "/tables/" + spec_.table_name));
  }

  void fetchTable() {
    fetchConfig();
    schema_ = valueOrFail(parseSchema(
        fetch(spec_.schema_location, fmt::format("/tables/{}_OFFLINE/schema", spec_.table_name))));
    failIfError(checkTable(config_, schema_));
    if (config_.name != spec_.table_name) {
      fail(ErrorCode::kInvalidArgument,
           "tableSpec: tableName is {}, but tableConfigURI describes {}; make them agree",
           spec_.table_name, config_.name);
    }
  }

  std::vector<Path> buildAll() {
    std::vector<Task> tasks = planTasks();
    fetchTable();
    failIfError(files_.createDirectories(output_));
    const absl::Cleanup unstage = [&] {
      for (const Task& task : tasks) std::ignore = files_.remove(task.staged);
    };
    runTasks(tasks);
    checkNamesDiffer(tasks);
    warnOfEarlierSegments(tasks);

    std::vector<Path> archives;
    archives.reserve(tasks.size());
    for (const Task& task : tasks) archives.push_back(publish(task));
    failIfError(files_.syncDirectory(output_));
    return archives;
  }

  std::vector<Task> planTasks() const {
    const uint32_t run_id = std::random_device()();  // Jobs may share an output directory.
    std::vector<Task> tasks;
    for (Path& input : valueOrFail(findFiles(files_, spec_.input, output_))) {
      if (input.parent_path() == output_ && input.native().ends_with(kArchiveSuffix)) continue;
      tasks.push_back({std::move(input), output_ / fmt::format("{:08x}-{}{}", run_id, tasks.size(),
                                                               kUnfinishedSuffix)});
    }
    if (tasks.empty()) {
      fail(ErrorCode::kNotFound,
           "no file under {} matches; includeFileNamePattern applies to the whole path, as in "
           "glob:**/*.csv",
           spec_.input.directory.string());
    }
    return tasks;
  }

  void runTasks(std::vector<Task>& tasks) {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < tasks.size(); i = next++) {
        tasks[i].outcome = catchFailure([&] { build(tasks[i], i); });
        if (!tasks[i].outcome.ok()) next = tasks.size();
      }
    };
    {
      std::vector<std::jthread> workers(std::min(spec_.parallelism, tasks.size()));
      for (std::jthread& worker : workers) worker = std::jthread(work);
    }
    for (const Task& task : tasks) failIfError(task.outcome.withContext(task.input.string()));
  }

  // A load of a REFRESH table replaces the last, wherever its files are, so they are numbered.
  // Otherwise a file is known by its path: a number would change as files are added, and would be
  // the same for two jobs' files.
  SegmentNaming namingFor(const Path& input, size_t position) const {
    const SegmentNameSpec& names = spec_.names;
    const std::string stamp =
        config_.retention.is_pushed_consistently ? runStampOf(started_ms_) : "";
    if (!names.fixed.empty()) return {.prefix = names.fixed + stamp, .with_time_range = false};
    std::string suffix = names.postfix;
    if (names.with_file_id) {
      if (!suffix.empty()) suffix += '_';
      suffix += config_.is_refresh ? fmt::to_string(position) : pathHashOf(input);
    }
    suffix += suffix.empty() ? absl::StripPrefix(stamp, "_") : std::string_view(stamp);
    return {.prefix = names.prefix.empty() ? config_.nameWithType() : names.prefix,
            .suffix = suffix,
            .with_time_range = !config_.is_refresh};
  }

  void build(Task& task, size_t position) {
    const std::shared_ptr<const MappedFile> input = valueOrFail(files_.mapFile(task.input));
    StringFile segment;
    const BuiltSegment built = valueOrFail(buildSegmentFromFile(
        {schema_, config_, input->bytes(), spec_.reader, namingFor(task.input, position)}, clock_,
        segment));
    task.segment = built.info.name;

    const std::unique_ptr<WritableFile> archive = valueOrFail(files_.createFile(task.staged));
    failIfError(writeSegmentArchive(segment.bytes(), *archive));
    failIfError(archive->sync());
    failIfError(archive->close());

    const std::scoped_lock lock(listener_mutex_);
    listener_.on_progress(fmt::format("Built {} from {}: {} rows", task.segment,
                                      task.input.string(), built.info.row_count));
    for (const std::string& warning : built.warnings()) {
      listener_.on_warning(fmt::format("{}: {}", task.input.string(), warning));
    }
  }

  static void checkNamesDiffer(const std::vector<Task>& tasks) {
    std::map<std::string_view, const Task*> by_name;
    for (const Task& task : tasks) {
      if (const auto [other, is_new] = by_name.emplace(task.segment, &task); !is_new) {
        fail(ErrorCode::kInvalidArgument,
             "{} and {} would both become the segment {}; in segmentNameGeneratorSpec, use the "
             "type simple without exclude.sequence.id",
             other->second->input.string(), task.input.string(), task.segment);
      }
    }
  }

  // A file at a known path with a new time range may be the next day's, or the old one with more
  // rows. Only the user knows which, and in the second case the older rows are now there twice.
  void warnOfEarlierSegments(const std::vector<Task>& tasks) const {
    const std::vector<std::string> archives = valueOrFail(files_.list(output_));
    for (const Task& task : tasks) {
      const std::string ending = fmt::format("_{}{}", pathHashOf(task.input), kArchiveSuffix);
      const auto earlier = std::ranges::find_if(archives, [&](std::string_view archive) {
        return archive.ends_with(ending) && !archive.starts_with(task.segment);
      });
      if (earlier == archives.end()) continue;
      listener_.on_warning(fmt::format(
          "{} once gave the segment {}, which {} does not replace; if they share rows, delete the "
          "older",
          task.input.string(), absl::StripSuffix(*earlier, kArchiveSuffix), task.segment));
    }
  }

  Path publish(const Task& task) {
    Path archive = output_ / fmt::format("{}{}", task.segment, kArchiveSuffix);
    if (spec_.overwrite_output || !files_.exists(archive)) {
      failIfError(files_.rename(task.staged, archive));
    } else if (valueOrFail(files_.mapFile(archive))->bytes() !=
               valueOrFail(files_.mapFile(task.staged))->bytes()) {
      listener_.on_warning(
          fmt::format("kept the older {}, though {} now gives a different segment; set "
                      "overwriteOutput: true to replace it",
                      archive.string(), task.input.string()));
    }
    return archive;
  }

  std::vector<Path> findArchives() const {
    const InputFiles archives{.directory = output_,
                              .include = *PathPattern::parse("glob:**.tar.gz")};
    std::vector<Path> found = valueOrFail(findFiles(files_, archives, {}));
    if (found.empty()) {
      fail(ErrorCode::kNotFound, "there is no .tar.gz under {}; run a SegmentCreation job first",
           output_.string());
    }
    return found;
  }

  void pushAll(const ControllerClient& controller, const std::vector<Path>& archives) {
    const auto push_each = [&] {
      for (const Path& archive : archives) push(controller, archive);
    };
    if (!config_.retention.is_pushed_consistently) {
      push_each();
      return;
    }
    std::vector<std::string> names;
    names.reserve(archives.size());
    for (const Path& archive : archives) {
      names.emplace_back(absl::StripSuffix(archive.filename().native(), kArchiveSuffix));
    }
    pushConsistently(controller, spec_.table_name, names, push_each);
    listener_.on_progress(fmt::format("Switched {}_OFFLINE to these segments", spec_.table_name));
  }

  void relayWarnings(std::string_view reply) const {
    ConfigDocument document(reply);
    for (const ConfigNode& warning : document.root()["warnings"].items()) {
      listener_.on_warning(warning.text());
    }
  }

  void push(const ControllerClient& controller, const Path& archive) {
    const std::shared_ptr<const MappedFile> content = valueOrFail(files_.mapFile(archive));
    const std::string name = archive.filename();
    for (int64_t attempt = 1;; ++attempt) {
      HttpRequest request{.method = "POST",
                          .path = "/v2/segments",
                          .query = {{"tableName", spec_.table_name}, {"tableType", "OFFLINE"}}};
      setMultipartBody(request,
                       {.name = "segment", .file_name = name, .content = content->bytes()});
      const Result<std::string> reply = controller.send(std::move(request));
      const Status& status = reply.status();
      if (status.ok()) {
        std::ignore = catchFailure([&] { relayWarnings(*reply); });  // The push stands regardless.
        break;
      }
      const bool may_pass =
          status.code() == ErrorCode::kUnavailable || status.code() == ErrorCode::kTimeout;
      if (!may_pass || attempt == spec_.push_attempts)
        failIfError(status.withContext("cannot push " + name));
      listener_.on_warning(fmt::format("will push {} again: {}", name, status.message()));
      std::this_thread::sleep_for(spec_.push_retry_interval);
    }
    listener_.on_progress(fmt::format("Pushed {} to {}_OFFLINE", name, spec_.table_name));
  }

  const JobSpec& spec_;
  const Path output_;
  FileSystem& files_;
  const Clock& clock_;
  const JobListener& listener_;
  const int64_t started_ms_ = clock_.nowMillis();
  std::mutex listener_mutex_;
  Schema schema_;
  TableConfig config_;
};

}  // namespace

Status runIngestionJob(const JobSpec& job, FileSystem& files, const Clock& clock,
                       const JobListener& listener) {
  return catchFailure([&] {
    std::optional<TemporaryDirectory> scratch;
    if (job.output_directory.empty())
      scratch = valueOrFail(TemporaryDirectory::create("gamay-job"));
    Job(job, scratch ? scratch->path() : job.output_directory, files, clock, listener).run();
  });
}

}  // namespace gamay

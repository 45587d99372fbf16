#include "ingest/job/segment_push.h"

#include <fmt/ranges.h>

#include <atomic>
#include <random>
#include <thread>

#include "ingest/job/consistent_push.h"
#include "ingest/segment_archive.h"
#include "net/json_text.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

LargeBody mappedBody(const Path& path) {
  const std::shared_ptr<const MappedFile> file = valueOrFail(localFileSystem().mapFile(path));
  return {file->bytes(), file};
}

class Push {
 public:
  Push(JobRun& run, const ControllerClient& controller, const std::string& table,
       std::span<const JobSegment> segments)
      : run_(run),
        spec_(run.spec.push),
        controller_(controller),
        table_(table),
        segments_(segments) {}

  void replaceAll() {
    std::vector<std::string> names;
    names.reserve(segments_.size());
    for (const JobSegment& segment : segments_) names.push_back(segment.name);
    pushConsistently(controller_, table_, names, [&] { uploadAll({}); });
    run_.step(fmt::format("Switched {}_OFFLINE to these segments", table_));
  }

  // Each upload is only stored, and answered with a receipt. One request then commits them all.
  void load() {
    std::random_device random;
    std::vector<std::string> receipts =
        uploadAll({{"load", fmt::format("{:08x}{:08x}", random(), random())}});
    std::erase(receipts, "");
    if (receipts.empty()) {
      return run_.warn(
          "the controller is of an earlier version: it has added each segment as it came, and "
          "replaced only those of the same names");
    }

    run_.beginStage("Committing", 1);
    for (std::string& receipt : receipts) receipt = jsonString(receipt);
    ConfigDocument reply(
        send("cannot commit the load",
             {.method = "POST",
              .path = fmt::format("/segments/{}_OFFLINE/commitLoad", table_),
              .body = fmt::format(R"({{"receipts": [{}]}})", fmt::join(receipts, ","))}));
    run_.advance(1);
    const ConfigNode report = reply.root();
    relayWarnings(report);
    run_.step(fmt::format("Loaded {} segments into {}_OFFLINE, in place of {}",
                          report["segmentsAdded"].text(), table_,
                          report["segmentsReplaced"].text()));
  }

 private:
  std::vector<std::string> uploadAll(HttpFields query) {
    query.insert(query.end(), {{"tableName", table_}, {"tableType", "OFFLINE"}});
    uint64_t total_bytes = 0;
    for (const JobSegment& segment : segments_) total_bytes += segment.size_bytes;
    run_.beginStage("Pushing", total_bytes);

    std::vector<std::string> receipts(segments_.size());
    forEachInParallel(segments_.size(), spec_.parallelism, [&](size_t i) {
      ConfigDocument reply(
          upload(segments_[i], {.method = "POST", .path = "/v2/segments", .query = query}));
      receipts[i] = reply.root()["receipt"].text("");
      relayWarnings(reply.root());
      run_.step(fmt::format("Pushed {} to {}_OFFLINE", segments_[i].name, table_));
      run_.advance(segments_[i].size_bytes);
    });
    return receipts;
  }

  std::string upload(const JobSegment& segment, HttpRequest request) {
    if (spec_.mode != PushMode::kTar && controller_fetches_) {
      HttpRequest by_uri = request;
      by_uri.headers = {{"UPLOAD_TYPE", spec_.mode == PushMode::kUri ? "URI" : "METADATA"},
                        {"DOWNLOAD_URI", downloadUriOf(segment)}};
      Result<std::string> reply = controller_.send(std::move(by_uri));
      if (reply.ok()) return *std::move(reply);
      // It may lack the job's credentials, or its disk.
      if (controller_fetches_.exchange(false)) {
        run_.warn(fmt::format("will send the segments themselves: {}", reply.status().message()));
      }
    }
    if (segment.bare_file.empty()) {
      request.large_body = readArchive(segment.archive);
    } else {
      request.large_body = mappedBody(segment.bare_file);
      request.query.emplace_back("source", formatSegmentSource(segment.source));
    }
    request.headers = {{"Content-Type", "application/octet-stream"}};
    return send("cannot push " + segment.name, request);
  }

  std::string downloadUriOf(const JobSegment& segment) const {
    const std::string uri = uriOfLocation(segment.archive);
    if (spec_.uri_prefix.empty()) return uri + spec_.uri_suffix;
    return fmt::format("{}{}{}", spec_.uri_prefix, splitUrl(uri).target, spec_.uri_suffix);
  }

  LargeBody readArchive(const std::string& location) const {
    if (!isS3Location(location)) return mappedBody(location);
    const auto copy = std::make_shared<ScratchFile>();
    failIfError(copyFile(*valueOrFail(run_.store.open(location)), *copy));
    return {valueOrFail(copy->bytes()), copy};
  }

  std::string send(const std::string& failure, const HttpRequest& request) const {
    for (int64_t attempt = 1;; ++attempt) {
      Result<std::string> reply = controller_.send(request);
      if (reply.ok()) return *std::move(reply);
      const Status status = reply.status().withContext(failure);
      if (!mayPass(status) || attempt == spec_.attempts) throw Failure(status);
      run_.warn(fmt::format("will try again: {}", status.message()));
      std::this_thread::sleep_for(spec_.retry_interval);
    }
  }

  void relayWarnings(const ConfigNode& reply) const {
    for (const ConfigNode& warning : reply["warnings"].items()) run_.warn(warning.text());
  }

  JobRun& run_;
  const PushSpec& spec_;
  const ControllerClient& controller_;
  const std::string& table_;
  const std::span<const JobSegment> segments_;
  std::atomic<bool> controller_fetches_ = true;
};

}  // namespace

void pushSegments(JobRun& run, const ControllerClient& controller, const std::string& table,
                  std::span<const JobSegment> segments, bool replaces_all) {
  Push push(run, controller, table, segments);
  replaces_all ? push.replaceAll() : push.load();
}

}  // namespace gamay

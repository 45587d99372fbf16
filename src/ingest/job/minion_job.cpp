// A job as a SegmentGenerationAndPushTask that the controller is asked to execute.
#include <fmt/ranges.h>

#include <thread>

#include "ingest/job/controller_client.h"
#include "ingest/job/ingestion_job.h"
#include "net/json_text.h"

namespace gamay {
namespace {

constexpr std::chrono::milliseconds kFirstLookDelay(20);
constexpr std::chrono::milliseconds kLookPeriodMax(500);
// The task goes on while a controller restarts, or another takes the lead.
constexpr std::chrono::minutes kOutageMax(2);

std::string requestFor(const JobSpec& job) {
  std::vector<std::string> settings = {R"("atomic": "true")"};
  for (const auto& [key, value] : job.batch_config) {
    settings.push_back(fmt::format("{}: {}", jsonString(key), jsonString(value)));
  }
  return fmt::format(
      R"({{"taskType": "SegmentGenerationAndPushTask", "tableName": {}, "taskConfigs": {{{}}}}})",
      jsonString(job.table_name + "_OFFLINE"), fmt::join(settings, ", "));
}

std::string lookAt(const ControllerClient& controller, const std::string& task, int verbosity) {
  const auto deadline = std::chrono::steady_clock::now() + kOutageMax;
  while (true) {
    Result<std::string> reply = controller.get(
        fmt::format("/tasks/task/{}/debug?verbosity={}", percentEncode(task), verbosity));
    if (reply.ok()) return *std::move(reply);
    if (!mayPass(reply.status()) || std::chrono::steady_clock::now() > deadline) {
      throw Failure(reply.status().withContext(fmt::format("{} may still be running", task)));
    }
    std::this_thread::sleep_for(kLookPeriodMax);
  }
}

void awaitEnd(JobRun& run, const ControllerClient& controller, const std::string& task) {
  int64_t counted = -1;
  for (auto delay = kFirstLookDelay;; delay = std::min(2 * delay, kLookPeriodMax)) {
    std::this_thread::sleep_for(delay);
    ConfigDocument reply(lookAt(controller, task, 0));
    const ConfigNode counts = reply.root()["subtaskCount"];
    const int64_t total = counts["total"].integer(0, INT32_MAX, 0);
    const int64_t done = total - counts["waiting"].integer(0, INT32_MAX, 0) -
                         counts["running"].integer(0, INT32_MAX, 0);
    if (counted < 0) run.beginStage("Loading", total);
    counted = std::max<int64_t>(counted, 0);
    run.advance(std::max(done, counted) - counted);
    counted = std::max(done, counted);
    const std::string state = reply.root()["taskState"].text();
    if (state != "NOT_STARTED" && state != "IN_PROGRESS") return;
  }
}

void runOn(JobRun& run, const ControllerClient& controller) {
  const std::string table = run.spec.table_name + "_OFFLINE";
  const Result<std::string> submitted =
      controller.send({.method = "POST", .path = "/tasks/execute", .body = requestFor(run.spec)});
  ConfigDocument names(valueOrFail(submitted));
  const std::string task = names.root()[table].text();
  run.step(fmt::format("Submitted {}, which goes on if this command is stopped", task));
  awaitEnd(run, controller, task);

  ConfigDocument reply(lookAt(controller, task, 1));
  const ConfigNode outcome = reply.root();
  for (const ConfigNode& warning : outcome["warnings"].items()) run.warn(warning.text());
  const std::string state = outcome["taskState"].text();
  std::string cause = "it was cancelled";
  for (const ConfigNode& subtask : outcome["subtaskInfos"].items()) {
    const std::string info = subtask["info"].text("");
    const std::string own_state = subtask["state"].text("");
    if (state == "COMPLETED" && !info.empty()) run.step(info);
    if (own_state == "TASK_ERROR" || own_state == "TIMED_OUT") cause = info;
  }
  if (state != "COMPLETED") {
    fail(ErrorCode::kInvalidArgument, "{} left {} as it was: {}", task, table, cause);
  }
}

}  // namespace

Status runIngestionJobOnMinions(const JobSpec& job, const JobListener& listener) {
  return catchFailure([&] {
    if (!job.builds || !job.pushes) {
      fail(ErrorCode::kInvalidArgument,
           "minions run only a job that both builds and pushes, such as SegmentCreationAndTarPush");
    }
    JobRun run(job, listener);
    if (!job.output_location.empty()) {
      run.warn("outputDirURI is ignored: minions put their segments straight into the deep store");
    }
    for (const std::string& url : job.controller_urls) {
      runOn(run, valueOrFail(ControllerClient::forUrl(url, job.auth_token)));
    }
  });
}

}  // namespace gamay

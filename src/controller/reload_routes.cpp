// Routes that begin a reload, and tell how far it has got.
#include <nlohmann/json.hpp>

#include "controller/reloader.h"
#include "controller/rest.h"

namespace gamay {
namespace {

// Pinot gives a JSON object of strings as the status's text.
HttpResponse reloadTable(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  Json jobs;
  for (const TableState* table : selectTables(*state, request)) {
    const Reloader::Job job = context.reloader->submit(table->definition->id, "");
    jobs[table->definition->name] = {
        {"numMessagesSent", std::to_string(table->assigned_counts.size())},
        {"reloadJobId", job.id},
        {"reloadJobMetaZKStorageStatus", "SUCCESS"}};
  }
  return statusReply(jobs.dump());
}

HttpResponse reloadSegment(ControllerContext& context, const HttpRequest& request) {
  const std::string& name = request.pathParameter("segment");
  const auto state = context.editor.read();
  const std::vector<const TableState*> tables = selectTables(*state, request);
  const TableState* table = tables.front()->findSegment(name) ? tables.front() : tables.back();
  return statusReply(fmt::format("Submitted reload job id: {}, for segment {} of table {}",
                                 context.reloader->submit(table->definition->id, name).id, name,
                                 table->definition->name));
}

std::string_view statusOf(const ReloadRecord& job) {
  if (!job.finished_ms) return "IN_PROGRESS";
  return job.failure_count == 0 ? "COMPLETED" : "COMPLETED_WITH_ERRORS";
}

HttpResponse getReloadStatus(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("job");
  const ReloadRecord job = context.reloader->find(id);
  const uint64_t done_count = job.success_count + job.failure_count;
  const uint64_t segment_count = std::max(job.segment_count, done_count);
  const int64_t elapsed_ms = job.finished_ms.value_or(context.clock.nowMillis()) - job.submitted_ms;
  const double minutes = static_cast<double>(elapsed_ms) / 60'000;
  double minutes_left = job.finished_ms ? 0 : -1;  // Unknown, as Pinot writes it.
  if (done_count > 0) {
    minutes_left =
        minutes * static_cast<double>(segment_count - done_count) / static_cast<double>(done_count);
  }

  Json metadata = {{"jobId", id},
                   {"jobType", "RELOAD_SEGMENT"},
                   {"tableName", job.table_name},
                   {"submissionTimeMs", std::to_string(job.submitted_ms)}};
  if (!job.only_segment.empty()) metadata["segmentName"] = job.only_segment;
  Json failures = Json::array();
  for (const auto& [segment, cause] : job.first_failures) {
    failures.push_back({{"segmentName", segment}, {"error", cause}});
  }
  return jsonReply({{"status", statusOf(job)},
                    {"totalSegmentCount", segment_count},
                    {"successCount", job.success_count},
                    {"failureCount", job.failure_count},
                    {"timeElapsedInMinutes", minutes},
                    {"estimatedTimeRemainingInMinutes", minutes_left},
                    {"segmentReloadFailures", std::move(failures)},
                    {"metadata", std::move(metadata)}});
}

}  // namespace

void addReloadRoutes(Routes& routes) {
  routes.add("POST", "/segments/{table}/reload", Need::kManage, reloadTable);
  routes.add("POST", "/segments/{table}/{segment}/reload", Need::kManage, reloadSegment);
  routes.add("GET", "/segments/segmentReloadStatus/{job}", Need::kDescribe, getReloadStatus);
}

}  // namespace gamay

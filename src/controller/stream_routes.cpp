// Routes that act on a stream: ingest, forceCommit, pause and resume.
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include <thread>

#include "cluster/metadata_paths.h"
#include "common/log.h"
#include "controller/definitions.h"
#include "controller/placement.h"
#include "controller/rest.h"
#include "controller/segment_admin.h"
#include "controller/segment_commit.h"
#include "controller/stream_status_routes.h"
#include "query/ingest_forwarding.h"
#include "query/stream_survey.h"

namespace gamay {
namespace {

constexpr size_t kJobsKept = 100;
constexpr size_t kCommentBytesMax = 1000;
// How long a resume that moves offsets waits for the pause before it to take effect.
constexpr std::chrono::seconds kStopWaitMax(20);
constexpr std::chrono::milliseconds kStopCheckPeriod(50);

HttpResponse ingest(ControllerContext& context, const HttpRequest& request) {
  return HttpResponse::json(
      valueOrFail(forwardIngest(context.member, request.pathParameter("table"), request.body,
                                request.header("Idempotency-Key").value_or(""))));
}

std::set<int32_t> partitionsToCommit(const TableState& table, const HttpRequest& request) {
  const std::string_view numbers = request.queryParameter("partitions").value_or("");
  const std::string_view names = request.queryParameter("segments").value_or("");
  if (!numbers.empty() && !names.empty()) {
    fail(ErrorCode::kInvalidArgument, "give partitions or segments, not both");
  }
  const auto all = table.unsealedPartitions();
  std::set<int32_t> chosen;
  for (const std::string_view text : absl::StrSplit(numbers, ',', absl::SkipWhitespace())) {
    const int64_t number = parseInteger(text, "a partition");
    if (!std::in_range<int32_t>(number) || !all.contains(static_cast<int32_t>(number))) {
      fail(ErrorCode::kInvalidArgument, "{} has no partition {}", table.definition->name, number);
    }
    chosen.insert(static_cast<int32_t>(number));
  }
  for (const std::string_view name : absl::StrSplit(names, ',', absl::SkipWhitespace())) {
    const SegmentRecord& segment = requireSegment(table, name).record;
    if (!segment.stream || segment.phase != SegmentPhase::kConsuming) {
      fail(ErrorCode::kInvalidArgument, "segment {} is not consuming", name);
    }
    chosen.insert(segment.stream->partition);
  }
  if (chosen.empty()) {
    for (const auto& [partition, chain] : all) chosen.insert(partition);
  }
  return chosen;
}

// Only a partition's replicas know whether it has rows to seal.
void requireAnAnswerForEach(const std::set<int32_t>& partitions, const TableState& table,
                            const StreamSurvey& survey) {
  for (const auto& [partition, chain] : table.unsealedPartitions()) {
    const SegmentRecord& newest = chain.back()->record;
    if (!partitions.contains(partition) || newest.stream->is_held) continue;
    const auto has_answered = [&](const InstanceId& id) { return survey.replies.at(id).ok(); };
    if (std::ranges::any_of(newest.servers, has_answered)) continue;
    fail(ErrorCode::kUnavailable, "no replica of partition {} answers: {}", partition,
         newest.servers.empty() ? "it has none"
                                : survey.replies.at(newest.servers.front()).status().message());
  }
}

// A job's id starts with its time, so the oldest are listed first.
void forgetOldJobs(MetadataStore& store, Transaction& transaction) {
  const std::vector<std::string> jobs = valueOrFail(store.children(paths::kJobs));
  for (size_t i = 0; i + kJobsKept <= jobs.size(); ++i) {
    transaction.remove(paths::child(paths::kJobs, jobs[i]), kAnyVersion);
  }
}

HttpResponse forceCommit(ControllerContext& context, const HttpRequest& request) {
  const auto before = context.editor.read();
  const TableState& selected = selectRealtimeTable(*before, request);
  const TableDefinition& table = *selected.definition;
  ForceCommitEvent event{partitionsToCommit(selected, request)};
  const StreamSurvey survey = surveyStream(context.member, *before, selected);
  requireAnAnswerForEach(event.partitions, selected, survey);
  event.consumers = survey.merged().consumers;
  const int64_t now_ms = context.clock.nowMillis();
  const std::string job = fmt::format("{}-{}", now_ms, idText(randomId()));

  context.editor.edit([&](const ClusterState& state, Transaction& transaction) {
    const auto step = onForceCommit(requireTable(state, table.id), event);
    for (const SegmentWrite& write : step.writes) {
      transaction.putSegment(table.id, write.record, write.replaced);
    }
    forgetOldJobs(context.member.store(), transaction);
    transaction.create(paths::child(paths::kJobs, job),
                       encodeRecord(CommitJobRecord{table.id, table.name, now_ms, step.reply}));
  });
  return jsonReply({{"forceCommitStatus", "SUCCESS"},
                    {"jobMetaZKWriteStatus", "SUCCESS"},
                    {"forceCommitJobId", job}});
}

CommitJobRecord requireJob(MetadataStore& store, const std::string& id) {
  if (checkObjectName(id).ok()) {
    const Result<MetadataNode> node = store.get(paths::child(paths::kJobs, id));
    if (node.status().code() != ErrorCode::kNotFound) {
      return valueOrFail(decodeRecord<CommitJobRecord>(valueOrFail(node).value));
    }
  }
  fail(ErrorCode::kNotFound, "no forceCommit job has the id {}; the last {} are kept", id,
       kJobsKept);
}

HttpResponse getForceCommitStatus(ControllerContext& context, const HttpRequest& request) {
  const std::string& id = request.pathParameter("job");
  const CommitJobRecord job = requireJob(context.member.store(), id);
  const auto state = context.editor.read();
  const TableState& table = requireTable(*state, job.table);
  std::vector<std::string> pending;
  for (const std::string& name : job.segments) {
    const SegmentState* segment = table.findSegment(name);
    if (segment != nullptr && !segment->isFileServed()) pending.push_back(name);
  }
  return jsonReply({{"jobId", id},
                    {"jobType", "FORCE_COMMIT"},
                    {"tableName", job.table_name},
                    {"submissionTimeMs", std::to_string(job.submitted_ms)},
                    {"segmentsForceCommitted", job.segments},
                    {"segmentsYetToBeCommitted", pending},
                    {"numberOfSegmentsYetToBeCommitted", pending.size()}});
}

Json pauseStatusOf(ControllerContext& context, TableId id) {
  const auto state = context.editor.read();
  const TableState& table = requireTable(*state, id);
  std::vector<std::string> unsealed;
  for (const auto& [name, segment] : table.unsealed) {
    if (!segment->record.stream->is_held) unsealed.push_back(name);
  }
  const PauseState& pause = table.definition->pause;
  const bool has_topic_changed = pause.reason == PauseReason::kTopicChanged;
  return {{"pauseFlag", pause.is_paused},
          {"consumingSegments", unsealed},
          {"reasonCode", has_topic_changed ? "TOPIC_CHANGED" : "ADMINISTRATIVE"},
          {"comment", pause.comment},
          {"timestamp", pause.changed_ms == 0 ? "" : std::to_string(pause.changed_ms)}};
}

std::string commentOf(const HttpRequest& request) {
  const std::string_view comment = request.queryParameter("comment").value_or("");
  if (comment.size() > kCommentBytesMax) {
    fail(ErrorCode::kInvalidArgument, "comment is longer than {} bytes", kCommentBytesMax);
  }
  return std::string(comment);
}

HttpResponse getPauseStatus(ControllerContext& context, const HttpRequest& request) {
  const TableId id = selectRealtimeTable(*context.editor.read(), request).definition->id;
  return jsonReply(pauseStatusOf(context, id));
}

HttpResponse pauseConsumption(ControllerContext& context, const HttpRequest& request) {
  const TableId id = selectRealtimeTable(*context.editor.read(), request).definition->id;
  const std::string comment = commentOf(request);
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableState& table = requireTable(state, id);
    applyTableStep(*table.definition, transaction, onPause(table, comment, context.clock.now()));
  });
  return jsonReply(pauseStatusOf(context, id));
}

ConsumeFrom consumeFromOf(const HttpRequest& request, const TableDefinition& table) {
  const std::string_view text = request.queryParameter("consumeFrom").value_or("");
  if (text.empty() || absl::EqualsIgnoreCase(text, "lastConsumed")) {
    return ConsumeFrom::kLastConsumed;
  }
  const bool is_smallest = absl::EqualsIgnoreCase(text, "smallest");
  if (!is_smallest && !absl::EqualsIgnoreCase(text, "largest")) {
    fail(ErrorCode::kInvalidArgument, "consumeFrom must be lastConsumed, smallest or largest");
  }
  if (table.config.stream->type == StreamType::kLocal) {
    fail(ErrorCode::kInvalidArgument,
         "a local stream resumes only from lastConsumed, since its rows were acknowledged");
  }
  return is_smallest ? ConsumeFrom::kSmallest : ConsumeFrom::kLargest;
}

// Returns the warnings.
std::vector<std::string> resumeOnce(ControllerContext& context, const TableDefinition& definition,
                                    ResumeEvent event) {
  // A table may be resumed while its stream or server is down, if no offset moves.
  const auto before = context.editor.read();
  event.stream =
      surveyStream(context.member, *before, requireTable(*before, definition.id)).merged();
  TableStep step;
  editAndAwait(context, [&](const ClusterState& state, Transaction& transaction) {
    const TableState& table = requireTable(state, definition.id);
    step = valueOrFail(onResume(table, event, context.clock.now()));
    placeNewPartitions(state, table, step.writes);
    applyTableStep(*table.definition, transaction, step);
  });
  return step.warnings;
}

HttpResponse resumeConsumption(ControllerContext& context, const HttpRequest& request) {
  const auto table = selectRealtimeTable(*context.editor.read(), request).definition;
  const ResumeEvent event{consumeFromOf(request, *table), commentOf(request)};
  const auto resume = [&] {
    return catchFailure([&] { return resumeOnce(context, *table, event); });
  };
  const auto deadline = std::chrono::steady_clock::now() + kStopWaitMax;
  Result<std::vector<std::string>> outcome = resume();
  while (outcome.status().code() == ErrorCode::kConflict &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kStopCheckPeriod);
    outcome = resume();
  }
  const std::vector<std::string> warnings = valueOrFail(std::move(outcome));
  for (const std::string& warning : warnings) logWarning("resuming {}: {}", table->name, warning);
  Json reply = pauseStatusOf(context, table->id);
  reply["warnings"] = warnings;
  return jsonReply(reply);
}

}  // namespace

void addStreamRoutes(Routes& routes) {
  routes.add("POST", "/ingest/{table}", Need::kWrite, ingest);
  routes.add("POST", "/tables/{table}/forceCommit", Need::kManage, forceCommit);
  routes.add("GET", "/tables/forceCommitStatus/{job}", Need::kDescribe, getForceCommitStatus);
  routes.add("POST", "/tables/{table}/pauseConsumption", Need::kManage, pauseConsumption);
  routes.add("POST", "/tables/{table}/resumeConsumption", Need::kManage, resumeConsumption);
  routes.add("GET", "/tables/{table}/pauseStatus", Need::kDescribe, getPauseStatus);
  addStreamStatusRoutes(routes);
  addRejectedRowRoutes(routes);
}

}  // namespace gamay

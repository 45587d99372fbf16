// The routes by which segments and data files come into a table.
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "cluster/cluster_view.h"
#include "cluster/source_lineage.h"
#include "controller/file_builds.h"
#include "controller/loader.h"
#include "controller/rest.h"
#include "controller/retention.h"
#include "controller/segment_admin.h"
#include "ingest/job/requested_file.h"
#include "ingest/segment_archive.h"
#include "net/multipart.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

HttpResponse replyWith(Json reply, const std::vector<std::string>& warnings) {
  if (!warnings.empty()) reply["warnings"] = warnings;
  return jsonReply(reply);
}

const TableDefinition& offlineByDefault(const ClusterState& state, const HttpRequest& request,
                                        std::string_view name) {
  std::optional<TableType> type = typeParameter(request);
  if (!type) type = TableName::parse(name).type.value_or(TableType::kOffline);
  return *selectTables(state, name, type).front()->definition;
}

// Pinot's METADATA leaves the file where it is. Gamay's deep store owns its files, so it is copied.
std::string_view receiveArchive(const ControllerContext& context, const HttpRequest& request,
                                ScratchFile& download) {
  const std::string_view type = request.header("UPLOAD_TYPE").value_or("SEGMENT");
  if (absl::EqualsIgnoreCase(type, "SEGMENT")) return uploadOf(request);
  if (!absl::EqualsIgnoreCase(type, "URI") && !absl::EqualsIgnoreCase(type, "METADATA")) {
    fail(ErrorCode::kInvalidArgument, "UPLOAD_TYPE is SEGMENT, URI or METADATA, not {}", type);
  }
  const std::optional<std::string_view> uri = request.header("DOWNLOAD_URI");
  if (!uri) fail(ErrorCode::kInvalidArgument, "UPLOAD_TYPE {} needs the header DOWNLOAD_URI", type);
  FileStore files({}, &context.read_permissions);
  const auto file = openRequestedFile(*uri, files, context.read_permissions);
  failIfError(file.status().withContext("DOWNLOAD_URI"));
  failIfError(copyFile(**file, download));
  return valueOrFail(download.bytes());
}

SegmentUpload unpack(std::string_view archive, const HttpRequest& request, ScratchFile& scratch) {
  Result<SegmentUpload> upload = extractSegment(archive, scratch);
  if (upload.status().code() == ErrorCode::kCorrupt) {
    fail(ErrorCode::kInvalidArgument, "{}", upload.status().message());
  }
  failIfError(upload.status());
  if (const auto source = request.queryParameter("source")) {
    upload->source = valueOrFail(parseSegmentSource(*source));
  }
  return *std::move(upload);
}

// With `load`, the file is only stored. The receipt is all that a commit needs, whoever leads then.
HttpResponse uploadSegment(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableDefinition& table =
      offlineByDefault(*state, request, requiredParameter(request, "tableName"));
  ScratchFile download;
  ScratchFile extracted;
  const SegmentUpload upload =
      unpack(receiveArchive(context, request, download), request, extracted);
  const bool may_replace = flagParameter(request, "allowRefresh", true);

  if (const std::optional<std::string_view> load = request.queryParameter("load")) {
    const SegmentRecord staged = stageSegment(context, table.id, upload);
    context.janitor.hold(table.id, staged.file->name, *load);
    return jsonReply({{"status", fmt::format("Staged segment: {}", staged.name)},
                      {"receipt", absl::Base64Escape(encodeRecord(staged))}});
  }
  const SegmentRecord added = addSegment(context, table.id, upload, may_replace);
  std::vector<std::string> warnings;
  if (isPastRetention(table, *added.file, context.clock.now())) {
    warnings.push_back(pastRetentionWarning(added.name));
  }
  return replyWith({{"status", fmt::format("Successfully uploaded segment: {} of table: {}",
                                           added.name, table.name)}},
                   warnings);
}

SegmentRecord readReceipt(const Json& receipt) {
  std::string bytes;
  if (receipt.is_string() && absl::Base64Unescape(receipt.get<std::string>(), &bytes)) {
    Result<SegmentRecord> staged = decodeRecord<SegmentRecord>(bytes);
    if (staged.ok() && staged->file && checkObjectName(staged->name).ok() &&
        toNameText(staged->file->name) == staged->file->name &&
        staged->file->name.starts_with(staged->name + '.')) {
      return *std::move(staged);
    }
  }
  fail(ErrorCode::kInvalidArgument, "receipts must list what uploads with `load` answered");
}

HttpResponse commitLoad(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableDefinition& table = offlineByDefault(*state, request, request.pathParameter("table"));
  const Json body = parseJson(request.body, "the body");
  if (!body.contains("receipts") || !body["receipts"].is_array()) {
    fail(ErrorCode::kInvalidArgument, R"(the body must be {{"receipts": [...]}})");
  }
  std::vector<SegmentRecord> staged;
  for (const Json& receipt : body["receipts"]) staged.push_back(readReceipt(receipt));
  const LoadReport report = context.loader->commit(table.id, std::move(staged));
  return replyWith({{"segmentsAdded", report.added_count},
                    {"segmentsReplaced", report.replaced_count},
                    {"filesSkipped", report.skipped_count}},
                   report.warnings);
}

std::map<std::string, std::string> batchConfigOf(const HttpRequest& request) {
  const Json json = parseJson(requiredParameter(request, "batchConfigMapStr"), "batchConfigMapStr");
  if (!json.is_object()) {
    fail(ErrorCode::kInvalidArgument,
         R"(batchConfigMapStr must be a JSON object, such as {{"inputFormat":"csv"}})");
  }
  std::map<std::string, std::string> config;
  for (const auto& [key, value] : json.items()) {
    config[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return config;
}

// `build` says which file. Its rows are appended, however often it has been sent before.
HttpResponse ingest(ControllerContext& context, const HttpRequest& request,
                    BuildSegmentRequest build) {
  const std::string_view name = requiredParameter(request, "tableNameWithType");
  if (TableName::parse(name).type != TableType::kOffline) {
    fail(ErrorCode::kInvalidArgument,
         "tableNameWithType must end in _OFFLINE, which {} does not; a real-time table takes its "
         "rows from its stream",
         name);
  }
  const auto state = context.editor.read();
  const TableDefinition& table = *selectTables(*state, name, std::nullopt).front()->definition;
  build.batch_config = batchConfigOf(request);
  BuildSegmentReply built = buildOnMinion(context, table, std::move(build));
  // An earlier version's minion answers with the file.
  if (!built.bytes.empty()) built.segments = {stageSegment(context, table.id, {built.bytes})};

  std::vector<std::string> names;
  names.reserve(built.segments.size());
  for (const SegmentRecord& segment : built.segments) names.push_back(segment.name);
  const LoadReport report = context.loader->commit(table.id, std::move(built.segments));
  built.warnings.insert(built.warnings.end(), report.warnings.begin(), report.warnings.end());
  return replyWith(
      {{"status", fmt::format("Successfully ingested file into table: {} as segment: {}",
                              table.name, fmt::join(names, ", "))}},
      built.warnings);
}

HttpResponse ingestFromFile(ControllerContext& context, const HttpRequest& request) {
  const FormPart part = isMultipart(request) ? valueOrFail(parseMultipart(request)).front()
                                             : FormPart{.content = request.content()};
  return ingest(context, request, {.file_name = part.file_name, .content = part.content});
}

HttpResponse ingestFromUri(ControllerContext& context, const HttpRequest& request) {
  return ingest(context, request,
                {.input_uri = std::string(requiredParameter(request, "sourceURIStr"))});
}

HttpResponse listSources(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableId id = offlineByDefault(*state, request, request.pathParameter("table")).id;
  const SourceLineage lineage(*state, requireTable(*state, id));
  std::multimap<std::string, Json> by_uri;
  for (const SourceKey key : lineage.keys()) {
    const std::optional<SourceRecord> record = lineage.recordOf(key);
    std::string uri = record ? record->uri : "";
    std::vector<std::string> segments;
    for (const SegmentRecord* segment : lineage.segmentsOf(key)) {
      if (segment->source) uri = segment->source->uri;
      segments.push_back(segment->name);
    }
    const char* const fate = !record ? "LOADED" : (record->is_merged ? "MERGED" : "EXPIRED");
    if (!uri.empty())
      by_uri.emplace(uri, Json{{"uri", uri}, {"state", fate}, {"segments", segments}});
  }
  Json sources = Json::array();
  for (auto& [uri, source] : by_uri) sources.push_back(std::move(source));
  return jsonReply(sources);
}

HttpResponse forgetSources(ControllerContext& context, const HttpRequest& request) {
  const auto state = context.editor.read();
  const TableDefinition& table = offlineByDefault(*state, request, request.pathParameter("table"));
  const size_t count =
      context.loader->forgetSources(table.id, request.queryParameter("uri").value_or(""));
  return statusReply(fmt::format("Forgot {} files of table: {}", count, table.name));
}

}  // namespace

void addUploadRoutes(Routes& routes) {
  routes.addUpload("/segments", Need::kWrite, uploadSegment);
  routes.addUpload("/v2/segments", Need::kWrite, uploadSegment);
  routes.add("POST", "/segments/{table}/commitLoad", Need::kWrite, commitLoad);
  routes.addUpload("/ingestFromFile", Need::kWrite, ingestFromFile);
  routes.add("POST", "/ingestFromURI", Need::kWrite, ingestFromUri);
  routes.add("GET", "/tables/{table}/sources", Need::kDescribe, listSources);
  routes.add("DELETE", "/tables/{table}/sources", Need::kManage, forgetSources);
}

}  // namespace gamay

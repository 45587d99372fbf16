#include "controller/rest.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <nlohmann/json.hpp>

#include "common/database_name.h"
#include "common/json_depth.h"
#include "controller/leader_forwarding.h"
#include "net/multipart.h"

namespace gamay {

void Routes::add(std::string_view method, std::string_view pattern, Need need, Handler handler) {
  const bool may_write = method != "GET" && pattern != "/sql" && !pattern.starts_with("/infer/");
  const auto handle = [&context = context_, handler, may_write](HttpRequest& request) {
    if (may_write) {
      if (auto reply = forwardToLeader(context, request)) return *std::move(reply);
    }
    return handler(context, request);
  };
  router_.add(method, pattern, handle, need);
}

Json parseJson(std::string_view text, std::string_view what) {
  constexpr int kDepthMax = 100;
  if (nestsDeeperThan(text, kDepthMax))
    fail(ErrorCode::kInvalidArgument, "{} is nested too deeply", what);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    // The library's message quotes the text, which may hold a secret.
    fail(ErrorCode::kInvalidArgument, "{} is not valid JSON, at byte {}", what, error.byte);
  } catch (const Json::out_of_range&) {
    fail(ErrorCode::kInvalidArgument, "{} has a number that is too large", what);
  }
}

std::string_view uploadOf(const HttpRequest& request) {
  if (!isMultipart(request)) return request.content();
  return valueOrFail(parseMultipart(request)).front().content;
}

std::string definitionIn(const HttpRequest& request) {
  const std::string_view text = uploadOf(request);
  // What reads the definition is better at saying what is wrong with it.
  Result<Json> json = catchFailure([&] { return parseJson(text, ""); });
  if (!json.ok()) return std::string(text);
  bool is_changed = false;
  for (const std::string part : {"", "/schema", "/offline", "/realtime"}) {
    for (const char* key : {"/tableName", "/schemaName", "/segmentsConfig/schemaName"}) {
      const Json::json_pointer place(part + key);
      if (!json->contains(place) || !json->at(place).is_string()) continue;
      auto& name = json->at(place).get_ref<std::string&>();
      std::string full = name.empty() ? name : fullNameIn(request, name);
      is_changed |= full != name;
      name = std::move(full);
    }
  }
  return is_changed ? json->dump() : std::string(text);
}

bool isListedFor(const HttpRequest& request, std::string_view name) {
  return databaseOf(name) == databaseOf(request) && request.user->may(Action::kDescribe, name);
}

std::string_view requiredParameter(const HttpRequest& request, std::string_view name) {
  const std::string_view value = request.queryParameter(name).value_or("");
  if (value.empty()) fail(ErrorCode::kInvalidArgument, "the parameter {} is required", name);
  return value;
}

bool flagParameter(const HttpRequest& request, std::string_view name, bool default_value) {
  const std::optional<std::string_view> text = request.queryParameter(name);
  if (!text) return default_value;
  if (absl::EqualsIgnoreCase(*text, "true")) return true;
  if (absl::EqualsIgnoreCase(*text, "false")) return false;
  fail(ErrorCode::kInvalidArgument, "{} must be true or false, not '{}'", name, *text);
}

int64_t parseInteger(std::string_view text, std::string_view what) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) {
    fail(ErrorCode::kInvalidArgument, "{} must be a whole number, not '{}'", what, text);
  }
  return number;
}

std::optional<int64_t> integerParameter(const HttpRequest& request, std::string_view name) {
  const std::string_view text = request.queryParameter(name).value_or("");
  if (text.empty()) return std::nullopt;
  return parseInteger(text, name);
}

std::optional<std::chrono::milliseconds> retentionParameter(const HttpRequest& request) {
  const std::string_view text = request.queryParameter("retention").value_or("");
  if (text.empty()) return std::nullopt;
  const Result<std::chrono::milliseconds> period = parseRetentionPeriod(text);
  failIfError(period.status().withContext("retention"));
  return *period;
}

std::optional<TableType> typeParameter(const HttpRequest& request) {
  for (const std::string_view name : {"type", "tableType"}) {
    const std::string_view text = request.queryParameter(name).value_or("");
    if (text.empty()) continue;
    const std::optional<TableType> type = parseTableType(text);
    if (!type) {
      fail(ErrorCode::kInvalidArgument, "{} must be OFFLINE or REALTIME, not '{}'", name, text);
    }
    return type;
  }
  return std::nullopt;
}

std::vector<const TableState*> selectTables(const ClusterState& state, std::string_view name,
                                            std::optional<TableType> type) {
  const TableName parsed = TableName::parse(name);
  if (parsed.type && type && parsed.type != type) {
    fail(ErrorCode::kInvalidArgument, "table {} is not of type {}", name, tableTypeName(*type));
  }
  if (parsed.type) type = parsed.type;

  std::vector<const TableState*> tables;
  for (const TableType half : {TableType::kOffline, TableType::kRealtime}) {
    const TableState* table = state.findTable(nameWithType(parsed.bare, half));
    if (table != nullptr && type.value_or(half) == half) tables.push_back(table);
  }
  if (tables.empty()) {
    fail(ErrorCode::kNotFound, "table {} does not exist",
         type ? nameWithType(parsed.bare, *type) : parsed.bare);
  }
  return tables;
}

std::vector<const TableState*> selectTables(const ClusterState& state, const HttpRequest& request) {
  return selectTables(state, request.pathParameter("table"), typeParameter(request));
}

const TableState& selectOneTable(const ClusterState& state, const HttpRequest& request) {
  if (!typeParameter(request) && !TableName::parse(request.pathParameter("table")).type) {
    fail(ErrorCode::kInvalidArgument, "the parameter type is required: OFFLINE or REALTIME");
  }
  return *selectTables(state, request).front();
}

std::vector<const SegmentState*> listedSegments(const TableState& table) {
  std::vector<const SegmentState*> segments;
  for (const auto& [name, segment] : table.segments) {
    if (table.isVisible(segment->record)) segments.push_back(segment.get());
  }
  return segments;
}

HttpResponse jsonReply(const Json& body) {
  return HttpResponse::json(body.dump(-1, ' ', false, Json::error_handler_t::replace));
}

// Pinot's names. To it, a replica that has stopped consuming is OFFLINE.
std::string_view replicaStateName(ReplicaState state) {
  switch (state) {
    case ReplicaState::kConsuming:
      return "CONSUMING";
    case ReplicaState::kOnline:
      return "ONLINE";
    case ReplicaState::kStalled:
      return "OFFLINE";
    case ReplicaState::kError:
      break;
  }
  return "ERROR";
}

HttpResponse statusReply(std::string_view text) { return jsonReply({{"status", text}}); }

HttpResponse configReply(Json body, std::span<const IgnoredKey> ignored) {
  Json values = Json::object();
  Json reasons = Json::object();
  for (const IgnoredKey& key : ignored) {
    values[key.path] = parseJson(key.value_json, key.path);
    reasons[key.path] = key.reason;
  }
  body["unrecognizedProperties"] = std::move(values);
  if (!ignored.empty()) body["ignoredBecause"] = std::move(reasons);
  return jsonReply(body);
}

}  // namespace gamay

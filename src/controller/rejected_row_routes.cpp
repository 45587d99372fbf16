// GET /tables/{table}/rejectedRows.
#include <nlohmann/json.hpp>

#include "controller/stream_status_routes.h"
#include "query/rejected_row_survey.h"

namespace gamay {
namespace {

constexpr int64_t kRowsByDefault = 100;
constexpr int64_t kRowsMax = 10'000;

Json toJson(const SurveyedRejection& rejection) {
  const RejectedRow& row = rejection.row;
  return {{"topic", rejection.topic.empty() ? Json() : Json(rejection.topic)},
          {"partition", rejection.partition},
          {"offset", format_as(row.offset)},
          {"segment", rejection.segment},
          {"cause", row.cause},
          {"text", rejection.shown_text},
          {"encoding", rejection.is_binary ? "hex" : "utf-8"},
          {"sizeBytes", row.size_bytes},
          {"truncated", row.text.size() < row.size_bytes}};
}

HttpResponse getRejectedRows(ControllerContext& context, const HttpRequest& request) {
  const int64_t limit = integerParameter(request, "limit").value_or(kRowsByDefault);
  if (limit < 1 || limit > kRowsMax) {
    fail(ErrorCode::kInvalidArgument, "limit must be from 1 to {}", kRowsMax);
  }
  const auto state = context.editor.read();
  const RejectedRowSurvey survey =
      surveyRejectedRows(context.member, selectRealtimeTable(*state, request),
                         {static_cast<size_t>(limit), request.queryParameter("topic"),
                          integerParameter(request, "partition")});
  Json listed = Json::array();
  for (const SurveyedRejection& rejection : survey.rows) listed.push_back(toJson(rejection));
  return jsonReply({{"rejectedRows", listed}, {"unavailableSegments", survey.unavailable}});
}

}  // namespace

void addRejectedRowRoutes(Routes& routes) {
  routes.add("GET", "/tables/{table}/rejectedRows", Need::kRead, getRejectedRows);
}

}  // namespace gamay

#include "tasks/views/view_job.h"

#include <absl/strings/escaping.h>

#include "common/bytes.h"
#include "planner/plan_codec.h"

namespace gamay {
namespace {

constexpr uint8_t kJobVersion = 1;

void putTables(const std::vector<TableId>& tables, ByteWriter& out) {
  out.put(static_cast<uint32_t>(tables.size()));
  for (const TableId table : tables) out.put(table);
}

std::vector<TableId> getTables(ByteReader& in) {
  std::vector<TableId> tables(in.getCount());
  for (TableId& table : tables) table = TableId{in.get<uint64_t>()};
  return tables;
}

void putPlan(const LocalPlan& local, ByteWriter& out) {
  out.putText(encodePlan(local.plan));
  out.putText(encodeParameters(local.parameters));
}

LocalPlan getPlan(ByteReader& in) {
  LocalPlan local{valueOrFail(decodePlan(in.getText())),
                  valueOrFail(decodeParameters(in.getText()))};
  failIfError(checkParameters(local.plan, local.parameters));
  ByteReader::require(local.plan.fragments.size() == 2, "a view's plan has other fragments");
  return local;
}

}  // namespace

ViewJob ViewJob::of(const ViewShape& shape) {
  ViewJob job{.key_count = static_cast<uint32_t>(shape.keys.size()), .rows = planViewRows(shape)};
  for (size_t i = 0; i < shape.columns.size(); ++i)
    job.columns.push_back({shape.columns[i].source, shape.describe(i).id});
  if (shape.sources.size() > 1) job.join_check = planJoinCheck(shape);
  return job;
}

std::string ViewJob::toSettings() const {
  ByteWriter out;
  out.put(kJobVersion);
  putTables(fact_tables, out);
  putTables(dimensions, out);
  out.put(static_cast<uint32_t>(columns.size()));
  for (const Column& column : columns) {
    out.put(column.source);
    out.put(column.id);
  }
  out.put(key_count);
  putPlan(rows, out);
  if (join_check) putPlan(*join_check, out);
  // A REFRESH waits for the last attempt, and the controller soon plans again in any case.
  return fmt::format(R"({{"maxAttemptsPerTask": "3", "job": "{}"}})",
                     absl::Base64Escape(out.bytes()));
}

ViewJob ViewJob::fromSettings(const ConfigNode& settings) {
  std::string bytes;
  ByteReader::require(absl::Base64Unescape(settings["job"].text(), &bytes),
                      "a view's job is not base64");
  ByteReader in(bytes);
  if (in.get<uint8_t>() != kJobVersion)
    fail(ErrorCode::kUnavailable, "this minion is too old to build the view");
  ViewJob job{.fact_tables = getTables(in), .dimensions = getTables(in)};
  job.columns.resize(in.getCount());
  for (Column& column : job.columns) column = {in.get<uint32_t>(), ColumnId{in.get<uint64_t>()}};
  job.key_count = in.get<uint32_t>();
  job.rows = getPlan(in);
  if (!job.dimensions.empty()) job.join_check = getPlan(in);
  return job;
}

}  // namespace gamay

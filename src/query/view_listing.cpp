#include "query/view_listing.h"

#include <fmt/ranges.h>

#include "cluster/task_record.h"
#include "query/relations.h"
#include "query/routed_views.h"
#include "query/routing.h"
#include "query/table_ddl.h"

namespace gamay {
namespace {

using enum TypeId;

struct Extent {
  int64_t sealed_segments = 0;
  int64_t covered_segments = 0;
  int64_t row_count = 0;
  int64_t size_bytes = 0;
  std::vector<std::string> preserving_joins;
};

Extent extentOf(const RoutedView& view) {
  Extent extent{.sealed_segments = std::ssize(view.factSegments())};
  ViewFacts common;
  common.bits.set();
  for (const ViewPart& part : view.parts()) {
    for (const SegmentState* segment : part.segments)
      extent.size_bytes += static_cast<int64_t>(segment->record.file->size_bytes);
    if (!part.isCurrent()) continue;
    extent.covered_segments += std::ssize(part.facts);
    extent.row_count += static_cast<int64_t>(part.row_count);
    common.bits &= part.mark.facts.bits;
  }
  const std::vector<ViewShape::Source>& sources = view.shape()->sources;
  for (size_t i = 1; i < sources.size() && extent.covered_segments > 0; ++i) {
    if (common.bits[ViewFacts::matchesAtMostOnce(i)] &&
        (sources[i].is_optional || common.bits[ViewFacts::alwaysMatches(i)])) {
      extent.preserving_joins.push_back(sources[i].table->name);
    }
  }
  return extent;
}

std::string errorOf(const RoutedViews::Entry& entry, const ClusterState& state) {
  if (!entry.routed) return entry.status.message();
  const auto& storage = entry.routed->tables().storage;
  const TaskState* task =
      storage ? findLastTask(state, storage->definition().id, kViewTaskType) : nullptr;
  return task != nullptr ? std::string(task->firstError()) : "";
}

// Its sizes and errors tell of their rows.
bool mayReadSources(const User& user, const RoutedViews::Entry& entry) {
  if (!entry.shape) return user.may(Action::kManage, entry.view().name);
  return std::ranges::all_of(entry.shape->sources, [&](const ViewShape::Source& source) {
    return user.may(Action::kRead, source.table->name);
  });
}

}  // namespace

std::string createStatementOf(const CatalogView& view) {
  std::vector<std::string> columns;
  std::ranges::transform(view.column_names, std::back_inserter(columns), nameAsSql);
  const std::vector<std::string> settings =
      settingsOf(view.materialization ? view.materialization->config_json : "{}");
  return fmt::format("SET dialect = '{}';\nCREATE {}VIEW {}{}{} AS {}", dialectName(view.dialect),
                     view.materialization ? "MATERIALIZED " : "", nameAsSql(view.name),
                     columns.empty() ? "" : fmt::format(" ({})", fmt::join(columns, ", ")),
                     settings.empty() ? "" : fmt::format(" WITH ({})", fmt::join(settings, ", ")),
                     view.sql);
}

GivenTable listMaterializedViews(const RoutingSnapshot& routing, const ClusterState& state,
                                 const User& user) {
  GivenTable table({{"view_name", kString},
                    {"fact_table", kString},
                    {"sealed_segments", kLong},
                    {"covered_segments", kLong},
                    {"stored_rows", kLong},
                    {"size_bytes", kLong},
                    {"record_preserving_joins", kString},
                    {"error", kString}});
  for (const auto& [key, entry] : routing.materializedViews().entries()) {
    const CatalogView& view = entry.view();
    if (!user.may(Action::kDescribe, view.name) || !mayReadSources(user, entry)) continue;
    const Extent extent = entry.routed ? extentOf(*entry.routed) : Extent();
    table.add({view.name, view.materialization->fact_table, extent.sealed_segments,
               extent.covered_segments, extent.row_count, extent.size_bytes,
               fmt::to_string(fmt::join(extent.preserving_joins, ", ")), errorOf(entry, state)});
  }
  return table;
}

}  // namespace gamay

#include "advisor/additions.h"

#include <algorithm>

#include "advisor/aid.h"
#include "cluster/view_parts.h"
#include "index/index_type.h"
#include "query/routed_views.h"
#include "query/segment_survey.h"
#include "table/association_config.h"

namespace gamay {
namespace {

using Kind = Aid::Kind;

uint64_t bytesIn(const ColumnInfo& column, const Aid& aid) {
  if (aid.kind == Kind::kAssociated)
    return column.name.starts_with(fmt::format("{}{}$", kAssociatedPrefix, aid.column))
               ? column.size_bytes
               : 0;
  uint64_t bytes = 0;
  for (const IndexType* type : indexTypes()) {
    if (type->spelling().name != aid.kindName() || column.id != columnIdFor(aid.column)) continue;
    for (const SectionSize& section : column.sections)
      bytes += section.kind == type->sectionKind() ? section.bytes : 0;
  }
  return bytes;
}

// A segment does not say how large each of its trees is, so they get equal shares.
uint64_t bytesOf(const Aid& aid, std::span<const Aid> all, std::span<const SegmentInfo> segments) {
  uint64_t bytes = 0;
  for (const SegmentInfo& segment : segments) {
    uint64_t of_no_column = segment.size_bytes;
    for (const ColumnInfo& column : segment.columns) {
      of_no_column -= std::min(of_no_column, column.size_bytes);
      bytes += bytesIn(column, aid);
    }
    if (aid.kind == Kind::kStarTree)
      bytes += of_no_column / std::ranges::count(all, Kind::kStarTree, &Aid::kind);
  }
  return bytes;
}

void reviewView(AdditionState& state, const TableConfig& table, const Workload& workload) {
  const RoutedViews::Entry* entry =
      workload.routing().materializedViews().find(state.addition.item);
  state.is_present = entry != nullptr && isAdvisedFor(entry->view(), table);
  state.used_ms = workload.lastUseOf(state.addition.item);
  if (!state.is_present || !entry->routed || entry->routed->parts().empty()) return;
  state.addition.size_bytes = 0;
  for (const FactSegment& each : factSegmentsOf(entry->routed->tables().storage->state()))
    state.addition.size_bytes += each.segment->record.file->size_bytes;
}

}  // namespace

bool isAdvisedFor(const CatalogView& view, const TableConfig& table) {
  const std::optional<Materialization>& materialization = view.materialization;
  return materialization && materialization->is_advised &&
         TableName::parse(materialization->fact_table).bare == table.name;
}

std::vector<AdditionState> reviewAdditions(ClusterMember& member, const TableState& table,
                                           const Workload& workload) {
  const TableConfig& config = table.definition->config;
  std::vector<AdditionState> states;
  for (AdvisorConfig::Addition& addition : advisorConfigOf(config).added)
    states.push_back({std::move(addition)});
  if (states.empty()) return states;
  const std::vector<Aid> aids = aidsOf(*table.definition);
  const std::vector<Habit> habits = workload.habitsOf(config);
  const std::vector<SegmentInfo> segments = surveySegments(member, table);
  for (AdditionState& state : states) {
    if (state.addition.list.empty()) reviewView(state, config, workload);
    const auto aid = std::ranges::find(aids, state.addition.id, &Aid::id);
    if (aid == aids.end()) continue;
    state.is_present = true;
    if (const uint64_t bytes = bytesOf(*aid, aids, segments); bytes > 0)
      state.addition.size_bytes = bytes;
    for (const Habit& habit : habits) {
      if (aid->helps(habit.usage))
        state.used_ms = std::max(state.used_ms, habit.example->started_ms);
    }
  }
  return states;
}

}  // namespace gamay

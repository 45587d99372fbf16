#include "query/segment_survey.h"

#include <set>

#include "index/index_type.h"
#include "segment/format.h"

namespace gamay {

std::vector<SegmentInfo> surveySegments(ClusterMember& member, const TableState& table) {
  std::set<std::string> unseen;
  std::set<InstanceId> holders;
  for (const auto& [name, segment] : table.segments) {
    if (!table.isVisible(segment->record)) continue;
    unseen.insert(segment->record.name);
    for (const auto& [id, replica] : segment->replicas) holders.insert(id);
  }
  std::vector<SegmentInfo> segments;
  for (const InstanceId& id : holders) {
    ServerService* server = valueOrFail(member.server(id));
    for (SegmentInfo& segment : valueOrFail(server->describeSegments(table.definition->id))) {
      if (unseen.erase(segment.name) > 0) segments.push_back(std::move(segment));
    }
  }
  return segments;
}

std::string indexNameOf(const SectionSize& section) {
  const SectionKind kind{section.kind};
  if (kind == SectionKind::kDictionary || kind == SectionKind::kCompressedDictionary) {
    return "dictionary";
  }
  if (kind == SectionKind::kNullBits) return "nullvalue_vector";
  for (const IndexType* type : indexTypes()) {
    const uint16_t own = type->sectionKind();
    if (kind != SectionKind{own} && kind != settingsSectionOf(own)) continue;
    const std::string_view name = type->spelling().name;
    return fmt::format("{}_{}", name, name == "bloom" ? "filter" : "index");
  }
  return "forward_index";
}

}  // namespace gamay

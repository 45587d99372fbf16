#include "cluster/lake_record.h"

#include <absl/strings/ascii.h>

#include "cluster/wire/lake_mappings.h"
#include "cluster/wire/record_codec.h"
#include "common/as_of.h"
#include "common/database_name.h"

namespace gamay {

GAMAY_RECORD_CODEC(LakeRecord);

const LakeSourceState* findLakeSource(const ClusterState& state, std::string_view name) {
  const auto found = state.lake_sources.find(absl::AsciiStrToLower(name));
  return found == state.lake_sources.end() ? nullptr : found->second.get();
}

const LakeSourceState* findLakeSource(const ClusterState& state, uint64_t id) {
  for (const auto& [key, source] : state.lake_sources) {
    if (source->record.id == id) return source.get();
  }
  return nullptr;
}

const LakeSourceState* findSourceOfTable(const ClusterState& state, std::string_view table) {
  table = withoutAsOf(table);
  if (const LakeSourceState* own = findLakeSource(state, table))
    return own->record.is_catalog ? nullptr : own;
  const LakeSourceState* catalog = table.find('.') == std::string_view::npos
                                       ? nullptr
                                       : findLakeSource(state, databaseOf(table));
  return catalog != nullptr && catalog->record.is_catalog ? catalog : nullptr;
}

Status updateLakeSource(const std::string& key, const std::optional<MetadataNode>& node,
                        ClusterState& state) {
  state.lake_sources.erase(key);
  if (!node) return {};
  return catchFailure([&] {
    LakeRecord record = valueOrFail(decodeRecord<LakeRecord>(node->value));
    LakeConfig config = LakeConfig::parse(record.config_json, record.is_catalog);
    state.lake_sources[key] = std::make_shared<const LakeSourceState>(
        std::move(record), std::move(config), node->version);
  });
}

}  // namespace gamay

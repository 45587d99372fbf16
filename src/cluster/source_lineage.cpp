#include "cluster/source_lineage.h"

#include <source_types.h>

#include <charconv>

#include "cluster/deleted_data.h"
#include "cluster/metadata_paths.h"
#include "cluster/wire/record_codec.h"
#include "common/checksum.h"

namespace gamay {

// clang-format off
GAMAY_MAP_STRUCT(SourceRecord,
    GAMAY_FIELD(uri) GAMAY_FIELD(stamp) GAMAY_FIELD(fingerprint) GAMAY_FIELD(loaded_ms)
    GAMAY_OPTIONAL_FIELD(time_min_ms) GAMAY_OPTIONAL_FIELD(time_max_ms) GAMAY_FIELD(is_merged));
// clang-format on

GAMAY_RECORD_CODEC(SourceRecord);

namespace {

constexpr size_t kKeyDigits = 16;

// The key that `text` ends with, after `separator`.
std::optional<SourceKey> keyEnding(std::string_view text, char separator) {
  if (text.size() <= kKeyDigits || text[text.size() - kKeyDigits - 1] != separator) {
    return std::nullopt;
  }
  const char* const end = text.data() + text.size();
  SourceKey key = 0;
  if (std::from_chars(end - kKeyDigits, end, key, 16).ptr != end) return std::nullopt;
  return key;
}

bool isMergedAway(const TableState& table, const SegmentRecord& segment) {
  const auto swap = table.swaps.find(segment.removed_by);
  return swap != table.swaps.end() && swap->second->record.state == SwapState::kCompleted &&
         !segment.removed_by.starts_with(kLoadSwapPrefix);
}

}  // namespace

void SourceRecord::add(const SegmentRecord& segment, bool is_segment_merged) {
  if (segment.source && segment.created_ms >= loaded_ms) {
    uri = segment.source->uri;
    stamp = segment.source->stamp;
    fingerprint = segment.source->fingerprint;
    loaded_ms = segment.created_ms;
  }
  if (const SegmentFile& file = *segment.file; file.time_min_ms && file.time_max_ms) {
    time_min_ms = std::min(*file.time_min_ms, time_min_ms.value_or(INT64_MAX));
    time_max_ms = std::max(*file.time_max_ms, time_max_ms.value_or(INT64_MIN));
  }
  is_merged |= is_segment_merged;
}

SourceKey sourceKeyOf(const SegmentSource& source) {
  return checksumOf(source.label.empty() ? source.uri : source.uri + '\0' + source.label);
}

std::optional<SourceKey> sourceKeyOf(const SegmentRecord& segment) {
  if (segment.source) return sourceKeyOf(*segment.source);
  if (segment.stream) return std::nullopt;
  return keyEnding(segment.name, '_');
}

namespace paths {

std::string sourcesOf(TableId table) {
  return fmt::format("{}/sources-{}", kDeleted, idText(table));
}

std::string source(TableId table, SourceKey key) {
  return fmt::format("{}/{:02x}/{:016x}", sourcesOf(table), key & 0xff, key);
}

}  // namespace paths

SourceLineage::SourceLineage(const ClusterState& state, const TableState& table)
    : nodes_(state.lasting), table_(table.definition->id) {
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    const std::optional<SourceKey> key = sourceKeyOf(record);
    if (!key || !record.file) continue;
    if (table.isVisible(record)) {
      visible_[*key].push_back(&record);
    } else if (isMergedAway(table, record) && !table.definition->config.is_refresh) {
      merged_[*key].push_back(&record);
    }
  }
}

std::span<const SegmentRecord* const> SourceLineage::segmentsOf(SourceKey key) const {
  const auto found = visible_.find(key);
  if (found == visible_.end()) return {};
  return found->second;
}

std::optional<SourceRecord> SourceLineage::recordOf(SourceKey key) const {
  std::optional<SourceRecord> record;
  if (const auto node = nodes_.find(paths::source(table_, key))) {
    record = valueOrFail(decodeRecord<SourceRecord>(node->value));
  }
  if (const auto merged = merged_.find(key); merged != merged_.end()) {
    if (!record) record = SourceRecord();
    for (const SegmentRecord* segment : merged->second) record->add(*segment, true);
  }
  return record;
}

std::vector<SourceKey> SourceLineage::keys() const {
  std::set<SourceKey> keys;
  for (const auto& [key, segments] : visible_) keys.insert(key);
  for (const auto& [key, segments] : merged_) keys.insert(key);
  for (const auto& [path, node] : nodesFrom(nodes_, paths::sourcesOf(table_) + '/')) {
    if (const std::optional<SourceKey> key = keyEnding(path, '/')) keys.insert(*key);
  }
  return {keys.begin(), keys.end()};
}

}  // namespace gamay

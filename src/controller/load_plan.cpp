#include "controller/load_plan.h"

#include <algorithm>

#include "cluster/source_lineage.h"

namespace gamay {
namespace {

// Left on a segment by a purge that removed some of its rows.
constexpr const char* kPurgeMark = "PurgeTask";
constexpr const char* kMergedFate = "merged into other segments";
constexpr const char* kPurgedFate = "purged in part";

bool isPurged(const SegmentRecord& segment) {
  return segment.file && segment.file->marks.contains(kPurgeMark);
}

struct TimeSpan {
  std::optional<int64_t> min_ms;
  std::optional<int64_t> max_ms;

  void widen(const SegmentFile& file) {
    if (!file.time_min_ms || !file.time_max_ms) return;
    min_ms = std::min(*file.time_min_ms, min_ms.value_or(INT64_MAX));
    max_ms = std::max(*file.time_max_ms, max_ms.value_or(INT64_MIN));
  }

  // Many jobs find each day's rows at one path. So a file with other times, or with none where it
  // had some, is not taken for a correction.
  bool supersedes(const TimeSpan& earlier) const {
    if (!earlier.min_ms || !earlier.max_ms) return true;
    return min_ms && *min_ms <= *earlier.max_ms && *earlier.min_ms <= *max_ms;
  }
};

// The segments that one version of a file gave, in order.
struct FileVersion {
  std::vector<SegmentRecord> parts;
  TimeSpan times;

  const SegmentSource& source() const { return *parts.back().source; }
};

[[noreturn]] void refuseRepeat(const SegmentRecord& one, const SegmentRecord& other) {
  fail(ErrorCode::kInvalidArgument,
       "the segments {} and {} were built from the same rows at different times: remove the older "
       "archive",
       one.name, other.name);
}

void requireWhole(FileVersion& file) {
  std::vector<SegmentRecord>& parts = file.parts;
  const auto number = [](const SegmentRecord& part) { return part.source->part; };
  std::ranges::sort(parts, {}, number);
  if (const auto twin = std::ranges::adjacent_find(parts, {}, number); twin != parts.end()) {
    refuseRepeat(twin[0], twin[1]);
  }
  const SegmentSource last = file.source();
  if (last.part_count != parts.size() || last.part + 1 != parts.size()) {
    fail(ErrorCode::kInvalidArgument,
         "{} became several segments, and the load has only {} of them: push them together",
         last.uri, parts.size());
  }
  for (SegmentRecord& part : parts) {
    part.source->part_count = last.part_count;
    part.source->whole_name = last.whole_name;
  }
}

class Planner {
 public:
  Planner(const ClusterState& state, const TableState& table)
      : table_(table), lineage_(state, table) {
    for (const auto& [name, segment] : table.segments) {
      const SegmentRecord& record = segment->record;
      if (!record.file || !table.isVisible(record)) continue;
      by_whole_name_.emplace(record.source ? record.source->whole_name : record.name, &record);
    }
  }

  LoadPlan plan(std::vector<SegmentRecord> staged) && {
    std::map<std::pair<SourceKey, uint64_t>, FileVersion> files;
    for (SegmentRecord& segment : staged) {
      if (!segment.source) {
        planUnsourced(std::move(segment));
        continue;
      }
      FileVersion& file = files[{sourceKeyOf(*segment.source), segment.source->fingerprint}];
      file.times.widen(*segment.file);
      file.parts.push_back(std::move(segment));
    }
    for (auto file = files.begin(); file != files.end(); ++file) {
      const SourceKey key = file->first.first;
      for (auto other = files.lower_bound({key, 0}); other != file; ++other) {
        if (!file->second.times.supersedes(other->second.times)) continue;
        refuseRepeat(file->second.parts.front(), other->second.parts.front());
      }
      requireWhole(file->second);
      planFile(key, file->second);
    }
    if (table_.definition->config.retention.is_pushed_consistently && !files.empty()) {
      for (const auto& [name, segment] : by_whole_name_) plan_.replaced.insert(segment->name);
    }
    for (const SegmentRecord& segment : plan_.refreshed) plan_.replaced.erase(segment.name);
    summarizeSkips();
    return std::move(plan_);
  }

 private:
  // An archive that was downloaded, or built before archives named their sources.
  void planUnsourced(SegmentRecord segment) {
    const std::optional<SourceKey> key = sourceKeyOf(segment);
    const std::optional<SourceRecord> record = key ? lineage_.recordOf(*key) : std::nullopt;
    TimeSpan times;
    times.widen(*segment.file);
    if (record && record->is_merged &&
        times.supersedes({record->time_min_ms, record->time_max_ms})) {
      return skip(segment.name, kMergedFate);
    }
    const SegmentState* namesake = key ? table_.findSegment(segment.name) : nullptr;
    if (namesake != nullptr && isPurged(namesake->record)) return skip(segment.name, kPurgedFate);
    takeNameOver(segment.name, segment);
    take(std::move(segment));
  }

  void skip(std::string_view what, std::string_view fate) {
    if (plan_.skipped_count++ == 0) first_skip_ = fmt::format("{}, whose rows were {}", what, fate);
  }

  void planFile(SourceKey key, const FileVersion& file) {
    if (!table_.definition->config.is_refresh) {
      if (const std::string_view fate = fateOf(key, file); !fate.empty()) {
        return skip(file.source().uri, fate);
      }
      replaceEarlierVersions(key, file);
    } else {
      // Its number, and so its name, changes when a file before it goes.
      for (const SegmentRecord* segment : lineage_.segmentsOf(key))
        plan_.replaced.insert(segment->name);
    }
    takeNameOver(file.source().whole_name, file.parts.front());
    for (const SegmentRecord& part : file.parts) take(part);
  }

  // What has become of the rows that this very file gave, if loading it again would undo that.
  std::string_view fateOf(SourceKey key, const FileVersion& file) const {
    const SegmentSource& source = file.source();
    for (const SegmentRecord* segment : lineage_.segmentsOf(key)) {
      const bool is_same = segment->source ? segment->source->fingerprint == source.fingerprint
                                           : segment->name == source.whole_name;
      if (is_same && isPurged(*segment)) return kPurgedFate;
    }
    std::optional<SourceRecord> record = lineage_.recordOf(key);
    // Segments that named no source had no label in their keys.
    if (!record && !source.label.empty()) {
      record = lineage_.recordOf(sourceKeyOf(SegmentSource{.uri = source.uri}));
      if (record && !record->uri.empty()) record.reset();
    }
    if (!record) return "";

    const bool overlaps = file.times.supersedes({record->time_min_ms, record->time_max_ms});
    if (record->uri.empty() ? overlaps : record->fingerprint == source.fingerprint) {
      return record->is_merged ? kMergedFate : "deleted by retention";
    }
    if (overlaps && record->is_merged) {
      fail(ErrorCode::kConflict,
           "{} has changed, but its earlier rows were merged into other segments, so they cannot "
           "be replaced. Put the new rows in a new file, or remove the old rows and then call "
           "DELETE /tables/{}/sources",
           source.uri, table_.definition->config.name);
    }
    return "";
  }

  void replaceEarlierVersions(SourceKey key, const FileVersion& file) {
    const auto version_of = [](const SegmentRecord* segment) {
      return segment->source ? segment->source->fingerprint : segment->file->checksum;
    };
    const std::span<const SegmentRecord* const> earlier = lineage_.segmentsOf(key);
    std::map<uint64_t, TimeSpan> times;
    for (const SegmentRecord* segment : earlier) times[version_of(segment)].widen(*segment->file);

    const SegmentRecord* kept = nullptr;
    for (const SegmentRecord* segment : earlier) {
      const uint64_t version = version_of(segment);
      if (version == file.source().fingerprint || file.times.supersedes(times[version])) {
        plan_.replaced.insert(segment->name);
      } else if (segment->name != file.source().whole_name) {
        kept = segment;
      }
    }
    if (kept == nullptr || times.contains(file.source().fingerprint)) return;
    plan_.warnings.push_back(
        fmt::format("{} once gave the segment {}, which stays, since it holds other times; if it "
                    "is out of date, delete it",
                    file.source().uri, kept->name));
  }

  // A push replaces the segment of the same name, even where either file is now in parts.
  void takeNameOver(const std::string& whole_name, const SegmentRecord& by) {
    if (const auto [other, is_new] = whole_names_.emplace(whole_name, by); !is_new) {
      refuseRepeat(other->second, by);
    }
    const auto [first, last] = by_whole_name_.equal_range(whole_name);
    for (auto entry = first; entry != last; ++entry) plan_.replaced.insert(entry->second->name);
  }

  void take(SegmentRecord segment) {
    if (!names_.insert(segment.name).second) {
      fail(ErrorCode::kInvalidArgument, "the load has two segments named {}", segment.name);
    }
    const SegmentState* existing = table_.findSegment(segment.name);
    const bool is_in_use = existing != nullptr && table_.isVisible(existing->record);
    (is_in_use ? plan_.refreshed : plan_.added).push_back(std::move(segment));
  }

  void summarizeSkips() {
    if (plan_.skipped_count == 0) return;
    plan_.warnings.push_back(fmt::format(
        "files skipped because they were loaded before: {}, such as {}; DELETE /tables/{}/sources "
        "makes the table forget merged and expired files",
        plan_.skipped_count, first_skip_, table_.definition->config.name));
  }

  const TableState& table_;
  const SourceLineage lineage_;
  std::multimap<std::string, const SegmentRecord*> by_whole_name_;
  // Those of the load.
  std::map<std::string, SegmentRecord> whole_names_;
  std::set<std::string> names_;
  std::string first_skip_;
  LoadPlan plan_;
};

}  // namespace

LoadPlan planLoad(const ClusterState& state, const TableState& table,
                  std::vector<SegmentRecord> staged) {
  return Planner(state, table).plan(std::move(staged));
}

void requireNoPurgeSince(const TableState& planned, const TableState& table, const LoadPlan& plan) {
  const auto check = [&](const std::string& name) {
    const SegmentState* segment = table.findSegment(name);
    if (segment == nullptr || !isPurged(segment->record) ||
        isPurged(planned.findSegment(name)->record)) {
      return;
    }
    fail(ErrorCode::kUnavailable, "segment {} was purged during the load; run it again", name);
  };
  for (const std::string& name : plan.replaced) check(name);
  for (const SegmentRecord& segment : plan.refreshed) check(segment.name);
}

}  // namespace gamay

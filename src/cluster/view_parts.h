// A materialized view is stored as an ordinary offline table, in *parts*. A part is what the view's
// query gives for some sealed segments of the fact table, with one version of the dimensions. Each
// segment of a part has a mark that says which, so what is current follows from the records alone.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cluster/cluster_state.h"
#include "planner/views/view_shape.h"

namespace gamay {

// Of the tasks that build parts. Their table is the one that stores the view.
inline constexpr std::string_view kViewTaskType = "MaterializedViewTask";

// Of the fact table. Fewer parts have fewer rows between them, but a part is built anew when any of
// its segments goes.
inline constexpr uint64_t kAggregatedPartRowsMax = 16'000'000;

std::string storageNameOf(const ViewShape& shape);  // Without its type.
bool isStorageName(std::string_view name);

// Sealed segments, and the table that has them.
struct FactSegment {
  const TableState* table = nullptr;
  const SegmentState* segment = nullptr;
  uint64_t identity = 0;  // Changes whenever what a query reads of its file could.
};
// Those that queries read.
std::vector<FactSegment> factSegmentsOf(const TableState& table);

uint64_t versionOfAll(std::span<const TableState* const> dimensions);

struct PartMark {
  struct Covered {
    uint64_t identity = 0;
    uint64_t live_rows = 0;  // For an upsert table: LiveSegmentRows::rows_checksum.
  };

  uint64_t part = 0;  // Drawn at random.
  uint32_t segment_count = 0;
  uint64_t dimensions_version = 0;
  ViewFacts facts;
  std::vector<Covered> covered;

  void putOn(SegmentFile& file) const;
  // Nothing if it has none, or of a newer version, or if a task has changed its rows since.
  static std::optional<PartMark> of(const SegmentFile& file);
};

struct ViewPart {
  PartMark mark;
  std::vector<const SegmentState*> segments;
  uint64_t row_count = 0;
  // For each of PartMark::covered. Empty unless the part is current: whole, of the present
  // dimensions, and of segments that the fact table has and no other current part covers.
  std::vector<FactSegment> facts;
  uint64_t fact_row_count = 0;

  bool isCurrent() const { return !facts.empty(); }
};

// Each segment that queries read of `storage` is in one.
std::vector<ViewPart> partsOf(const TableState& storage, std::span<const FactSegment> facts,
                              uint64_t dimensions_version);

}  // namespace gamay

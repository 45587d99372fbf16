#include "segment/star_tree/star_tree.h"

#include <algorithm>

#include "common/bytes.h"
#include "index/code_ranges.h"
#include "segment/packed_column.h"
#include "segment/sealed_column.h"
#include "table/star_tree_config.h"

namespace gamay {

class StarTree::Walk {
 public:
  Walk(const StarTree& tree, std::span<const Demand> demands, size_t visits_max)
      : tree_(tree), demands_(demands), visits_left_(visits_max) {
    while (!demands_.empty() && !demands_.back().is_read) {
      demands_ = demands_.first(demands_.size() - 1);
    }
  }

  Cover run() && {
    visit(tree_.nodes_[0], 0);
    std::ranges::sort(ranges_, {}, &RecordRange::begin);
    Cover cover{.row_count = row_count_, .is_cut_short = is_cut_short_};
    for (const RecordRange range : ranges_) {
      cover.record_count += range.end - range.begin;
      if (!cover.ranges.empty() && range.begin <= cover.ranges.back().end) {
        cover.ranges.back().end = std::max(cover.ranges.back().end, range.end);
      } else {
        cover.ranges.push_back(range);
      }
    }
    return cover;
  }

 private:
  using Nodes = std::span<const StarTreeNode>;

  // A step of a binary search unpacks a code, and mostly misses the cache.
  static constexpr size_t kVisitsPerProbe = 5;

  Nodes childrenOf(const StarTreeNode& node) const {
    return tree_.nodes_.subspan(node.first_child, node.child_count);
  }

  void visit(const StarTreeNode& node, size_t depth) {
    if (depth == demands_.size()) {
      take({node.total_record, node.total_record + 1}, node.row_count);
      return;
    }
    const Demand& demand = demands_[depth];
    const Nodes children = childrenOf(node);
    if (!demand.is_read && node.star_child != 0) {
      visit(tree_.nodes_[node.star_child], depth + 1);
    } else if (children.empty() || !(demand.codes ? visitWanted(node, depth, *demand.codes)
                                                  : visitEach(children, depth))) {
      take({node.first_record, node.end_record}, node.row_count);
    }
  }

  // These two are false, and do nothing, if too few visits are left.

  bool visitEach(Nodes children, size_t depth) {
    if (!spend(children.size())) return false;
    for (const StarTreeNode& child : children) visit(child, depth + 1);
    return true;
  }

  bool visitWanted(const StarTreeNode& node, size_t depth, const CodeSet& wanted) {
    Nodes children = childrenOf(node);
    const Column& column = tree_.dimension(depth);
    const PackedIntegers& codes = column.packed()->codes;
    const IntegerRange bounds = codes.bounds();
    // With a child for each code, as a root mostly has, its place tells its code.
    const bool has_every_code =
        !column.mayHaveNulls() && distanceBetween(bounds.min, bounds.max) == children.size() - 1;
    const auto code_of = [&, first = children.data()](const StarTreeNode& child) {
      return has_every_code ? bounds.min + (&child - first) : codes.at(child.first_record);
    };
    const auto ranges = wanted.rangesTouching(bounds);
    const size_t visits_per_search =
        has_every_code ? 1 : std::bit_width(children.size()) * kVisitsPerProbe;
    if (!spend(ranges.size() * visits_per_search)) return false;
    for (const IntegerRange range : ranges) {
      const auto begin = std::ranges::lower_bound(children, range.min, {}, code_of);
      const auto end = std::ranges::upper_bound(begin, children.end(), range.max, {}, code_of);
      const Nodes run(begin, end);
      children = Nodes(end, children.end());
      if (visitEach(run, depth)) continue;
      // Adding up their rows would be to visit them.
      const RecordRange records{run.front().first_record, run.back().end_record};
      take(records, size_t{node.row_count} * (records.end - records.begin) /
                        (node.end_record - node.first_record));
    }
    return true;
  }

  bool spend(size_t visits) {
    is_cut_short_ |= visits > visits_left_;
    if (visits > visits_left_) return false;
    visits_left_ -= visits;
    return true;
  }

  void take(RecordRange range, size_t row_count) {
    if (range.begin < range.end) ranges_.push_back(range);
    row_count_ += row_count;
  }

  const StarTree& tree_;
  std::span<const Demand> demands_;  // Up to the last dimension that is read.
  size_t visits_left_;
  std::vector<RecordRange> ranges_;
  size_t row_count_ = 0;
  bool is_cut_short_ = false;
};

StarTree::StarTree(std::string_view bytes) {
  ByteReader in(bytes);
  definition_ = in.getText();
  const uint32_t dimension_count = in.getCount();
  ByteReader::require(dimension_count <= kStarTreeDimensionsMax, "too deep a star-tree");
  size_t column_count = dimension_count;
  for (uint32_t left = in.getCount(); left > 0; --left) {
    aggregates_.push_back({.column = ColumnId{in.get<uint64_t>()},
                           .state_key = in.getText(),
                           .nulls = in.getEnum(StoredNulls::kTakenAsDefault),
                           .first_state = column_count,
                           .state_count = in.get<uint32_t>()});
    column_count += aggregates_.back().state_count;
  }
  const auto node_count = in.get<uint32_t>();
  const auto file_bytes = in.get<uint64_t>();
  in.skipToMultipleOf(kSectionAlignment);
  nodes_ = in.getArray<StarTreeNode>(node_count);
  in.skipToMultipleOf(kSectionAlignment);
  openRecords(in.getRaw(file_bytes), dimension_count);
  ByteReader::require(columns_.size() == column_count, "a star-tree with the wrong columns");
  checkNodes();
}

void StarTree::openRecords(std::string_view file, size_t dimension_count) {
  const SegmentContents records = readSegmentFile(file);
  record_count_ = records.info.row_count;
  for (size_t i = 0; i < records.columns.size(); ++i) {
    const ColumnInfo& info = records.info.columns[i];
    const Column& column =
        *columns_.emplace_back(openSealedColumn(info, records.columns[i], record_count_));
    if (i < dimension_count) {
      ByteReader::require(column.packed() != nullptr && !info.type.is_array,
                          "a star-tree dimension without codes");
      dimension_ids_.push_back(info.id);
    } else {
      // Accumulators take the numbers of a state to be flat.
      ByteReader::require(info.type.physical() == Physical::kText || !column.dictionary(),
                          "a star-tree state with a dictionary of numbers");
    }
  }
}

void StarTree::checkNodes() const {
  ByteReader::require(!nodes_.empty(), "a star-tree without a root");
  for (const StarTreeNode& node : nodes_) {
    ByteReader::require(node.first_record < node.end_record && node.end_record <= record_count_ &&
                            node.total_record < record_count_ && node.star_child < nodes_.size() &&
                            size_t{node.first_child} + node.child_count <= nodes_.size(),
                        "a star-tree node that points outside its tree");
  }
}

std::optional<size_t> StarTree::findDimension(ColumnId column) const {
  const auto found = std::ranges::find(dimension_ids_, column);
  if (found == dimension_ids_.end()) return std::nullopt;
  return found - dimension_ids_.begin();
}

std::span<const std::unique_ptr<Column>> StarTree::findStates(ColumnId column,
                                                              std::string_view state_key,
                                                              bool skips_nulls) const {
  const StoredNulls unfit = skips_nulls ? StoredNulls::kTakenAsDefault : StoredNulls::kSkipped;
  for (const Aggregate& aggregate : aggregates_) {
    if (aggregate.column == column && aggregate.state_key == state_key &&
        aggregate.nulls != unfit) {
      return std::span(columns_).subspan(aggregate.first_state, aggregate.state_count);
    }
  }
  return {};
}

StarTree::Cover StarTree::cover(std::span<const Demand> demands, size_t visits_max) const {
  return Walk(*this, demands, visits_max).run();
}

}  // namespace gamay

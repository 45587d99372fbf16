#include "segment/star_tree/tree_shape.h"

#include <algorithm>
#include <numeric>

#include "common/radix_order.h"

namespace gamay {
namespace {

// Each level of stars can double a tree, so they stop once their records outnumber both this and
// the segment's rows. A query then reads all of a node's children in place of its star.
constexpr size_t kStarRecordsAllowed = size_t{1} << 16;

class Shaper {
 public:
  Shaper(std::span<const CellDimension> dimensions, std::span<const RowId> cell_row_counts)
      : dimensions_(dimensions) {
    std::vector<uint32_t>& cells = shape_.cells;
    cells.resize(cell_row_counts.size());
    std::iota(cells.begin(), cells.end(), 0);
    for (size_t depth = dimensions.size(); depth-- > 0;) sortByKeys(cells, dimensions[depth].codes);
    for (const uint32_t cell : cells) row_counts_.push_back(cell_row_counts[cell]);
    addNode(0, recordCount());
    records_max_ = cells.size() + std::max<size_t>(shape_.nodes[0].row_count, kStarRecordsAllowed);
  }

  // Level by level, so that the stars that serve the most queries are made first.
  TreeShape run(uint32_t leaf_records_max) && {
    size_t node = 0;
    for (size_t depth = 0; depth < dimensions_.size(); ++depth) {
      TreeShape::Round stars;
      for (const size_t level_end = shape_.nodes.size(); node < level_end; ++node) {
        const RowId size = shape_.nodes[node].end_record - shape_.nodes[node].first_record;
        if (size > (depth == 0 ? 1 : leaf_records_max)) split(node, depth, stars);
      }
      shape_.rounds.push_back(std::move(stars));
    }
    addTotals();
    return std::move(shape_);
  }

 private:
  RowId recordCount() const { return static_cast<RowId>(shape_.cells.size()); }

  // By the dimensions from `depth` on.
  bool cellPrecedes(uint32_t a, uint32_t b, size_t depth) const {
    for (const CellDimension& dimension : dimensions_.subspan(depth)) {
      if (dimension.codes[a] != dimension.codes[b]) return dimension.codes[a] < dimension.codes[b];
    }
    return false;
  }

  uint32_t addNode(RowId begin, RowId end) {
    shape_.nodes.push_back(
        {.first_record = begin,
         .end_record = end,
         .total_record = begin,
         .row_count = std::reduce(row_counts_.begin() + begin, row_counts_.begin() + end)});
    return static_cast<uint32_t>(shape_.nodes.size() - 1);
  }

  void addToRound(RowId source, bool starts_record, TreeShape::Round& round) {
    if (starts_record) {
      shape_.cells.push_back(shape_.cells[source]);
      row_counts_.push_back(0);
      ++round.record_count;
    }
    row_counts_.back() += row_counts_[source];
    round.sources.push_back(source);
    round.targets.push_back(static_cast<uint32_t>(round.record_count - 1));
  }

  void split(size_t position, size_t depth, TreeShape::Round& stars) {
    StarTreeNode node = shape_.nodes[position];
    const auto code_of = [&](RowId record) {
      return dimensions_[depth].codes[shape_.cells[record]];
    };
    // The star serves more queries than its siblings do, so it comes first for a star of its own.
    const bool has_several = code_of(node.first_record) != code_of(node.end_record - 1);
    if (has_several && dimensions_[depth].has_star && recordCount() < records_max_) {
      node.star_child = addStar(node, depth, stars);
    }
    node.first_child = static_cast<uint32_t>(shape_.nodes.size());
    for (RowId begin = node.first_record, end = begin; begin < node.end_record; begin = end) {
      while (end < node.end_record && code_of(end) == code_of(begin)) ++end;
      addNode(begin, end);
      ++node.child_count;
    }
    shape_.nodes[position] = node;
  }

  uint32_t addStar(const StarTreeNode& parent, size_t depth, TreeShape::Round& stars) {
    const auto precedes = [&](RowId a, RowId b) {
      return cellPrecedes(shape_.cells[a], shape_.cells[b], depth + 1);
    };
    std::vector<RowId> order(parent.end_record - parent.first_record);
    std::iota(order.begin(), order.end(), parent.first_record);
    std::ranges::stable_sort(order, precedes);
    const RowId first = recordCount();
    for (size_t i = 0; i < order.size(); ++i) {
      addToRound(order[i], i == 0 || precedes(order[i - 1], order[i]), stars);
    }
    return addNode(first, recordCount());
  }

  // The child that holds all of a node's rows, and so has the same total. 0 if none does.
  static uint32_t wholeChildOf(const StarTreeNode& node) {
    return node.child_count == 1 ? node.first_child : node.star_child;
  }

  void addTotals() {
    TreeShape::Round totals;
    for (StarTreeNode& node : shape_.nodes) {
      if (wholeChildOf(node) != 0 || node.end_record - node.first_record == 1) continue;
      node.total_record = recordCount();
      for (RowId record = node.first_record; record < node.end_record; ++record) {
        addToRound(record, record == node.first_record, totals);
      }
    }
    shape_.rounds.push_back(std::move(totals));
    for (size_t position = shape_.nodes.size(); position-- > 0;) {
      StarTreeNode& node = shape_.nodes[position];
      if (const uint32_t child = wholeChildOf(node); child != 0) {
        node.total_record = shape_.nodes[child].total_record;
      }
    }
  }

  const std::span<const CellDimension> dimensions_;
  TreeShape shape_;
  std::vector<RowId> row_counts_;  // For each record.
  size_t records_max_ = 0;
};

}  // namespace

TreeShape shapeStarTree(std::span<const CellDimension> dimensions,
                        std::span<const RowId> cell_row_counts, uint32_t leaf_records_max) {
  return Shaper(dimensions, cell_row_counts).run(leaf_records_max);
}

}  // namespace gamay

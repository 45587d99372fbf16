#include "segment/star_tree/star_tree_writer.h"

#include <map>
#include <numeric>

#include "common/batch.h"
#include "common/group_table.h"
#include "segment/column_encoder.h"
#include "segment/star_tree/record_states.h"
#include "segment/truncated_time_column.h"
#include "storage/string_file.h"

namespace gamay {
namespace {

using Dimensions = std::vector<StarTreeSpec::Dimension>;

// The default tree leaves out a dimension with more values than this, unless it is a time.
constexpr size_t kDefaultValuesMax = 10'000;

// Adds the timestamp indexes' hidden columns, which a tree may split on.
class WithHiddenColumns final : public Segment {
 public:
  WithHiddenColumns(const Segment& source, const SegmentSpec& spec) : source_(source) {
    for (const std::string& name : spec.truncated_times) {
      const TruncatedTime time = TruncatedTime::named(name).value_or(TruncatedTime());
      if (const Column* times = source.findColumn(columnIdFor(time.source))) {
        hidden_[columnIdFor(name)] = makeTruncatedTimeColumn(*times, time.unit);
      }
    }
  }

  RowId rowCount() const override { return source_.rowCount(); }
  const Column* findColumn(ColumnId id) const override {
    const auto found = hidden_.find(id);
    return found != hidden_.end() ? found->second.get() : source_.findColumn(id);
  }

 private:
  const Segment& source_;
  std::map<ColumnId, std::unique_ptr<Column>> hidden_;
};

std::string definitionOf(const StarTreeSpec& spec) {
  ByteWriter out;
  out.put(spec.leaf_records_max);
  out.put(spec.is_default);
  out.put(static_cast<uint32_t>(spec.dimensions.size()));
  for (const auto& [column, has_star, is_time] : spec.dimensions) {
    out.put(column);
    out.put(has_star);
    out.put(is_time);
  }
  for (const auto& [column, call] : spec.aggregates) {
    out.put(column);
    out.putText(resolveAggregate(call).state_key);
  }
  return out.take();
}

std::vector<const StarTreeSpec*> treesToBuild(const Segment& source, RowId row_count,
                                              const SegmentSpec& spec) {
  const auto has_column = [&](const auto& part) {
    return part.column == ColumnId{} || source.findColumn(part.column) != nullptr;
  };
  std::vector<const StarTreeSpec*> trees;
  for (const StarTreeSpec& tree : spec.star_trees) {
    if (row_count > 0 && std::ranges::all_of(tree.dimensions, has_column) &&
        std::ranges::all_of(tree.aggregates, has_column)) {
      trees.push_back(&tree);
    }
  }
  return trees;
}

struct Cells {
  std::vector<uint32_t> of_rows;
  std::vector<RowId> first_rows;
};

Cells findCells(const Segment& source, RowId row_count, const Dimensions& dimensions) {
  Cells cells{.of_rows = std::vector<uint32_t>(row_count)};
  if (dimensions.empty()) {
    cells.first_rows = {0};
    return cells;
  }
  // A query may read a null as such, or as the value in its place, so cells must agree both ways.
  std::vector<std::pair<const Column*, bool>> reads;
  std::vector<Type> types;
  for (const StarTreeSpec::Dimension& dimension : dimensions) {
    const Column* column = source.findColumn(dimension.column);
    reads.emplace_back(column, false);
    if (column->mayHaveNulls()) reads.emplace_back(column, true);
    types.resize(reads.size(), column->type());
  }
  GroupTable table(types);
  Batch keys(types);
  const BatchView view = keys.view();
  Buffer<RowId> rows;
  for (RowId first = 0; first < row_count; first += kBatchRows) {
    rows.resize(std::min<size_t>(kBatchRows, row_count - first));
    std::iota(rows.begin(), rows.end(), first);
    for (size_t i = 0; i < reads.size(); ++i) {
      reads[i].first->read(rows, reads[i].second, keys.columns[i]);
    }
    table.findOrAdd(view.columns, rows.size(), &cells.of_rows[first]);
    for (const uint32_t row : table.rowsOfNewGroups()) cells.first_rows.push_back(first + row);
  }
  return cells;
}

// Those with the most values first, and times last.
Dimensions defaultSplitOrder(const Segment& source, RowId row_count, const Dimensions& candidates) {
  std::vector<std::pair<StarTreeSpec::Dimension, int64_t>> counted;
  for (const StarTreeSpec::Dimension& dimension : candidates) {
    const size_t values = findCells(source, row_count, {dimension}).first_rows.size();
    if (dimension.is_time || values <= kDefaultValuesMax) counted.emplace_back(dimension, values);
  }
  std::ranges::stable_sort(
      counted, {}, [](const auto& entry) { return std::pair(entry.first.is_time, -entry.second); });
  Dimensions order(std::min(counted.size(), kStarTreeDimensionsMax));
  for (size_t i = 0; i < order.size(); ++i) order[i] = counted[i].first;
  return order;
}

void padToAlignment(ByteWriter& out) {
  const size_t size = out.bytes().size();
  out.putRaw(std::string(roundUp(size, kSectionAlignment) - size, '\0'));
}

class TreeWriter {
 public:
  TreeWriter(const Segment& source, RowId row_count, const StarTreeSpec& spec)
      : source_(source),
        spec_(spec),
        dimensions_(spec.is_default ? defaultSplitOrder(source, row_count, spec.dimensions)
                                    : spec.dimensions),
        cells_(findCells(source, row_count, dimensions_)) {}

  std::string write() && {
    addDimensions();
    const std::vector<uint32_t> records = recordsOfRows();
    for (const auto& [id, call] : spec_.aggregates) {
      const AggregateForm form = resolveAggregate(call);
      const Column* column = call.arguments.empty() ? nullptr : source_.findColumn(id);
      if (column != nullptr && column->mayHaveNulls()) {
        addAggregate(id, form, StoredNulls::kSkipped, records);
        addAggregate(id, form, StoredNulls::kTakenAsDefault, records);
      } else {
        addAggregate(id, form, StoredNulls::kAbsent, records);
      }
    }
    records_.finish({.row_count = static_cast<uint32_t>(shape_.cells.size())});
    return section();
  }

 private:
  // Shapes the tree on the way.
  void addDimensions() {
    std::vector<Vector> cell_values;
    std::vector<CellDimension> coded;
    for (const StarTreeSpec::Dimension& dimension : dimensions_) {
      const Column& column = *source_.findColumn(dimension.column);
      Vector& values = cell_values.emplace_back(column.type());
      column.read(cells_.first_rows, true, values);
      Buffer<int64_t> codes = codeByDictionary(values).ids;
      for (size_t cell = 0; cell < codes.size(); ++cell) {
        codes[cell] = codes[cell] * 2 + (values.isNull(cell) ? 1 : 0);
      }
      coded.push_back({std::move(codes), dimension.has_star});
    }
    std::vector<RowId> row_counts(cells_.first_rows.size());
    for (const uint32_t cell : cells_.of_rows) ++row_counts[cell];
    shape_ = shapeStarTree(coded, row_counts, spec_.leaf_records_max);

    Vector values;
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      values.gather(cell_values[i], Selection::of(shape_.cells));
      addColumn(values, {.id = dimensions_[i].column, .type = values.type(), .needs_codes = true});
    }
  }

  std::vector<uint32_t> recordsOfRows() const {
    std::vector<uint32_t> record_of_cell(cells_.first_rows.size());
    for (uint32_t record = 0; record < record_of_cell.size(); ++record) {
      record_of_cell[shape_.cells[record]] = record;
    }
    std::vector<uint32_t> records = cells_.of_rows;
    for (uint32_t& record : records) record = record_of_cell[record];
    return records;
  }

  void addAggregate(ColumnId id, const AggregateForm& form, StoredNulls nulls,
                    std::span<const uint32_t> records) {
    const AggregatedRows rows{.column = source_.findColumn(id),
                              .skips_nulls = nulls == StoredNulls::kSkipped,
                              .records = records,
                              .cell_count = cells_.first_rows.size()};
    const Result<std::vector<Vector>> states =
        catchFailure([&] { return computeRecordStates(form, rows, shape_.rounds); });
    if (states.status().code() == ErrorCode::kResourceLimit) failIfError(states.status());
    // Accepted rows must be sealed. Queries will scan for this aggregate, and report the fault.
    if (!states.ok()) return;

    ++aggregate_count_;
    aggregates_.put(id);
    aggregates_.putText(form.state_key);
    aggregates_.put(nulls);
    aggregates_.put(static_cast<uint32_t>(states->size()));
    for (const Vector& state : *states) {
      addColumn(state, {.type = state.type(), .prefers_raw = true});
    }
  }

  void addColumn(const Vector& values, const ColumnSpec& spec) {
    EncodedColumn column = encodeColumn(values, spec);
    // The walk needs a filter as codes, which a sorted column would turn into a range of records.
    column.info.sorted = false;
    column.sections.erase(SectionKind::kDistinctSketch);
    std::move(column).addTo(records_);
  }

  std::string section() const {
    ByteWriter out;
    out.putText(definitionOf(spec_));
    out.put(static_cast<uint32_t>(dimensions_.size()));
    out.put(aggregate_count_);
    out.putRaw(aggregates_.bytes());
    out.put(static_cast<uint32_t>(shape_.nodes.size()));
    out.put(uint64_t{records_file_.bytes().size()});
    padToAlignment(out);
    out.putArray<StarTreeNode>(shape_.nodes);
    padToAlignment(out);
    out.putRaw(records_file_.bytes());
    return out.take();
  }

  const Segment& source_;
  const StarTreeSpec& spec_;
  const Dimensions dimensions_;
  const Cells cells_;
  TreeShape shape_;
  uint32_t aggregate_count_ = 0;
  ByteWriter aggregates_;
  StringFile records_file_;
  SegmentFileWriter records_{records_file_};
};

}  // namespace

void addStarTrees(const Segment& source, RowId row_count, const SegmentSpec& spec,
                  SegmentFileWriter& writer) {
  const WithHiddenColumns rows(source, spec);
  for (const StarTreeSpec* tree : treesToBuild(rows, row_count, spec)) {
    writer.addSection(SectionKind::kStarTree, TreeWriter(rows, row_count, *tree).write());
  }
}

bool hasStarTreesOf(const Segment& segment, const SegmentSpec& spec) {
  return std::ranges::equal(
      segment.starTrees(), treesToBuild(WithHiddenColumns(segment, spec), segment.rowCount(), spec),
      [](const std::unique_ptr<StarTree>& has, const StarTreeSpec* wanted) {
        return has->definition() == definitionOf(*wanted);
      });
}

}  // namespace gamay

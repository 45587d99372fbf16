// The materialized views of one fact table, and how much of it each now covers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "planner/views/view_shape.h"

namespace gamay {

// Two tables that between them stand for each row of the fact table once.
struct ViewCoverage {
  // The view's usable parts, with the columns of ViewShape::stored. nullptr if there are none.
  std::shared_ptr<const CatalogTable> stored;
  std::shared_ptr<const CatalogTable> rest;  // Of the fact table. nullptr if nothing is left.
  uint64_t stored_rows = 0;
  uint64_t covered_rows = 0;  // Of the fact table, as are the next two.
  size_t covered_segments = 0;
  size_t sealed_segments = 0;
  ViewFacts lacking;  // What kept any part out.
};

// A bit for each of some columns, which several may share.
using ColumnMask = uint64_t;
inline ColumnMask maskOf(ColumnId id) { return ColumnMask{1} << (static_cast<uint64_t>(id) % 64); }

// Safe to use from any thread.
class TableViews {
 public:
  // The columns that calls with one kind of state read.
  struct Aggregated {
    uint64_t state = 0;
    ColumnMask columns = 0;

    Aggregated(const AggregateCall& call, ColumnMask read);
  };

  struct View {
    // These rule most views out at a glance. The first has the fact table's columns that it reads.
    // The next have those of any table: what a query could group or filter by, and must filter by.
    ColumnMask read_columns = 0;
    ColumnMask key_columns = 0;
    ColumnMask condition_columns = 0;
    std::vector<Aggregated> aggregated;
    std::string name;
    std::shared_ptr<const ViewShape> shape;
    std::vector<ColumnId> lookup_columns;  // As below, of the table that stores it.

    View(std::string view_name, std::shared_ptr<const ViewShape> view_shape);

    // False only if neither its states nor its keys can give the call.
    bool mayCompute(const Aggregated& call) const {
      ColumnMask known = key_columns;
      for (const Aggregated& own : aggregated) known |= own.state == call.state ? own.columns : 0;
      return (call.columns & ~known) == 0;
    }
  };

  virtual ~TableViews() = default;

  // With the parts of which all that is `needed` holds.
  virtual ViewCoverage coverageOf(size_t view, const ViewFacts& needed) const = 0;

  std::vector<View> views;
  // Those of the fact table by which a scan finds a value's rows without reading the others.
  std::vector<ColumnId> lookup_columns;
};

}  // namespace gamay

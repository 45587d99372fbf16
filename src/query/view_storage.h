// Makes a view materialized: chooses its fact table, and defines the table that stores it.
#pragma once

#include "planner/views/view_shape.h"
#include "table/table_config.h"

namespace gamay {

class RoutingSnapshot;

struct ViewStorage {
  Schema schema;
  TableConfig config;
};

// Unless the view's settings say otherwise, it is placed, sorted and indexed as `fact` is. Throws a
// Failure.
ViewStorage storageOf(const CatalogView& view, const ViewShape& shape, const TableConfig& fact);

// Fills in all of view.materialization but its settings. `catalog` is `routing` as its maker may
// read it. Throws a Failure with the reason if the view cannot be kept.
ViewShape materialize(CatalogView& view, const Catalog& catalog, const RoutingSnapshot& routing);

}  // namespace gamay

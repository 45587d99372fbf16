#include "query/associated_columns.h"

#include <algorithm>

#include "cluster/associations.h"
#include "planner/associated_filters.h"

namespace gamay {
namespace {

ColumnId storedIdOf(const AssociatedColumn& column) { return column.stored.id; }

void addColumnsOf(const ClusterState& state, const TableDefinition& table,
                  std::vector<AssociatedColumn>& columns) {
  for (const Association& association :
       resolveAssociations(state, table, associationsOf(table.config))) {
    const ColumnId id = columnIdFor(association.stored_name);
    if (std::ranges::count(columns, id, storedIdOf) > 0 ||
        !isServedAsRecorded(*association.dimension))
      continue;
    const Field& field = *association.column;
    AssociatedColumn& column = columns.emplace_back(association.dimension->definition->config.name,
                                                    columnIdFor(field.name));
    for (const auto& [own, other] : association.keys)
      column.keys.emplace_back(columnIdFor(own->name), columnIdFor(other->name));
    column.stored = {.id = id,
                     .name = association.stored_name,
                     .type = field.type,
                     .default_value = field.default_value,
                     .is_hidden = true};
  }
}

}  // namespace

AssociatedColumns associatedColumnsOf(const ClusterState& state, const NamedRoute& named,
                                      const AssociatedColumns& previous) {
  if (!named.status.ok()) return nullptr;
  std::vector<AssociatedColumn> columns;
  addColumnsOf(state, named.route->definition(), columns);
  if (named.offline) addColumnsOf(state, named.offline->route->definition(), columns);
  if (columns.empty()) return nullptr;
  if (previous && std::ranges::equal(*previous, columns, {}, storedIdOf, storedIdOf))
    return previous;
  return std::make_shared<const std::vector<AssociatedColumn>>(std::move(columns));
}

}  // namespace gamay

#include "planner/rules/shared_relations.h"

#include <optional>

#include "planner/logical/variables.h"

namespace gamay::logical {
namespace {

void countReaders(const Query& query, const Relation& tree, std::vector<size_t>& counts) {
  forEachRelation(tree, [&](const Relation& relation) {
    const auto* rows = relation.as<SharedRows>();
    if (rows && counts[rows->index]++ == 0) countReaders(query, query.shared[rows->index], counts);
  });
}

struct Tidying {
  std::vector<Relation> old;
  std::vector<std::optional<uint32_t>> new_indexes;
  std::vector<Relation>& tidy;

  void renumber(Relation& tree) {
    forEachRelation(tree, [&](Relation& relation) {
      auto* rows = relation.as<SharedRows>();
      if (!rows) return;
      if (!new_indexes[rows->index]) {
        renumber(old[rows->index]);
        new_indexes[rows->index] = tidy.size();
        tidy.push_back(std::move(old[rows->index]));
      }
      rows->index = *new_indexes[rows->index];
    });
  }
};

}  // namespace

std::vector<size_t> countReaders(const Query& query) {
  std::vector<size_t> counts(query.shared.size());
  countReaders(query, query.root, counts);
  return counts;
}

VariableSet sourcesOfShared(const Query& query, size_t index) {
  VariableSet sources;
  const auto note = [&](const Relation& relation) {
    const auto* rows = relation.as<SharedRows>();
    if (rows == nullptr || rows->index != index) return;
    for (const SharedRows::Column& column : rows->columns) sources.insert(column.source);
  };
  for (const Relation& tree : query.shared) forEachRelation(tree, note);
  forEachRelation(query.root, note);
  return sources;
}

void tidyShared(Query& query) {
  if (query.shared.empty()) return;
  Tidying tidying{.old = std::exchange(query.shared, {}), .tidy = query.shared};
  tidying.new_indexes.resize(tidying.old.size());
  tidying.renumber(query.root);
}

void replaceReader(Relation& reader, Relation body, const Renaming& renaming) {
  Compute aliases;
  for (const SharedRows::Column& column : reader.as<SharedRows>()->columns) {
    aliases.definitions.push_back({column.variable, renamed(column.source, renaming).read()});
  }
  reader = std::move(body);
  if (!aliases.definitions.empty()) reader.stack(std::move(aliases));
}

Relation replaceWithReader(Relation& relation, size_t index, ExprBuilder& builder) {
  Renaming sources;
  Relation body = copyWithFreshVariables(relation, builder, sources);
  SharedRows rows{.index = static_cast<uint32_t>(index)};
  for (const Variable variable : yieldedBy(relation)) {
    rows.columns.push_back({variable, sources.at(variable.id)});
  }
  relation = {.operation = std::move(rows)};
  return body;
}

}  // namespace gamay::logical

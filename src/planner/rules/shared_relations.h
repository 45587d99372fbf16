// Keeps Query::shared in order while rules add to it and take from it.
#pragma once

#include <cstddef>
#include <vector>

#include "planner/logical/relation.h"
#include "planner/logical/variables.h"
#include "planner/logical/walk.h"

namespace gamay::logical {

// For each shared relation, how many SharedRows read it, in trees that the root needs.
std::vector<size_t> countReaders(const Query& query);

// The variables of Query::shared[index] that any of its readers takes.
VariableSet sourcesOfShared(const Query& query, size_t index);

// Drops those that nobody reads, and puts each after those that it reads.
void tidyShared(Query& query);

// Puts `body` in the place of a SharedRows. `renaming` says what became of the sources in it.
void replaceReader(Relation& reader, Relation body, const Renaming& renaming);

// Leaves a reader of Query::shared[index] in the place of `relation`, with the same variables, and
// returns what must be put there.
Relation replaceWithReader(Relation& relation, size_t index, ExprBuilder& builder);

}  // namespace gamay::logical

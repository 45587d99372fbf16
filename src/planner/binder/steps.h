// An expression may need operations beneath it, as a subquery needs a join. Each such step is a
// relation that lacks its first input, until the clause's rows are ready for it.
#pragma once

#include <vector>

#include "planner/logical/relation.h"
#include "planner/logical/variables.h"

namespace gamay {

using Steps = std::vector<logical::Relation>;

// What the steps go on top of.
enum class StepLevel : uint8_t { kRows, kGroups, kWindows };

bool dependsOn(const logical::Relation& right, const logical::Relation& left);

// Includes the outer variables of a join's right side.
logical::VariableSet readByStep(const logical::Relation& step);

void stackStep(logical::Relation step, logical::Relation& relation);
void stackSteps(Steps steps, logical::Relation& relation);

}  // namespace gamay

#include "planner/binder/steps.h"

namespace gamay {

bool dependsOn(const logical::Relation& right, const logical::Relation& left) {
  const logical::VariableSet outer = outerVariablesOf(right);
  return !outer.empty() && outer.intersects(yieldedSet(left));
}

logical::VariableSet readByStep(const logical::Relation& step) {
  logical::VariableSet reads = readByTop(step);
  for (const logical::Relation& input : step.inputs) reads.insertAll(outerVariablesOf(input));
  return reads;
}

void stackStep(logical::Relation step, logical::Relation& relation) {
  if (auto* join = step.as<logical::Join>())
    join->is_dependent = dependsOn(step.inputs[0], relation);
  step.inputs.insert(step.inputs.begin(), std::move(relation));
  relation = std::move(step);
}

void stackSteps(Steps steps, logical::Relation& relation) {
  for (logical::Relation& step : steps) stackStep(std::move(step), relation);
}

}  // namespace gamay

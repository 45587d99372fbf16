// Hashes that ignore the ids of variables and the order of lists, so that they are the same however
// a query's tables were listed. They break ties between plans.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>

#include "planner/binder/expr_builder.h"
#include "planner/logical/relation.h"

namespace gamay {

uint64_t fingerprintOf(const Expr& expr, const ExprBuilder& builder,
                       absl::FunctionRef<uint64_t(uint32_t variable)> of_variable);
uint64_t fingerprintOf(const logical::Relation& relation, const ExprBuilder& builder);

// These name rows in ObservedRows, and so tell columns apart but disregard which are yielded. The
// first is for an expression over `relation`.
uint64_t observationKeyOf(const Expr& expr, const logical::Relation& relation,
                          const ExprBuilder& builder);
uint64_t observationKeyOf(const logical::Relation& relation, const ExprBuilder& builder);

}  // namespace gamay

// A part of a plan that is being made: its nodes so far, and what is known of the rows they give.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "planner/logical/variables.h"
#include "planner/plan.h"

namespace gamay::physical {

using logical::Variable;
using logical::VariableSet;

// How rows are divided among workers: those that agree on all the keys are on one.
struct Division {
  static constexpr std::string_view kByExchange = "exchange";

  std::string scheme;             // That, or a table's partitioning. Empty if nothing is known.
  std::vector<VariableSet> keys;  // The variables of each are equal in every row.
  // It holds only if these scans are routed by partition, which they are once something needs it.
  std::vector<uint32_t> scans;

  // Whether rows that agree on `variables` are on one worker.
  bool keepsTogether(const VariableSet& variables) const;
};

// A scanned column by which rows may be dropped early, if a variable's value is to drop them later.
struct Origin {
  uint32_t scan = 0;
  uint32_t column = 0;
  double estimated_rows = -1;  // The scan's.
  bool is_past_exchange = false;
};

struct Stream {
  PlanNode node;
  std::vector<Variable> columns;
  Placement placement = Placement::kCoordinator;
  Division division;
  std::map<uint32_t, std::vector<Origin>> origins;  // By variable.

  bool isSpread() const {
    return placement == Placement::kWorkers || placement == Placement::kTableServers;
  }

  uint32_t positionOf(Variable variable) const;
  std::vector<uint32_t> positionsOf(std::span<const Variable> variables) const;
  std::vector<SortKey> sortKeysOf(std::span<const logical::OrderKey> keys) const;
  Expr columnAt(size_t position) const;

  // Puts an operation on top, which yields `variables`.
  void stack(decltype(PlanNode::operation) operation, std::vector<Variable> variables);
  // One that yields the same columns.
  void stack(decltype(PlanNode::operation) operation) { stack(std::move(operation), columns); }

  // Leaves exactly these columns, with no new node if the top one can do it.
  void select(const std::vector<Variable>& variables);
  void narrowTo(const VariableSet& needed) { select(columnsAmong(needed)); }
  std::vector<Variable> columnsAmong(const VariableSet& wanted) const;
};

std::vector<Type> typesOf(std::span<const Variable> variables);

}  // namespace gamay::physical

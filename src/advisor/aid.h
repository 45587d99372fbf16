// Something that a table has, or could have, to make queries faster; and what a query costs with
// some.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "advisor/usage.h"
#include "cluster/cluster_state.h"

namespace gamay {

struct Aid {
  enum class Kind : uint8_t {
    kSort,
    kInverted,
    kRange,
    kText,
    kJson,
    kAssociated,
    kStarTree,
    kView
  };

  Kind kind = Kind::kSort;
  std::string dimension;  // For kAssociated: the table that has `column`.
  std::string column;
  bool is_sorted = false;  // For kAssociated.
  // For the last two. A star-tree has columns and pairs, and a view has SQL and aliases.
  std::set<std::string> keys;
  std::set<std::string> measures;
  std::set<std::string> joins;
  double stored_rows = 0;

  std::string_view kindName() const;
  // The same for the same aid, whether it is proposed or is read from a config.
  std::string id() const;
  bool helps(const Usage& usage) const;
  bool speeds(const Usage& usage, const Usage::Test& test) const;
};

// All but its views.
std::vector<Aid> aidsOf(const TableDefinition& table);

// In units of one row that is aggregated. `matched_rows` are those that pass all the tests.
double costOf(const Usage& usage, double matched_rows, const TableConfig& table,
              std::span<const Aid* const> aids);

}  // namespace gamay

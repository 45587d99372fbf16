// The tables of the database `system` (docs/system-tables.md). Each is made anew for the query that
// reads it, from what that query's user may see.
#pragma once

#include <memory>
#include <string_view>

#include "common/user.h"
#include "planner/given_tables.h"

namespace gamay {

class ClusterMember;
struct ClusterState;

inline constexpr std::string_view kSystemDatabase = "system";

struct SystemContext {
  ClusterMember& member;
  const ClusterState& state;
  const User& user;
  const Catalog& outlines;  // For planning views: every table, but no system table's rows.
};

struct GivenTableSpec {
  std::string_view name;
  void (*fill)(const SystemContext&, GivenTable&);  // nullptr if it is always empty.
  GivenTable::Columns columns;

  // Without a context, it has no rows. Throws a Failure.
  GivenTable make(const SystemContext* context) const;
};

// In any case. nullptr if there is none.
const GivenTableSpec* findSpec(std::span<const GivenTableSpec> specs, std::string_view name);

std::vector<std::string> systemTableNames();

// `name` is without its database. Throws a Failure.
GivenTable makeSystemTable(std::string_view name, const SystemContext* context);

}  // namespace gamay

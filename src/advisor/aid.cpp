#include "advisor/aid.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>

#include "common/checksum.h"
#include "expr/aggregate.h"
#include "table/association_config.h"
#include "table/star_tree_config.h"

namespace gamay {
namespace {

using Kind = Aid::Kind;
using TestKind = Usage::TestKind;

constexpr auto kKindNames = std::to_array<std::string_view>(
    {"sort", "inverted", "range", "text", "json", "associated", "star-tree", "view"});

constexpr double kPerQuery = 10'000;
constexpr double kPerJoin = 3;
// A scan tests packed codes many at a time, so an index pays only where it leaves few rows.
constexpr double kPerPackedTest = 0.05;
constexpr double kPerJoinedTest = 0.5;
constexpr double kPerOtherTest = 1;
constexpr double kPerSearch = 30;
constexpr double kPerIndexedRow = 2;

double costPerRow(const Usage::Test& test) {
  if (!test.alias.empty()) return kPerJoinedTest;
  if (test.kind == TestKind::kText || test.kind == TestKind::kJson) return kPerSearch;
  return test.kind == TestKind::kOther ? kPerOtherTest : kPerPackedTest;
}

bool isOrdered(const Usage::Test& test) {
  return test.kind == TestKind::kEquality || test.kind == TestKind::kRange;
}

double shareOfAll(const Usage& usage) {
  double share = 1;
  for (const Usage::Test& test : usage.tests) share *= test.share;
  return share;
}

// An associated column's order takes the place of the table's own.
const Aid* orderIn(std::span<const Aid* const> aids) {
  const Aid* order = nullptr;
  for (const Aid* aid : aids) {
    if (aid->is_sorted || (aid->kind == Kind::kSort && order == nullptr)) order = aid;
  }
  return order;
}

double scanCostOf(const Usage& usage, double matched_rows, const TableConfig& table,
                  std::span<const Aid* const> aids) {
  const Aid* order = orderIn(aids);
  double rows = usage.rows;
  std::multimap<double, double> tests;  // Each one's share, by its cost for each row.
  for (const Usage::Test& test : usage.tests) {
    const bool is_time = test.alias.empty() && isOrdered(test) &&
                         absl::EqualsIgnoreCase(test.column, table.time_column);
    if (is_time || (order != nullptr && order->speeds(usage, test))) {
      rows *= test.share;
      continue;
    }
    double cost = costPerRow(test);
    for (const Aid* aid : aids) {
      if (aid->kind == Kind::kSort || !aid->speeds(usage, test)) continue;
      cost = std::min(
          cost, aid->kind == Kind::kAssociated ? kPerPackedTest : kPerIndexedRow * test.share);
    }
    tests.emplace(cost, test.share);
  }
  double total = 0;
  for (const auto& [cost, share] : tests) {
    total += rows * cost;
    rows *= share;
  }
  return total + (matched_rows * (1 + (kPerJoin * static_cast<double>(usage.joins.size()))));
}

Aid treeOf(const StarTreeSpec& tree, const Schema& schema) {
  const auto name_of = [&](ColumnId id) {
    const auto field = std::ranges::find(schema.fields, id,
                                         [](const Field& each) { return columnIdFor(each.name); });
    return field != schema.fields.end() ? field->name : "*";
  };
  Aid aid{.kind = Kind::kStarTree};
  for (const StarTreeSpec::Dimension& dimension : tree.dimensions)
    aid.keys.insert(name_of(dimension.column));
  for (const StarTreeSpec::Aggregate& aggregate : tree.aggregates) {
    aid.measures.insert(fmt::format("{}__{}", absl::AsciiStrToUpper(aggregate.call.function->name),
                                    name_of(aggregate.column)));
  }
  return aid;
}

}  // namespace

std::string_view Aid::kindName() const { return kKindNames.at(static_cast<size_t>(kind)); }

std::string Aid::id() const {
  if (kind == Kind::kAssociated) return fmt::format("{}:{}.{}", kindName(), dimension, column);
  if (kind < Kind::kStarTree) return fmt::format("{}:{}", kindName(), column);
  return fmt::format("{}:{}", kindName(),
                     idText(checksumOf(absl::StrJoin(keys, ",") + absl::StrJoin(measures, ","))));
}

bool Aid::speeds(const Usage& usage, const Usage::Test& test) const {
  if (!absl::EqualsIgnoreCase(test.column, column) || test.alias.empty() != dimension.empty())
    return false;
  switch (kind) {
    case Kind::kInverted:
      return test.kind == TestKind::kEquality;
    case Kind::kText:
      return test.kind == TestKind::kText;
    case Kind::kJson:
      return test.kind == TestKind::kJson;
    case Kind::kAssociated: {
      const Usage::Join& join = *std::ranges::find(usage.joins, test.alias, &Usage::Join::alias);
      return isOrdered(test) && !join.keys.empty() && absl::EqualsIgnoreCase(join.table, dimension);
    }
    default:
      return isOrdered(test);
  }
}

bool Aid::helps(const Usage& usage) const {
  if (kind < Kind::kStarTree)
    return std::ranges::any_of(usage.tests,
                               [&](const Usage::Test& test) { return speeds(usage, test); });
  const bool is_tree = kind == Kind::kStarTree;
  return usage.rolls_up &&
         std::ranges::all_of(usage.joins,
                             [&](const Usage::Join& join) { return joins.contains(join.alias); }) &&
         std::ranges::all_of(usage.keys,
                             [&](const auto& key) {
                               return keys.contains(is_tree ? key.second.column : key.first);
                             }) &&
         std::ranges::all_of(usage.measures, [&](const auto& measure) {
           return measures.contains(is_tree ? measure.second : measure.first);
         });
}

std::vector<Aid> aidsOf(const TableDefinition& table) {
  const IndexConfig& indexes = table.config.indexes;
  std::vector<Aid> aids;
  if (indexes.sorted_column) aids.push_back({.column = indexes.sorted_column->name});
  for (const Field& field : table.schema.fields) {
    for (const Kind kind : {Kind::kInverted, Kind::kRange, Kind::kText, Kind::kJson}) {
      const Aid index{.kind = kind, .column = field.name};
      if (indexes.find(index.kindName(), field.name) != nullptr) aids.push_back(index);
    }
  }
  for (const AssociationConfig& association : associationsOf(table.config)) {
    aids.push_back(
        {Kind::kAssociated, association.table, association.column, association.is_sorted});
  }
  for (const StarTreeSpec& tree : resolveStarTrees(indexes, table.schema))
    aids.push_back(treeOf(tree, table.schema));
  return aids;
}

double costOf(const Usage& usage, double matched_rows, const TableConfig& table,
              std::span<const Aid* const> aids) {
  double cost = scanCostOf(usage, matched_rows, table, aids);
  const double share = shareOfAll(usage);
  for (const Aid* aid : aids) {
    if (aid->kind < Kind::kStarTree || !aid->helps(usage)) continue;
    // A tree leads straight to the groups that a query wants, while a view is scanned.
    cost =
        std::min(cost, aid->kind == Kind::kStarTree ? usage.groups * share
                                                    : aid->stored_rows * (kPerPackedTest + share));
  }
  return kPerQuery + cost;
}

}  // namespace gamay

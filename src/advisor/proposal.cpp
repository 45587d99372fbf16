#include "advisor/proposal.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cluster/view_parts.h"
#include "common/checksum.h"
#include "query/table_ddl.h"

namespace gamay {
namespace {

using Json = nlohmann::json;
using Kind = Aid::Kind;
using TestKind = Usage::TestKind;

// The costliest habits. Pairs of them are tried.
constexpr size_t kRollUpsMax = 50;
// A roll-up that keeps more of the rows saves too little.
constexpr double kStoredShareMax = 0.5;

constexpr double kIndexBytesPerRow = 2;
constexpr double kSearchBytesPerByte = 0.5;
constexpr double kBytesPerKey = 1.5;
constexpr double kBytesPerMeasure = 4;
constexpr double kStarNodesFactor = 2;

bool suitsTree(const Usage& usage) {
  return usage.joins.empty() && !usage.keys.empty() &&
         std::ranges::none_of(usage.keys,
                              [](const auto& key) { return key.second.column.empty(); }) &&
         std::ranges::none_of(usage.measures,
                              [](const auto& measure) { return measure.second.empty(); });
}

// What would serve both.
Usage unionOf(Usage all, const Usage& other) {
  for (const auto& [sql, key] : other.keys) {
    if (all.keys.emplace(sql, key).second) all.groups *= key.distinct;
  }
  all.measures.insert(other.measures.begin(), other.measures.end());
  for (const Usage::Join& join : other.joins) {
    if (std::ranges::count(all.joins, join.alias, &Usage::Join::alias) == 0)
      all.joins.push_back(join);
  }
  return all;
}

// Left joins serve inner ones too, and lose no row that another query needs.
std::string queryOf(const Usage& usage) {
  std::vector<std::string> keys;
  std::vector<std::string> outputs;
  for (const auto& [sql, key] : usage.keys) {
    keys.push_back(sql);
    outputs.push_back(fmt::format("{} AS k{}", sql, outputs.size() + 1));
  }
  for (const auto& [sql, pair] : usage.measures)
    outputs.push_back(fmt::format("{} AS m{}", sql, outputs.size() + 1 - keys.size()));
  std::string sql =
      fmt::format("SELECT {} FROM {} f", absl::StrJoin(outputs, ", "), nameAsSql(usage.table));
  for (const Usage::Join& join : usage.joins)
    sql += fmt::format(" LEFT JOIN {} {} ON {}", nameAsSql(join.table), join.alias, join.on);
  return keys.empty() ? sql : fmt::format("{} GROUP BY {}", sql, absl::StrJoin(keys, ", "));
}

class Candidates {
 public:
  explicit Candidates(const TableState& table)
      : config_(table.definition->config),
        segment_count_(std::max<double>(1, static_cast<double>(table.segments.size()))) {}

  void addFor(const Usage& usage, const Usage::Test& test) {
    const double index_bytes = usage.rows * kIndexBytesPerRow;
    const double search_bytes = usage.rows * test.value_bytes * kSearchBytesPerByte;
    if (!test.alias.empty()) return addAssociated(usage, test);
    if (test.kind == TestKind::kText) {
      addIndex(Kind::kText, test, search_bytes, "/fieldConfigList",
               {{"name", test.column}, {"indexTypes", {"TEXT"}}});
    } else if (test.kind == TestKind::kJson) {
      addIndex(Kind::kJson, test, search_bytes, "/tableIndexConfig/jsonIndexColumns", test.column);
    } else if (test.kind == TestKind::kEquality) {
      addIndex(Kind::kInverted, test, index_bytes, "/tableIndexConfig/invertedIndexColumns",
               test.column);
    } else if (test.kind == TestKind::kRange) {
      addIndex(Kind::kRange, test, index_bytes, "/tableIndexConfig/rangeIndexColumns", test.column);
    }
    if (test.kind <= TestKind::kRange && maySort() && !config_.indexes.sorted_column) {
      add({.column = test.column}, "sort segments by " + test.column, 0,
          "/tableIndexConfig/sortedColumn", test.column);
    }
  }

  // For each habit, one that serves it and as many others as it can without growing; and one that
  // takes them in while it stays small.
  void addRollUps(std::span<const Usage* const> usages) {
    for (const Usage* first : usages) {
      Usage own = *first;
      Usage wide = *first;
      for (const Usage* other : usages) {
        if (other->table != first->table || suitsTree(*other) != suitsTree(*first) ||
            other->dialect != first->dialect)
          continue;
        if (Usage both = unionOf(own, *other); both.keys.size() == own.keys.size())
          own = std::move(both);
        if (Usage both = unionOf(wide, *other);
            storedRowsOf(both) <= both.rows * kStoredShareMax / 10)
          wide = std::move(both);
      }
      addRollUp(own);
      addRollUp(wide);
    }
  }

  std::vector<Proposal> proposals;

 private:
  bool maySort() const { return config_.upsert == nullptr && !config_.is_dimension_table; }
  bool takesTree(const Usage& usage) const { return suitsTree(usage) && config_.upsert == nullptr; }

  // Each segment has a tree of its own, while a view's parts are merged.
  double storedRowsOf(const Usage& usage) const {
    const double pieces = takesTree(usage) || config_.upsert != nullptr
                              ? segment_count_
                              : std::ceil(usage.rows / kAggregatedPartRowsMax);
    return -pieces * usage.groups * std::expm1(-usage.rows / pieces / usage.groups);
  }

  Proposal& add(Aid aid, std::string summary, double bytes, std::string list, const Json& item) {
    const std::string id = aid.id();
    const auto is_same = [&](const Proposal& other) {
      return other.addition.id == id && other.aid.is_sorted == aid.is_sorted;
    };
    if (const auto found = std::ranges::find_if(proposals, is_same); found != proposals.end())
      return *found;
    return proposals.emplace_back(
        std::move(aid), std::move(summary),
        AdvisorConfig::Addition{id, static_cast<uint64_t>(bytes), std::move(list), item.dump()});
  }

  void addIndex(Kind kind, const Usage::Test& test, double bytes, std::string list,
                const Json& item) {
    const Aid aid{.kind = kind, .column = test.column};
    add(aid, fmt::format("{} index on {}", aid.kindName(), test.column), bytes, std::move(list),
        item);
  }

  void addAssociated(const Usage& usage, const Usage::Test& test) {
    const Usage::Join& join = *std::ranges::find(usage.joins, test.alias, &Usage::Join::alias);
    if (!join.seems_unique || join.keys.empty() || !maySort()) return;
    for (const bool is_sorted : {true, false}) {
      if (is_sorted && config_.indexes.sorted_column) continue;
      const Json item = {
          {"table", join.table}, {"column", test.column}, {"on", join.keys}, {"sorted", is_sorted}};
      add({Kind::kAssociated, join.table, test.column, is_sorted},
          fmt::format("{} {}.{}", is_sorted ? "sort segments by" : "store beside each row",
                      join.table, test.column),
          is_sorted ? 0 : usage.rows * kBytesPerKey, "/associatedColumns", item)
          .preserving_joins = {join.table};
    }
  }

  void addRollUp(const Usage& usage) {
    const bool is_tree = takesTree(usage);
    Aid aid{.kind = is_tree ? Kind::kStarTree : Kind::kView, .stored_rows = storedRowsOf(usage)};
    if (aid.stored_rows > usage.rows * kStoredShareMax) return;
    for (const auto& [sql, key] : usage.keys) aid.keys.insert(is_tree ? key.column : sql);
    for (const auto& [sql, pair] : usage.measures) aid.measures.insert(is_tree ? pair : sql);
    for (const Usage::Join& join : usage.joins) aid.joins.insert(join.alias);
    const double bytes =
        aid.stored_rows * ((kBytesPerKey * static_cast<double>(aid.keys.size())) +
                           (kBytesPerMeasure * static_cast<double>(aid.measures.size() + 1)));
    if (is_tree)
      addTree(std::move(aid), usage, bytes * kStarNodesFactor);
    else
      addView(std::move(aid), usage, bytes);
  }

  // It splits first on what is tested for equality, and last on what is tested for a range.
  void addTree(Aid aid, const Usage& usage, double bytes) {
    const auto place_of = [&](const Usage::Key& key) {
      const auto test = std::ranges::find(usage.tests, key.column, &Usage::Test::column);
      const int rank = test == usage.tests.end() ? 1 : (test->kind == TestKind::kEquality ? 0 : 2);
      return std::pair(rank, -key.distinct);
    };
    std::multimap<std::pair<int, double>, std::string> by_place;
    for (const auto& [sql, key] : usage.keys) by_place.emplace(place_of(key), key.column);
    std::vector<std::string> order;
    for (const auto& [place, column] : by_place) order.push_back(column);
    if (aid.measures.empty()) aid.measures = {"COUNT__*"};
    const Json item = {{"dimensionsSplitOrder", order}, {"functionColumnPairs", aid.measures}};
    add(std::move(aid), "star-tree over " + absl::StrJoin(order, ", "), bytes,
        "/tableIndexConfig/starTreeIndexConfigs", item);
  }

  void addView(Aid aid, const Usage& usage, double bytes) {
    const std::string sql = queryOf(usage);
    const std::string name =
        fmt::format("{}_advised_{}", config_.name, idText(checksumOf(sql)).substr(0, 8));
    const std::string summary = aid.keys.empty()
                                    ? "view of the totals"
                                    : "view grouped by " + absl::StrJoin(aid.keys, ", ");
    Proposal& proposal = add(std::move(aid), summary, bytes, "", name);
    proposal.addition.item = name;
    proposal.view = CatalogView{name, sql, usage.dialect, {}, Materialization{.config_json = "{}"}};
    proposal.preserving_joins.clear();
    for (const Usage::Join& join : usage.joins) {
      if (join.seems_unique) proposal.preserving_joins.push_back(join.table);
    }
  }

  const TableConfig& config_;
  const double segment_count_;
};

}  // namespace

std::vector<Proposal> candidatesFor(const TableState& table, std::span<const Habit> habits) {
  Candidates candidates(table);
  std::vector<const Usage*> roll_ups;
  for (const Habit& habit : habits) {
    const Usage& usage = habit.usage;
    for (const Usage::Test& test : usage.tests) candidates.addFor(usage, test);
    // A join that doubles rows would keep the view from serving the other habits.
    if (usage.rolls_up && roll_ups.size() < kRollUpsMax &&
        std::ranges::all_of(usage.joins, &Usage::Join::seems_unique))
      roll_ups.push_back(&usage);
  }
  candidates.addRollUps(roll_ups);
  return std::move(candidates.proposals);
}

}  // namespace gamay

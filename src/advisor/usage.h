// How one query uses a table: what it tests, joins, groups by and aggregates.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/catalog.h"

namespace gamay {

struct ListedQuery;
struct ViewShape;

// Its SQL calls the table `f`, and each dimension by its alias.
struct Usage {
  enum class TestKind : uint8_t { kEquality, kRange, kText, kJson, kOther };

  // A condition on one column.
  struct Test {
    TestKind kind = TestKind::kOther;
    std::string alias;  // Empty for the table's own column.
    std::string column;
    double share = 1;        // Of the rows, that pass.
    double value_bytes = 0;  // Of an average value.
  };

  struct Join {
    std::string alias;
    std::string table;
    std::string on;
    // By each column of the table, the one that it equals. Empty if it is reached through others.
    std::map<std::string, std::string> keys;
    bool seems_unique = false;  // By the statistics, no two of its rows have the same key.
  };

  struct Key {
    std::string column;  // Empty unless it is just a column of the table.
    double distinct = 1;
  };

  std::string table;  // The largest that it reads, as CatalogTable::name.
  double rows = 0;
  Dialect dialect = Dialect::kStandard;
  std::vector<Test> tests;
  std::vector<Join> joins;  // Each after those that it is joined to.

  // Whether it could be answered from the rows grouped by `keys`, with `measures`.
  bool rolls_up = false;
  std::map<std::string, Key> keys;  // By SQL.
  // By SQL: the same as a star-tree's functionColumnPair, or nothing if it cannot be one.
  std::map<std::string, std::string> measures;
  double groups = 1;

  // Equal for two that differ only in their constants.
  std::string shape() const;
};

// For the queries of one workload, so that a join has the same alias in all. It throws a Failure
// for a query that no longer binds.
class UsageReader {
 public:
  explicit UsageReader(const Catalog& catalog) : catalog_(catalog) {}

  // One for each block of joined tables.
  std::vector<Usage> read(const ListedQuery& query);

  // Whether the view has what some block of the query needs.
  bool isServedBy(const ListedQuery& query, const ViewShape& view) const;

 private:
  const Catalog& catalog_;
  std::map<std::string, std::string> aliases_;  // By table and condition.
};

}  // namespace gamay

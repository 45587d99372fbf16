// A plan is a tree of fragments joined by exchanges. It is immutable and holds no literal, so it
// can be shared between threads and cached. Scatter-gather is the plan with two fragments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/column_id.h"
#include "common/value.h"
#include "expr/aggregate_call.h"
#include "expr/expr.h"
#include "planner/operations.h"

namespace gamay {

struct ScanColumn {
  ColumnId id{};
  std::string name;
  Type type;
  // If false, a null reads as the default value stored in its place. A scan may list one column
  // both ways.
  bool reads_nulls = false;
  // Fills the column, as nulls, in segments that are older than it. Of the element's type.
  Value default_value;
  // A call of column 0 and parameters. If given, nothing but that call reads the column, so a scan
  // may put in a value's place any other for which the call gives the same.
  std::optional<Expr> sole_use;
};

// Which of a table's rows each run of a fragment reads.
enum class Spread : uint8_t {
  kAny,          // Each row is read by one run.
  kByPartition,  // And one run reads partition p of all the plan's tables that are spread so.
  kWhole,        // Each run reads every row.
};

// Lets a scan drop rows whose `column` is not among the keys of a join's build side. The join would
// drop them anyway, so a scan may keep any of them.
struct KeyFilterUse {
  uint32_t filter = 0;
  uint32_t column = 0;  // In ScanNode::columns, and of the key's type.
};

// The rows of the segments given to the fragment for which `filter` is true.
struct ScanNode {
  std::string table;
  std::vector<ScanColumn> columns;
  std::optional<Expr> filter;     // Over `columns`.
  std::vector<uint32_t> outputs;  // Positions in `columns`.
  uint32_t id = 0;                // Unique in the plan.
  Spread spread = Spread::kAny;
  std::vector<KeyFilterUse> key_filters;
};

struct SortKey {
  uint32_t column = 0;  // No array.
  bool descending = false;
  bool nulls_first = false;
};

// What the fragment at this position in the plan sends here.
struct ReceiveNode {
  uint32_t fragment = 0;
  // If given, each sender's rows come in this order, and are merged. Otherwise they have none.
  std::vector<SortKey> order;
};

// What a fragment with Delivery::kKeep has yielded on this node. Any number of these may read it.
struct KeptRowsNode {
  uint32_t fragment = 0;
};

// One row of no columns.
struct SingleRowNode {};

struct FilterNode {
  Expr condition;
};

struct ProjectNode {
  std::vector<Expr> columns;
};

// The rows of all its inputs, in no order.
struct UnionNode {};

// Gives each row once for each list, as that list's columns. Over a SingleRowNode, this is VALUES.
struct ExpandNode {
  std::vector<std::vector<Expr>> lists;
};

// Repeats each row for every place in the longest of `arrays`. Adds a column for each: its element
// there, or null.
struct UnnestNode {
  std::vector<Expr> arrays;
  UnnestRules rules;
};

enum class AggregateStep : uint8_t {
  kPartial,  // Rows in; the keys, then each call's state columns, out. A key may come out twice.
  kFinal,    // That in; the keys, then each call's result, out. Without keys, exactly one row.
};

// With no calls, this is DISTINCT.
struct AggregateNode {
  AggregateStep step = AggregateStep::kPartial;
  std::vector<Expr> keys;  // No arrays. In the final step, the input's first columns.
  std::vector<AggregateCall> calls;
  // In the partial step, so many of the first calls merge states in place of computing arguments.
  // Those states are the input's last columns.
  uint32_t merging_call_count = 0;
};

// The order lasts through the filters, projections and limits above it in the same fragment.
struct SortNode {
  std::vector<SortKey> keys;
  std::optional<uint64_t> limit;  // Keeps only so many of the first rows.
};

struct LimitNode {
  uint64_t offset = 0;
  std::optional<uint64_t> count;
};

enum class KeyNulls : uint8_t {
  kMatchNothing,  // As with =.
  kMatchNulls,    // As with IS NOT DISTINCT FROM.
  // As with IN: where a null leaves the answer open, the mark is null. Only for a mark join that
  // has one key and neither a condition nor a test.
  kAreUnknown,
};

// Both columns have one type, and are no arrays.
struct JoinKey {
  uint32_t left = 0;
  uint32_t right = 0;
  KeyNulls nulls = KeyNulls::kMatchNothing;
};

// Of the right rows that match a left one, only the nearest for which `left comparison right` holds
// is taken. Both columns have one type.
struct AsofKey {
  uint32_t left = 0;
  uint32_t right = 0;
  AsofComparison comparison = AsofComparison::kAtLeast;
};

// A join publishes the right side's values of a key, before it reads a left row.
struct KeyFilterSource {
  uint32_t filter = 0;  // Unique in the plan.
  uint32_t key = 0;     // One with kMatchNothing.
  // Whether each worker has only a part of the keys that the scans need, so all must be merged.
  bool is_partial = false;
};

// Holds its right input, the second, and streams the left one past it. A pair of rows has the left
// columns, then the right ones, then any mark. Without keys, every pair is tried.
struct JoinNode {
  JoinKind kind = JoinKind::kInner;
  std::vector<JoinKey> keys;
  std::optional<Expr> condition;  // Over a pair. It matches if its keys do and this is true.
  std::optional<Expr> test;       // Over a pair, for kMark alone.
  std::optional<AsofKey> asof;    // For kInner or kLeft, with no condition.
  std::vector<uint32_t> outputs;  // Positions in a pair, of the sides that the kind yields.
  std::vector<KeyFilterSource> key_filters;
};

// Adds a column for each call. Rows leave in no order.
struct WindowNode {
  std::vector<uint32_t> partition_columns;  // No arrays.
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

struct PlanNode {
  std::variant<ScanNode, ReceiveNode, SingleRowNode, FilterNode, ProjectNode, UnnestNode,
               AggregateNode, SortNode, LimitNode, GapfillNode, KeptRowsNode, UnionNode, ExpandNode,
               JoinNode, WindowNode>
      operation;
  std::vector<PlanNode> inputs;
  std::vector<Type> output_types;
  double estimated_rows = -1;    // Over all the fragment's runs. Negative if there is no estimate.
  uint64_t observation_key = 0;  // As in logical::Relation. Only the planning node knows it.
};

// A plan has either kTableServers or workers. Its workers are the servers that its scans read.
enum class Placement : uint8_t {
  kCoordinator,   // Once, where the query was asked. It scans nothing, and sends to no server.
  kTableServers,  // Any number of times, each over some segments of its one scan. It has no input.
  kWorkers,       // Once on each worker, even one that has nothing to scan.
  kFirstWorker,   // Once. Its scans are kWhole.
};

// Which runs of the receiving fragment get a row.
enum class Delivery : uint8_t {
  kGather,     // There is only one.
  kBroadcast,  // All.
  kHash,       // The one that its `hash_columns` choose.
  kKeep,       // None: it stays on its node, for KeptRowsNodes in fragments of the same placement.
};

struct Fragment {
  Placement placement = Placement::kCoordinator;
  PlanNode root;
  Delivery delivery = Delivery::kGather;
  std::vector<uint32_t> hash_columns;  // No arrays.
};

struct Plan {
  // A fragment reads only later ones, and each that is not kept has one ReceiveNode. The first
  // yields the result, on the coordinator.
  std::vector<Fragment> fragments;
  std::vector<std::string> column_names;
};

}  // namespace gamay

// The syntax tree: what a statement says, before any name or type is known.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sql/explain_mode.h"
#include "sql/position.h"
#include "sql/table_command.h"

namespace gamay::sql {

struct Query;
struct Window;

// Operators are calls, under the names that Pinot gives them: a + b is plus(a, b), and a NOT IN (b)
// is not(in(a, b)). Chains of AND and of OR are one call each.
enum class NodeKind : uint8_t {
  kName,  // `text`, after `qualifier` and a dot if that is not empty.
  kStar,  // * or `qualifier`.*
  kNull,
  kBoolean,  // `text` is "true" or "false".
  kNumber,   // `text` as written, with its sign.
  kString,   // `text` without quotes or escapes.
  kBytes,    // `text` is the hex digits.
  kCall,     // `text`(`args`), the name as written.
  kCast,     // args[0] as the type `text`, with any precision and scale as further args.
  kRow,      // (a, b, ...), of two or more.
  // args[0] of the unit `text`: "MONTH", "DAY" or "MILLISECOND". One that is added to a time or
  // taken from it is already a call; see intervals.h.
  kInterval,
  kSubquery,  // (`query`), as a value.
  kExists,    // EXISTS (`query`)
  // args[0] compared with ANY or ALL of `query` by the function `text`. IN is ANY by "equals".
  kAny,
  kAll,
};

struct Node {
  NodeKind kind = NodeKind::kNull;
  Position position;
  std::string text;
  std::string qualifier;
  std::string_view token;  // Of a kNumber or kString that was written so. It lacks a minus sign.
  std::vector<Node> args;
  bool distinct = false;               // f(DISTINCT ...)
  bool ignores_nulls = false;          // f(...) IGNORE NULLS, only with `over`.
  std::unique_ptr<Node> filter;        // f(...) FILTER (WHERE ...)
  std::shared_ptr<const Window> over;  // f(...) OVER ...
  std::shared_ptr<const Query> query;
  uint32_t height = 1;  // Of the tree from here down, through `over` and `query` too.
};

struct OrderItem {
  Node expression;
  bool descending = false;
  std::optional<bool> nulls_first;
};

struct FrameBound {
  enum class Kind : uint8_t {
    kUnboundedPreceding,
    kPreceding,
    kCurrentRow,
    kFollowing,
    kUnboundedFollowing,
  };

  Kind kind = Kind::kCurrentRow;
  std::optional<Node> offset;  // For kPreceding and kFollowing.
};

// The kind of `end` is not before that of `start`, and each is unbounded only on its own side.
struct Frame {
  enum class Exclusion : uint8_t { kNone, kCurrentRow, kGroup, kTies };

  Position position;
  bool counts_rows = false;  // ROWS, and not RANGE.
  FrameBound start;
  FrameBound end;
  Exclusion exclusion = Exclusion::kNone;
};

struct Window {
  Position position;
  std::optional<std::string> base;  // The named window that it is, or adds to.
  std::vector<Node> partition_by;
  std::vector<OrderItem> order_by;
  std::optional<Frame> frame;
};

struct NamedWindow {
  std::string name;
  Window window;
};

struct Setting {
  std::string key;
  std::string value;
};

// /*+ name(key = 'value', ...) */. An option that is a bare word has no value.
struct Hint {
  std::string name;
  std::vector<Setting> options;
};

struct TableRef;

struct NamedTable {
  std::string name;  // "database.table" if it was qualified.
  std::vector<Hint> hints;
  std::string as_of;  // FOR VERSION or TIMESTAMP AS OF, as common/as_of.h ends a name with it.
};

struct DerivedTable {
  std::shared_ptr<const Query> query;
  bool is_lateral = false;
};

// It may read the tables before it, with or without LATERAL.
struct Unnest {
  std::vector<Node> arrays;
  bool with_ordinality = false;
};

// Only kCross and a natural join have neither `on` nor `using_columns`; an ASOF join may too.
struct Join {
  enum class Kind : uint8_t { kCross, kInner, kLeft, kRight, kFull, kSemi, kAnti };

  Kind kind = Kind::kCross;
  bool is_natural = false;
  std::vector<TableRef> sides;  // The left and the right.
  std::optional<Node> on;
  std::vector<std::string> using_columns;
  std::optional<Node> match_condition;  // Makes a kInner or kLeft an ASOF join.
};

// A join has an alias only if it was in parentheses.
struct TableRef {
  Position position;
  std::variant<NamedTable, DerivedTable, Unnest, Join> source;
  std::optional<std::string> alias;
  std::vector<std::string> column_aliases;
};

struct SelectItem {
  Node expression;
  std::optional<std::string> alias;
  std::string_view source;  // The expression in the statement's text.
};

inline constexpr size_t kGroupingSetsMax = 4096;

struct Select {
  std::vector<Hint> hints;
  bool distinct = false;
  std::vector<SelectItem> items;
  std::optional<TableRef> from;  // A comma is a kCross that binds less tightly than JOIN.
  std::optional<Node> where;
  std::vector<Node> group_by;  // Every expression of the clause as written, so one may come twice.
  // Empty for a plain list. Otherwise ROLLUP, CUBE, GROUPING SETS and () multiplied out: each set
  // as positions in `group_by`.
  std::vector<std::vector<uint32_t>> grouping_sets;
  std::optional<Node> having;
  std::vector<NamedWindow> windows;
  std::optional<Node> qualify;
};

// A chain of one operator, from left to right.
struct SetOperation {
  enum class Kind : uint8_t { kUnion, kIntersect, kExcept };

  Kind kind = Kind::kUnion;
  bool all = false;
  std::vector<Query> operands;  // Two or more.
};

struct Values {
  std::vector<std::vector<Node>> rows;  // At least one, and all of one length.
};

struct CommonTable {
  Position position;
  std::string name;
  std::vector<std::string> column_names;
  std::shared_ptr<const Query> query;
};

inline constexpr uint64_t kLimitAll = INT64_MAX;

// Parentheses leave no trace, but where clauses outside them would clash with those inside:
// (q LIMIT 3) ORDER BY a is SELECT * FROM (q LIMIT 3) ORDER BY a.
struct Query {
  Position position;
  std::vector<CommonTable> with;
  std::variant<Select, SetOperation, Values> body;
  std::vector<OrderItem> order_by;
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
  std::string_view source;  // Its text, unless it is only an operand of a set operation.
};

// CREATE VIEW, whose query is the statement's, or DROP VIEW.
struct ViewCommand {
  enum class Kind : uint8_t {
    kCreate,
    kCreateOrReplace,
    kCreateIfAbsent,
    kDrop,
    kDropIfPresent,
    kRefresh
  };

  Kind kind = Kind::kCreate;
  bool is_materialized = false;
  std::string name;
  std::vector<std::string> column_names;
  std::vector<ConfigSetting> settings;  // WITH (...)
};

struct LakeCommand;

struct Statement {
  ExplainMode explain = ExplainMode::kNone;
  std::shared_ptr<const TableCommand> table_command;
  std::shared_ptr<const LakeCommand> lake_command;
  std::optional<ViewCommand> view_command;
  Query query;
  std::vector<Setting> set_statements;   // SET key = value; before or after it.
  std::vector<Setting> option_clauses;   // OPTION(key = value, ...) at its end.
  std::vector<NamedTable> tables_named;  // In any FROM, and without their hints.
};

}  // namespace gamay::sql

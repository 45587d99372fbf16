#include "planner/views/view_shape.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/bytes.h"
#include "common/checksum.h"
#include "common/database_name.h"
#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "expr/lookup/lookup_source.h"
#include "planner/binder/binder.h"
#include "planner/logical_tables.h"
#include "planner/optimizer.h"
#include "planner/row_expression.h"
#include "planner/rules/aggregate_calls.h"
#include "planner/views/join_block.h"
#include "sql/parser.h"

namespace gamay {
namespace {

using logical::JoinBlock;
using logical::Relation;
using logical::VariableSet;

// Raise it when a function's results, or the states of an aggregate that has no state_key, change.
// Every view is then built again.
constexpr uint32_t kStoredRowsVersion = 1;

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> reason, Args&&... args) {
  fail(ErrorCode::kSqlValidation, "the view cannot be materialized, since {}",
       fmt::format(reason, std::forward<Args>(args)...));
}

bool holdsLookup(const Expr& expr) {
  return isLookup(expr) || std::ranges::any_of(expr.args, holdsLookup);
}

void checkMaintainable(const Relation& relation) {
  const auto* sort = relation.as<logical::Sort>();
  if (relation.as<logical::Limit>() != nullptr || (sort != nullptr && sort->limit)) {
    refuse(
        "a LIMIT or OFFSET depends on all the rows at once: put it in the queries that read the "
        "view");
  }
  logical::forEachExpr(relation, [](const Expr& expr) {
    if (logical::isVolatile(expr)) refuse("rand() is not deterministic");
    if (logical::needsScan(expr)) refuse("VECTOR_SIMILARITY depends on how rows lie in segments");
    if (holdsLookup(expr)) refuse("it calls LOOKUP: write a join");
  });
}

// A view's query, and the part of it that is stored. What stands above that is left to each query.
class BoundView {
 public:
  BoundView(const CatalogView& view, const Catalog& catalog) : query(bind(view, catalog)) {
    if (builder.hasReadClock()) refuse("now() and ago() are not deterministic");
    logical::forEachTree(query,
                         [](const Relation& tree) { forEachRelation(tree, checkMaintainable); });
    normalize(query, builder);
    needed = VariableSet(query.outputs);
    for (const Relation* relation = &query.root;; relation = relation->inputs.data()) {
      if (std::optional<JoinBlock> found = JoinBlock::of(*relation, builder)) {
        block = *std::move(found);
        return;
      }
      aggregate = relation->as<logical::Aggregate>();
      if (aggregate == nullptr && !relation->as<logical::Filter>() &&
          !relation->as<logical::Compute>() && !relation->as<logical::Sort>() &&
          !relation->as<logical::Window>()) {
        refuse(
            "it must read tables joined by JOIN and LEFT JOIN, without unions, subqueries in "
            "conditions, "
            "UNNEST, grouping sets or hints");
      }
      needed.insertAll(logical::readByTop(*relation));
      lowest = relation;
    }
  }

  ExprBuilder builder{Dialect::kStandard, /*null_handling=*/false};
  logical::Query query;
  JoinBlock block;
  const Relation* lowest = nullptr;               // Just above the block.
  const logical::Aggregate* aggregate = nullptr;  // If that is one.
  VariableSet needed;

 private:
  // As a query in the view's own dialect would read it.
  logical::Query bind(const CatalogView& view, const Catalog& catalog) {
    const std::string text = "SELECT * FROM " + quoteIdentifier(view.name);
    const QueryOptions options{.dialect = Dialect::kMultiStage};
    builder.setDialect(options.dialect, /*null_handling=*/false);
    logical::Query bound = bindQuery(sql::parseStatement(text).query, options, catalog, builder);
    expandLogicalTables(bound, builder);
    return bound;
  }
};

VariableSet variablesIn(const logical::Scan& scan) {
  VariableSet variables;
  for (const logical::Scan::Column& column : scan.columns) variables.insert(column.variable);
  return variables;
}

void putExpr(const Expr& expr, ByteWriter& out) {
  out.put(expr.kind);
  out.putType(expr.type);
  out.put(expr.index);
  out.putText(expr.function != nullptr ? expr.function->name : "");
  out.put(static_cast<uint32_t>(expr.args.size()));
  for (const Expr& argument : expr.args) putExpr(argument, out);
}

uint64_t signatureOf(const ViewShape& shape, const Materialization& materialization) {
  ByteWriter out;
  const auto put_all = [&](const std::vector<Expr>& exprs) {
    out.put(static_cast<uint32_t>(exprs.size()));
    for (const Expr& expr : exprs) putExpr(expr, out);
  };
  out.put(kStoredRowsVersion);
  out.put(materialization.id);
  for (const ViewShape::Source& source : shape.sources) {
    out.putText(source.table->name);
    out.put(source.is_optional);
    put_all(source.on);
  }
  for (size_t i = 0; i < shape.columns.size(); ++i) {
    out.put(shape.columns[i].source);
    out.put(shape.columns[i].reads_nulls);
    out.put(shape.describe(i).id);
    out.putValue(shape.describe(i).default_value);
  }
  for (const Value& constant : shape.constants) out.putValue(constant);
  put_all(shape.conditions);
  put_all(shape.keys);
  for (const ViewShape::Call& each : shape.calls) {
    out.putText(each.state_key);
    put_all(each.call.arguments);
    put_all(each.call.filter ? std::vector{*each.call.filter} : std::vector<Expr>());
  }
  for (const auto& [name, type] : shape.stored) {
    out.putText(name);
    out.putType(type);
  }
  return checksumOf(out.bytes());
}

class Shaper {
 public:
  explicit Shaper(BoundView& view) : view_(view), conditions_(view.block.conditions) {}

  ViewShape shape(const std::string& fact_table) && {
    placeSources(fact_table);
    for (Expr& condition : conditions_) shape_.conditions.push_back(adopt(std::move(condition)));
    addKeys();
    if (view_.aggregate != nullptr) {
      addCall(logical::makeCall("count", {}));
      for (const logical::Aggregate::Call& each : view_.aggregate->calls) addCall(each.call);
    }
    if (shape_.stored.empty()) refuse("it reads no column");
    return std::move(shape_);
  }

 private:
  // Each after those that it is joined to.
  void placeSources(const std::string& fact_table) {
    std::vector<JoinBlock::Source> waiting = view_.block.sources;
    if (waiting.size() > ViewFacts::kSourcesMax)
      refuse("it joins more than {} tables", ViewFacts::kSourcesMax);
    auto next = std::ranges::find_if(waiting, [&](const JoinBlock::Source& source) {
      return !source.is_optional && source.scan->table->name == fact_table;
    });
    if (next == waiting.end())
      refuse("its fact table {} is not on the kept side of its joins", fact_table);
    while (next != waiting.end()) {
      place(*next);
      waiting.erase(next);
      next = std::ranges::find_if(waiting, [&](const auto& source) { return canPlace(source); });
    }
    if (!waiting.empty())
      refuse("{} is not joined to the others by =", waiting.front().scan->table->name);
  }

  // The source's side of the condition, if that is a key of its join which no padded row passes.
  const Expr* keyIn(const Expr& condition, const VariableSet& own) const {
    const std::optional<logical::Equality> equality = logical::asEquality(condition, placed_, own);
    const bool is_key =
        equality && !equality->matches_nulls && logical::isNullWhere(*equality->right, own);
    return is_key ? equality->right : nullptr;
  }

  bool canPlace(const JoinBlock::Source& source) const {
    const VariableSet own = variablesIn(*source.scan);
    const auto is_key = [&](const Expr& condition) { return keyIn(condition, own) != nullptr; };
    return std::ranges::any_of(source.is_optional ? source.on : conditions_, is_key) &&
           placed_.containsAll(logical::variablesOf(source.on).without(own));
  }

  void place(JoinBlock::Source& source) {
    const VariableSet own = variablesIn(*source.scan);
    const auto is_key = [&](const Expr& condition) { return keyIn(condition, own) != nullptr; };
    addColumns(*source.scan);
    if (source.is_optional) {
      const Expr& key = *keyIn(*std::ranges::find_if(source.on, is_key), own);
      presences_.emplace_back(shape_.sources.size(),
                              view_.builder.negation(view_.builder.make(
                                  ExprKind::kIsNull, TypeId::kBoolean, listOf(key))));
    } else {
      std::ranges::copy_if(conditions_, std::back_inserter(source.on), is_key);
      std::erase_if(conditions_, is_key);
    }
    ViewShape::Source& placed = shape_.sources.emplace_back(source.scan->table, source.is_optional);
    for (Expr& condition : source.on) {
      placed.on.push_back(adopt(std::move(condition)));
      if (!source.is_optional) noteEqual(placed.on.back().args[0], placed.on.back().args[1]);
    }
    placed_.insertAll(own);
  }

  void addColumns(const logical::Scan& scan) {
    const CatalogTable& table = *scan.table;
    if (table.rows) refuse("{} is a system table", table.name);
    for (const logical::Scan::Column& column : scan.columns) {
      if (column.position >= table.columns.size() || table.columns[column.position].is_hidden) {
        refuse("it reads a column whose name starts with $");
      }
      const auto number = static_cast<uint32_t>(shape_.columns.size());
      if (number == ViewFacts::kColumnsMax) refuse("it reads more than {} columns", number);
      columns_[column.variable.id] = {number, column.variable.type};
      shape_.columns.push_back({static_cast<uint32_t>(shape_.sources.size()), column.position,
                                column.reads_nulls, number});
    }
  }

  void noteEqual(const Expr& a, const Expr& b) {
    if (!logical::isVariable(a) || !logical::isVariable(b) || a.type != b.type) return;
    const uint32_t first =
        std::min(shape_.columns[a.index].first_equal, shape_.columns[b.index].first_equal);
    const uint32_t other =
        std::max(shape_.columns[a.index].first_equal, shape_.columns[b.index].first_equal);
    for (ViewShape::Column& column : shape_.columns) {
      if (column.first_equal == other) column.first_equal = first;
    }
  }

  void addKeys() {
    if (view_.aggregate != nullptr) {
      for (const logical::Definition& key : view_.aggregate->keys) {
        if (key.value.type.is_array)
          refuse("it groups by a multi-value column, and so counts a row several times");
        addKey(key.value, key.variable);
      }
    } else {
      const Relation& rows = view_.lowest != nullptr ? view_.lowest->inputs[0] : view_.query.root;
      for (const logical::Variable variable : logical::yieldedBy(rows)) {
        if (view_.needed.contains(variable)) addKey(variable.read(), variable);
      }
    }
    for (auto& [source, is_present] : presences_) {
      shape_.sources[source].presence_key = static_cast<uint32_t>(shape_.keys.size());
      shape_.stored.push_back({fmt::format("__joined{}", source), TypeId::kBoolean});
      shape_.keys.push_back(adopt(std::move(is_present)));
    }
  }

  // Under the view's name for it, so that settings can ask for its indexes.
  void addKey(const Expr& value, logical::Variable variable) {
    Expr key = adopt(view_.block.writtenOut(value));
    if (ExprBuilder::isConstant(key) && view_.aggregate == nullptr) return;
    const logical::Query& query = view_.query;
    const auto output = std::ranges::find(query.outputs, variable);
    std::string name =
        output != query.outputs.end() ? query.names[output - query.outputs.begin()] : "";
    if (name.empty() ||
        !std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; })) {
      name = fmt::format("__key{}", shape_.keys.size());
    }
    shape_.stored.push_back({std::move(name), key.type});
    shape_.keys.push_back(std::move(key));
  }

  void addCall(AggregateCall call) {
    for (Expr& argument : call.arguments)
      argument = adopt(view_.block.writtenOut(std::move(argument)));
    if (call.filter) call.filter = adopt(view_.block.writtenOut(*std::move(call.filter)));
    std::string state_key = stateKeyOf(call);
    const auto shares_state = [&](const ViewShape::Call& other) {
      return other.state_key == state_key && other.call.arguments == call.arguments &&
             other.call.filter == call.filter;
    };
    if (std::ranges::any_of(shape_.calls, shares_state)) return;
    const std::vector<Type> states = resolveAggregate(call).state_types;
    const auto first = static_cast<uint32_t>(shape_.stored.size());
    for (const Type type : states) {
      shape_.stored.push_back(
          {fmt::format("__{}{}", call.function->name, shape_.stored.size()), type});
    }
    shape_.calls.push_back(
        {std::move(call), std::move(state_key), first, static_cast<uint32_t>(states.size())});
  }

  // Equal constants get one number, so that equal expressions compare equal.
  Expr adopt(Expr expr) {
    logical::rename(expr, columns_);
    adoptConstants(expr);
    return expr;
  }
  void adoptConstants(Expr& expr) {
    for (Expr& argument : expr.args) adoptConstants(argument);
    if (!ExprBuilder::isConstant(expr)) return;
    const Value& value = view_.builder.valueOf(expr);
    ByteWriter bytes;
    bytes.putValue(value);
    const auto [entry, is_new] = constants_.try_emplace(bytes.take(), shape_.constants.size());
    if (is_new) shape_.constants.push_back(value);
    expr.index = entry->second;
  }

  BoundView& view_;
  std::vector<Expr> conditions_;  // Those that no join has taken.
  VariableSet placed_;
  logical::Renaming columns_;
  std::map<std::string, uint32_t> constants_;
  std::vector<std::pair<size_t, Expr>> presences_;  // By source.
  ViewShape shape_;
};

}  // namespace

std::string ViewShape::describeFact(size_t fact) const {
  if (fact >= ViewFacts::hasNoNulls(0)) {
    return describe(fact - ViewFacts::hasNoNulls(0)).name + " has no nulls";
  }
  const bool is_at_most = fact == ViewFacts::matchesAtMostOnce(fact / 2);
  return fmt::format("{} matches each row at {} once", sources[fact / 2].table->name,
                     is_at_most ? "most" : "least");
}

std::string stateKeyOf(const AggregateCall& call) {
  std::string key = resolveAggregate(call).state_key;
  if (!key.empty()) return key;
  ByteWriter out;
  out.putText(call.function->name);
  out.put(call.distinct);
  for (const AggregateSetting& setting : call.settings) {
    const auto* one = std::get_if<Value>(&setting);
    const std::span values = one != nullptr ? std::span(one, 1) : std::span(std::get<1>(setting));
    out.put(static_cast<uint32_t>(values.size()));
    for (const Value& value : values) out.putValue(value);
  }
  return out.take();
}

std::string chooseFactTable(const CatalogView& view, const Catalog& catalog,
                            const std::function<uint64_t(const CatalogTable&)>& weight_of) {
  const BoundView bound(view, catalog);
  const auto weight = [&](const JoinBlock::Source& source) {
    const uint64_t rows = weight_of(*source.scan->table);
    const bool is_yet_to_load = rows == 0 && &source == bound.block.sources.data();
    return std::pair(!source.is_optional, is_yet_to_load ? UINT64_MAX - 1 : rows);
  };
  return std::ranges::max_element(bound.block.sources, {}, weight)->scan->table->name;
}

ViewShape shapeOf(const CatalogView& view, const Catalog& catalog) {
  BoundView bound(view, catalog);
  const Materialization& materialization = view.materialization.value();
  ViewShape shape = Shaper(bound).shape(materialization.fact_table);
  shape.signature = signatureOf(shape, materialization);
  return shape;
}

}  // namespace gamay

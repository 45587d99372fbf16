#include "advisor/usage.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "advisor/sql_text.h"
#include "cluster/rpc.h"
#include "common/database_name.h"
#include "expr/aggregate.h"
#include "expr/scalar_function.h"
#include "planner/binder/binder.h"
#include "planner/binder/dialect_choice.h"
#include "planner/cost/estimator.h"
#include "planner/logical/conditions.h"
#include "planner/optimizer.h"
#include "planner/option_resolver.h"
#include "planner/views/view_match.h"
#include "planner/virtual_columns.h"
#include "query/table_ddl.h"
#include "sql/parser.h"

namespace gamay {
namespace {

using logical::BlockDemand;
using logical::JoinBlock;
using logical::Variable;
using logical::VariableSet;
using TestKind = Usage::TestKind;

constexpr std::string_view kFactAlias = "f";
// Counts of distinct values are estimates.
constexpr double kUniqueShareMin = 0.9;

struct BoundQuery {
  BoundQuery(const ListedQuery& listed, const Catalog& catalog)
      : statement(sql::parseStatement(listed.sql)),
        options(optionsOf(listed, catalog)),
        builder(options.dialect, options.null_handling),
        query(bindQuery(statement.query, options, catalog, builder)) {
    normalize(query, builder);
  }

  QueryOptions optionsOf(const ListedQuery& listed, const Catalog& catalog) const {
    QueryOptions resolved = resolveOptions(statement, listed.options, Dialect::kSingleStage);
    resolved.dialect = dialectFor(statement.query, resolved.dialect, catalog, resolved.database);
    return resolved;
  }

  void forEachDemand(const std::function<void(const BlockDemand&)>& visit) {
    logical::forEachDemand(query, builder,
                           [&](logical::Relation& /*relation*/, const BlockDemand& demand,
                               const std::vector<Variable>& /*yielded*/) { visit(demand); });
  }

  const sql::Statement statement;
  const QueryOptions options;
  ExprBuilder builder;
  logical::Query query;
};

TestKind kindOf(const Expr& condition) {
  if (condition.kind == ExprKind::kAnyElement) return kindOf(condition.args[1]);
  if (condition.kind != ExprKind::kCall || condition.args.empty() ||
      !logical::isVariable(condition.args[0]))
    return TestKind::kOther;
  const std::string_view name = condition.function->name;
  if (name == "equals" || name == "in") return TestKind::kEquality;
  if (name == "between" || name.starts_with("lessthan") || name.starts_with("greaterthan"))
    return TestKind::kRange;
  if (name == "textmatch") return TestKind::kText;
  return name == "jsonmatch" ? TestKind::kJson : TestKind::kOther;
}

double averageBytesOf(const Vector* sample) {
  if (sample == nullptr || sample->type().physical() != Physical::kText || sample->size() == 0)
    return sizeof(int64_t);
  double bytes = 0;
  for (size_t i = 0; i < sample->size(); ++i)
    bytes += static_cast<double>(sample->at<std::string_view>(i).size());
  return bytes / static_cast<double>(sample->size());
}

class BlockReader {
 public:
  BlockReader(const BlockDemand& demand, BoundQuery& bound, Estimator& estimator,
              std::map<std::string, std::string>& aliases)
      : demand_(demand),
        conditions_(demand.block.conditions),
        estimator_(estimator),
        aliases_(aliases),
        text_{bound.builder} {
    usage_.dialect = bound.options.dialect;
    for (const JoinBlock::Source& source : demand.block.sources) {
      sources_.push_back({&source, estimator.estimate({.operation = *source.scan})});
      for (const logical::Scan::Column& column : source.scan->columns)
        sources_.back().variables.insert(column.variable);
    }
  }

  // Nothing unless the tables are joined by equal columns.
  std::optional<Usage> read() && {
    Source& fact = *std::ranges::max_element(sources_, {}, [](const Source& source) {
      return std::pair(!source.source->is_optional, source.estimate.rows);
    });
    usage_.table = fact.source->scan->table->name;
    usage_.rows = fact.estimate.rows;
    place(fact, "");
    fact_variables_ = placed_;
    for (size_t left = sources_.size() - 1; left > 0; --left) {
      if (!std::ranges::any_of(sources_,
                               [&](Source& source) { return !source.is_placed && join(source); }))
        return std::nullopt;
    }
    for (const Expr& condition : conditions_) addTest(condition);
    if (demand_.is_aggregated) addRollUp();
    return std::move(usage_);
  }

 private:
  struct Source {
    const JoinBlock::Source* source = nullptr;
    Estimate estimate;
    VariableSet variables;
    std::string alias;
    bool is_placed = false;
  };

  void place(Source& source, const std::string& alias) {
    const logical::Scan& scan = *source.source->scan;
    for (const logical::Scan::Column& column : scan.columns) {
      const std::string& name = names_[column.variable.id] =
          columnAt(*scan.table, column.position).name;
      text_.variables[column.variable.id] =
          fmt::format("{}.{}", alias.empty() ? kFactAlias : alias, nameAsSql(name));
    }
    source.alias = alias;
    source.is_placed = true;
    placed_.insertAll(source.variables);
  }

  bool join(Source& source) {
    const auto as_key = [&](const Expr& condition) {
      const auto equality = logical::asEquality(condition, placed_, source.variables);
      const bool is_key = equality && !equality->matches_nulls &&
                          logical::isVariable(*equality->left) &&
                          logical::isVariable(*equality->right);
      return is_key ? equality : std::nullopt;
    };
    const logical::Scan& scan = *source.source->scan;
    Usage::Join join{.table = scan.table->name};
    std::map<std::string, std::string>
        equal;  // By the dimension's column, the SQL of the other side.
    std::vector<Expr> own_keys;
    bool is_direct = true;
    for (const Expr& condition : source.source->is_optional ? source.source->on : conditions_) {
      const std::optional<logical::Equality> key = as_key(condition);
      if (!key) continue;
      const auto read = std::ranges::find(scan.columns, logical::variableOf(*key->right),
                                          &logical::Scan::Column::variable);
      const std::string& name = columnAt(*scan.table, read->position).name;
      equal[name] = text_.variables.at(key->left->index);
      join.keys[names_.at(key->left->index)] = name;
      own_keys.push_back(*key->right);
      is_direct &= fact_variables_.covers(*key->left);
    }
    if (equal.empty()) return false;
    if (!source.source->is_optional)
      std::erase_if(conditions_,
                    [&](const Expr& condition) { return as_key(condition).has_value(); });
    if (!is_direct) join.keys.clear();
    join.alias = aliasFor(join.table, absl::StrJoin(equal, ",", absl::PairFormatter("=")));
    join.on = absl::StrJoin(equal, " AND ", [&](std::string* out, const auto& pair) {
      *out += fmt::format("{} = {}.{}", pair.second, join.alias, nameAsSql(pair.first));
    });
    join.seems_unique = estimator_.distinctCount(source.estimate, own_keys) >=
                        kUniqueShareMin * source.estimate.rows;
    place(source, join.alias);
    usage_.joins.push_back(std::move(join));
    return true;
  }

  std::string aliasFor(const std::string& table, const std::string& condition) {
    return aliases_
        .try_emplace(fmt::format("{} {}", table, condition),
                     fmt::format("d{}", aliases_.size() + 1))
        .first->second;
  }

  void addTest(const Expr& condition) {
    const VariableSet read = logical::variablesOf(condition);
    if (read.size() != 1) return;
    const Source& source = *std::ranges::find_if(
        sources_, [&](const Source& each) { return each.variables.containsAll(read); });
    const uint32_t variable = read.begin()->id;
    const ValueEstimate* values = source.estimate.find(variable);
    Usage::Test test{kindOf(condition), source.alias, names_.at(variable),
                     estimator_.selectivity(source.estimate, {&condition, 1}),
                     averageBytesOf(values != nullptr ? values->sample : nullptr)};
    // The two ends of a range.
    const auto other = std::ranges::find_if(usage_.tests, [&](const Usage::Test& each) {
      return each.kind == TestKind::kRange && std::tie(each.kind, each.alias, each.column) ==
                                                  std::tie(test.kind, test.alias, test.column);
    });
    if (other == usage_.tests.end()) return usage_.tests.push_back(std::move(test));
    other->share = std::max(other->share + test.share - 1, 1 / source.estimate.rows);
  }

  void addRollUp() {
    Estimate joined{.rows = usage_.rows};
    for (const Source& source : sources_)
      std::ranges::copy(source.estimate.variables, std::back_inserter(joined.variables));
    std::vector<Expr> keys = demand_.keys;
    for (const Variable variable : logical::variablesOf(conditions_))
      keys.push_back(variable.read());
    std::vector<Expr> different;
    for (const Expr& key : keys) {
      const std::optional<std::string> sql = text_.of(key);
      if (!sql || key.type.is_array) return;
      if (usage_.keys
              .try_emplace(*sql, ownColumnIn(key), estimator_.distinctCount(joined, {&key, 1}))
              .second)
        different.push_back(key);
    }
    for (const AggregateCall& call : demand_.calls) {
      const std::optional<std::string> sql = text_.of(call);
      if (!sql || growsWithRows(call)) return;
      usage_.measures[*sql] = pairOf(call);
    }
    usage_.groups = estimator_.distinctCount(joined, different);
    // Segments know their own totals.
    const auto is_computed = [](const auto& measure) { return measure.second.empty(); };
    usage_.rolls_up =
        !keys.empty() || !usage_.joins.empty() || std::ranges::any_of(usage_.measures, is_computed);
  }

  // A roll-up would then be about as large as the table.
  static bool growsWithRows(const AggregateCall& call) {
    constexpr auto kSmall = std::to_array<std::string_view>(
        {"count", "sum", "min", "max", "avg", "minmaxrange", "distinctcounthll",
         "distinctcounthllplus", "percentiletdigest"});
    return call.distinct || std::ranges::count(kSmall, call.function->name) == 0;
  }

  std::string ownColumnIn(const Expr& expr) const {
    return logical::isVariable(expr) && fact_variables_.covers(expr) ? names_.at(expr.index) : "";
  }

  std::string pairOf(const AggregateCall& call) const {
    if (call.arguments.empty()) return "COUNT__*";
    const Expr& argument = call.arguments[0];
    const bool is_widened = argument.kind == ExprKind::kCast && argument.type == TypeId::kDouble;
    const std::string column = ownColumnIn(is_widened ? argument.args[0] : argument);
    return column.empty() || !call.settings.empty()
               ? ""
               : fmt::format("{}__{}", absl::AsciiStrToUpper(call.function->name), column);
  }

  const BlockDemand& demand_;
  std::vector<Expr> conditions_;  // Those that no join has taken.
  Estimator& estimator_;
  std::map<std::string, std::string>& aliases_;
  std::vector<Source> sources_;
  VariableSet placed_;
  VariableSet fact_variables_;
  std::map<uint32_t, std::string> names_;
  SqlText text_;
  Usage usage_;
};

}  // namespace

std::string Usage::shape() const {
  std::string text = fmt::format("{} {} {}", table, static_cast<int>(dialect), rolls_up);
  for (const Test& test : tests)
    text += fmt::format("|{} {}.{}", static_cast<int>(test.kind), test.alias, test.column);
  for (const Join& join : joins) text += "|" + join.alias;
  for (const auto& [sql, key] : keys) text += "|" + sql;
  for (const auto& [sql, pair] : measures) text += "|" + sql;
  return text;
}

std::vector<Usage> UsageReader::read(const ListedQuery& query) {
  BoundQuery bound(query, catalog_);
  std::vector<Usage> usages;
  if (bound.statement.explain != sql::ExplainMode::kNone || !bound.options.accelerate)
    return usages;
  Estimator estimator(bound.query, bound.builder, catalog_);
  bound.forEachDemand([&](const BlockDemand& demand) {
    if (auto usage = BlockReader(demand, bound, estimator, aliases_).read())
      usages.push_back(*std::move(usage));
  });
  return usages;
}

bool UsageReader::isServedBy(const ListedQuery& query, const ViewShape& view) const {
  BoundQuery bound(query, catalog_);
  bool is_served = false;
  bound.forEachDemand([&](const BlockDemand& demand) {
    for (size_t fact = 0; fact < demand.block.sources.size(); ++fact) {
      const JoinBlock::Source& source = demand.block.sources[fact];
      is_served |= !source.is_optional && source.scan->table->name == view.sources[0].table->name &&
                   matchView(view, demand, fact, bound.builder, nullptr).has_value();
    }
  });
  return is_served;
}

}  // namespace gamay

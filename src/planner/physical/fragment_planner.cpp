// Works down the tree with the variables that are needed, and back up with a Stream. Rows stay
// where they are until an operation needs some of them together.
#include "planner/physical/fragment_planner.h"

#include <algorithm>

#include "expr/aggregate.h"
#include "planner/logical/conditions.h"
#include "planner/logical/walk.h"
#include "planner/physical/join_planner.h"
#include "planner/physical/scan_planner.h"
#include "planner/rules/shared_relations.h"

namespace gamay::physical {
namespace {

using logical::Relation;

// One node merges so many groups sooner than a shuffle would start.
constexpr double kFewGroups = 4096;

void append(std::vector<Variable>& list, std::span<const Variable> more) {
  list.insert(list.end(), more.begin(), more.end());
}

class FragmentPlanner {
 public:
  FragmentPlanner(logical::Query& query, const Catalog& catalog, const QueryOptions& options,
                  PlanDraft& draft)
      : query_(query),
        options_(options),
        draft_(draft),
        scans_(query, catalog, draft),
        shared_(query.shared.size()) {
    if (scans_.placement() == Placement::kFirstWorker) meeting_place_ = Placement::kFirstWorker;
  }

  Stream planResult() {
    Stream result = plan(query_.root, VariableSet(query_.outputs));
    if (result.placement == Placement::kTableServers) meet(result, VariableSet(query_.outputs));
    result.select(query_.outputs);
    if (result.placement != Placement::kCoordinator) draft_.gather(result, Placement::kCoordinator);
    return result;
  }

 private:
  // The stream has all of `needed` that the relation yields, and may have more.
  Stream plan(Relation& relation, const VariableSet& needed) {
    const auto plan_top = [&](auto& operation) { return plan(operation, relation, needed); };
    Stream stream = isFilteredScan(relation) ? scans_.plan(relation, needed, is_local_)
                                             : std::visit(plan_top, relation.operation);
    stream.node.estimated_rows = relation.estimated_rows;
    // Each worker yields all the rows of a local part, so a count of them would say nothing.
    stream.node.observation_key = is_local_ ? 0 : relation.observation_key;
    return stream;
  }

  // For an operation that passes its input's variables on.
  Stream planInput(Relation& relation, const VariableSet& needed) {
    VariableSet wanted = logical::readByTop(relation);
    wanted.insertAll(needed);
    return plan(relation.inputs[0], wanted);
  }

  // For a part whose rows go on to workers, and so must not pass through the coordinator.
  Stream planBranch(Relation& relation, const VariableSet& needed) {
    const Placement outer = meeting_place_;
    if (scans_.placement() != Placement::kCoordinator) meeting_place_ = Placement::kFirstWorker;
    Stream stream = plan(relation, needed);
    meeting_place_ = outer;
    return stream;
  }

  // Brings all the rows to one node.
  void meet(Stream& stream, const VariableSet& needed) {
    if (!stream.isSpread()) return;
    stream.narrowTo(needed);
    draft_.gather(stream, meeting_place_);
  }

  // Brings the rows that agree on `keys` to one node.
  void meetBy(Stream& stream, const std::vector<Variable>& keys) {
    if (!stream.isSpread()) return;
    if (stream.division.keepsTogether(VariableSet(keys))) {
      draft_.relyOn(stream.division);
    } else if (keys.empty() || stream.placement != Placement::kWorkers) {
      draft_.gather(stream, meeting_place_);
    } else {
      draft_.shuffle(stream, keys);
    }
  }

  Stream plan(logical::Scan& /*scan*/, Relation& relation, const VariableSet& needed) {
    return scans_.plan(relation, needed, is_local_);
  }

  Stream plan(logical::SingleRow& /*row*/, Relation& /*relation*/, const VariableSet& /*needed*/) {
    return {.node = {.operation = SingleRowNode()}, .placement = meeting_place_};
  }

  Stream plan(logical::SharedRows& rows, Relation& /*relation*/, const VariableSet& /*needed*/) {
    std::optional<Stream>& kept = shared_[rows.index];
    if (!kept) {
      const VariableSet sources = logical::sourcesOfShared(query_, rows.index);
      kept = planBranch(query_.shared[rows.index], sources);
      kept->narrowTo(sources);
      draft_.keep(*kept);
    }
    Stream stream = *kept;
    ProjectNode project;
    std::vector<Variable> variables;
    for (VariableSet& equals : stream.division.keys) equals = readersOf(equals, rows);
    for (const logical::SharedRows::Column& column : rows.columns) {
      project.columns.push_back(stream.columnAt(stream.positionOf(column.source)));
      variables.push_back(column.variable);
    }
    stream.stack(std::move(project), std::move(variables));
    return stream;
  }

  static VariableSet readersOf(const VariableSet& sources, const logical::SharedRows& rows) {
    VariableSet readers;
    for (const logical::SharedRows::Column& column : rows.columns) {
      if (sources.contains(column.source)) readers.insert(column.variable);
    }
    return readers;
  }

  Stream plan(logical::Filter& filter, Relation& relation, const VariableSet& needed) {
    Stream stream = planInput(relation, needed);
    Expr condition = logical::allOf(draft_.builder(), std::move(filter.conditions));
    stream.stack(FilterNode{draft_.lower(std::move(condition), stream.columns)});
    return stream;
  }

  Stream plan(logical::Compute& compute, Relation& relation, const VariableSet& needed) {
    Stream stream = planInput(relation, needed);
    std::vector<Variable> variables = stream.columnsAmong(needed);
    std::vector<Expr> values = readsOf(variables);
    for (logical::Definition& definition : compute.definitions) {
      variables.push_back(definition.variable);
      values.push_back(std::move(definition.value));
    }
    stream.stack(ProjectNode{draft_.lower(std::move(values), stream.columns)},
                 std::move(variables));
    return stream;
  }

  static std::vector<Expr> readsOf(std::span<const Variable> variables) {
    std::vector<Expr> reads(variables.size());
    std::ranges::transform(variables, reads.begin(), &Variable::read);
    return reads;
  }

  Stream plan(logical::Expand& expand, Relation& relation, const VariableSet& needed) {
    Stream stream = planInput(relation, needed);
    std::vector<Variable> variables = stream.columnsAmong(needed);
    ExpandNode node;
    for (std::vector<Expr>& list : expand.lists) {
      std::vector<Expr> values = readsOf(variables);
      std::ranges::move(list, std::back_inserter(values));
      node.lists.push_back(draft_.lower(std::move(values), stream.columns));
    }
    append(variables, expand.variables);
    stream.stack(std::move(node), std::move(variables));
    return stream;
  }

  Stream plan(logical::Unnest& unnest, Relation& relation, const VariableSet& needed) {
    Stream stream = planInput(relation, needed);
    addUnnest(stream, std::move(unnest.arrays), unnest.variables, unnest.rules);
    return stream;
  }

  void addUnnest(Stream& stream, std::vector<Expr> arrays, std::span<const Variable> added,
                 UnnestRules rules) {
    std::vector<Variable> variables = stream.columns;
    append(variables, added);
    stream.stack(UnnestNode{draft_.lower(std::move(arrays), stream.columns), rules},
                 std::move(variables));
  }

  Stream plan(logical::Aggregate& aggregate, Relation& relation, const VariableSet& /*needed*/) {
    Stream stream = planInput(relation, {});
    AggregateNode node;
    std::vector<Variable> keys;
    for (logical::Definition& key : aggregate.keys) {
      keys.push_back(key.variable);
      if (!key.value.type.is_array) continue;
      const Variable element = draft_.newVariable(key.value.type.element());
      addUnnest(stream, listOf(std::exchange(key.value, element.read())), std::span(&element, 1),
                {.keeps_null = true});
    }
    carryThroughKeys(stream, aggregate.keys);
    for (logical::Definition& key : aggregate.keys) {
      node.keys.push_back(draft_.lower(std::move(key.value), stream.columns));
    }
    std::vector<Variable> states = keys;
    std::vector<Variable> results = keys;
    for (logical::Aggregate::Call& call : aggregate.calls) {
      node.calls.push_back(draft_.lower(std::move(call.call), stream.columns));
      for (const Type type : resolveAggregate(node.calls.back()).state_types) {
        states.push_back(draft_.newVariable(type));
      }
      results.push_back(call.variable);
    }
    stream.stack(node, std::move(states));
    stream.node.estimated_rows = relation.estimated_rows;
    addFinalStep(stream, std::move(node), keys, std::move(results), relation);
    return stream;
  }

  // `stream` has the keys and then the states.
  void addFinalStep(Stream& stream, AggregateNode node, const std::vector<Variable>& keys,
                    std::vector<Variable> results, const Relation& relation) {
    const bool are_few =
        relation.estimated_rows <= kFewGroups && !stream.division.keepsTogether(VariableSet(keys));
    meetBy(stream, are_few ? std::vector<Variable>() : keys);
    node.step = AggregateStep::kFinal;
    node.keys.resize(keys.size());
    for (size_t key = 0; key < keys.size(); ++key) node.keys[key] = stream.columnAt(key);
    stream.stack(std::move(node), std::move(results));
  }

  Stream plan(logical::AggregateHalf& half, Relation& relation, const VariableSet& /*needed*/) {
    Stream stream = planInput(relation, {});
    std::vector<Variable> states;
    for (const logical::AggregateHalf::Call& call : half.calls) append(states, call.states);
    std::vector<Variable> others;
    if (half.is_final) {
      for (const logical::Definition& key : half.keys)
        others.push_back(logical::variableOf(key.value));
    } else {
      others = stream.columnsAmong(logical::readByTop(relation).without(VariableSet(states)));
    }
    if (half.is_final || !states.empty()) {
      std::vector<Variable> columns = others;
      append(columns, states);
      stream.select(columns);
    }
    carryThroughKeys(stream, half.keys);

    AggregateNode node;
    for (logical::AggregateHalf::Call& each : half.calls) {
      AggregateCall& call = node.calls.emplace_back(std::move(each.call));
      if (each.states.empty())
        call.arguments = draft_.lower(std::move(call.arguments), stream.columns);
      if (call.filter) call.filter = draft_.lower(*std::move(call.filter), stream.columns);
      node.merging_call_count += !half.is_final && !each.states.empty() ? 1 : 0;
    }
    if (half.is_final) {
      addFinalStep(stream, std::move(node), others, logical::yieldedBy(relation), relation);
      return stream;
    }
    for (logical::Definition& key : half.keys) {
      node.keys.push_back(draft_.lower(std::move(key.value), stream.columns));
    }
    stream.stack(std::move(node), logical::yieldedBy(relation));
    return stream;
  }

  // What is known of a variable holds for the group key that repeats it, and for nothing else.
  static void carryThroughKeys(Stream& stream, std::span<const logical::Definition> keys) {
    const auto origins = std::exchange(stream.origins, {});
    for (const logical::Definition& key : keys) {
      if (!logical::isVariable(key.value)) continue;
      if (const auto found = origins.find(key.value.index); found != origins.end()) {
        stream.origins.emplace(key.variable.id, found->second);
      }
      for (VariableSet& equals : stream.division.keys) {
        if (equals.contains(key.value.index)) equals.insert(key.variable);
      }
    }
  }

  Stream plan(logical::Join& /*join*/, Relation& relation, const VariableSet& needed) {
    JoinPlanner join(relation, draft_, scans_.workerCount());
    VariableSet wanted = join.reads();
    wanted.insertAll(needed);
    Stream left = planBranch(relation.inputs[0], wanted);
    left.narrowTo(wanted);

    const bool is_right_local =
        join.wantsWholeRight(left) && isAlikeOnEveryWorker(relation.inputs[1]);
    const bool was_local = std::exchange(is_local_, is_local_ || is_right_local);
    Stream right = planBranch(relation.inputs[1], wanted);
    is_local_ = was_local;
    right.narrowTo(wanted);
    return join.plan(std::move(left), std::move(right), is_right_local, needed,
                     options_.accelerate);
  }

  // Whether each worker can compute the relation alone, and all would get the same rows.
  bool isAlikeOnEveryWorker(const Relation& relation) const {
    if (const auto* scan = relation.as<logical::Scan>()) return scans_.isOnEveryWorker(*scan);
    const auto* join = relation.as<logical::Join>();
    bool is_alike = relation.as<logical::Filter>() != nullptr ||
                    relation.as<logical::Compute>() != nullptr || (join != nullptr && !join->asof);
    logical::forEachExpr(relation,
                         [&](const Expr& expr) { is_alike &= !logical::isVolatile(expr); });
    return is_alike && std::ranges::all_of(relation.inputs, [&](const Relation& input) {
             return isAlikeOnEveryWorker(input);
           });
  }

  Stream plan(logical::Union& all, Relation& relation, const VariableSet& /*needed*/) {
    std::vector<Stream> inputs;
    for (size_t i = 0; i < relation.inputs.size(); ++i) {
      inputs.push_back(planBranch(relation.inputs[i], VariableSet(all.sources[i])));
      inputs.back().select(all.sources[i]);
    }
    bringToOnePlacement(inputs);
    Stream stream{.node = {.operation = UnionNode(), .output_types = typesOf(all.variables)},
                  .columns = all.variables,
                  .placement = inputs.front().placement};
    for (Stream& input : inputs) {
      for (size_t i = 0; i < all.variables.size(); ++i) {
        std::ranges::copy(input.origins[input.columns[i].id],
                          std::back_inserter(stream.origins[all.variables[i].id]));
      }
      stream.node.inputs.push_back(std::move(input.node));
    }
    return stream;
  }

  // The inputs that are on one node join the others, if they have a column to be divided by.
  void bringToOnePlacement(std::vector<Stream>& inputs) {
    if (std::ranges::none_of(inputs, &Stream::isSpread) ||
        std::ranges::all_of(inputs, &Stream::isSpread)) {
      return;
    }
    for (Stream& input : inputs) {
      const auto key = std::ranges::find_if(input.columns,
                                            [](Variable column) { return !column.type.is_array; });
      if (key == input.columns.end()) {
        if (input.isSpread()) draft_.gather(input, Placement::kFirstWorker);
      } else if (!input.isSpread()) {
        draft_.shuffle(input, {*key});
      }
    }
  }

  Stream plan(logical::Window& window, Relation& relation, const VariableSet& needed) {
    VariableSet wanted = logical::readByTop(relation);
    wanted.insertAll(needed);
    Stream stream = planBranch(relation.inputs[0], wanted);
    stream.narrowTo(wanted);
    if (window.partition.empty() && stream.isSpread())
      draft_.gather(stream, Placement::kFirstWorker);
    meetBy(stream, window.partition);

    WindowNode node{stream.positionsOf(window.partition), stream.sortKeysOf(window.order), {}};
    std::vector<Variable> variables = stream.columns;
    for (auto& [variable, call] : window.calls) {
      call.arguments = draft_.lower(std::move(call.arguments), stream.columns);
      if (call.aggregate) call.aggregate = draft_.lower(*std::move(call.aggregate), stream.columns);
      node.calls.push_back(std::move(call));
      variables.push_back(variable);
    }
    stream.stack(std::move(node), std::move(variables));
    // Only whole partitions may be dropped beforehand.
    const VariableSet partition(window.partition);
    std::erase_if(stream.origins,
                  [&](const auto& entry) { return !partition.contains(entry.first); });
    return stream;
  }

  Stream plan(logical::Sort& sort, Relation& relation, const VariableSet& needed) {
    VariableSet wanted = logical::readByTop(relation);
    wanted.insertAll(needed);
    Stream stream = plan(relation.inputs[0], wanted);
    stream.narrowTo(wanted);
    const SortNode node{stream.sortKeysOf(sort.keys), sort.limit};
    if (sort.limit) stream.origins.clear();
    if (stream.placement == Placement::kWorkers && !sort.limit) {
      stream.stack(node);
      draft_.gather(stream, meeting_place_, node.keys);
      return stream;
    }
    if (stream.isSpread() && sort.limit) {
      stream.stack(node);
      stream.node.estimated_rows = relation.estimated_rows;
    }
    meet(stream, wanted);
    stream.stack(node);
    return stream;
  }

  Stream plan(logical::Limit& limit, Relation& relation, const VariableSet& needed) {
    Stream stream = planInput(relation, needed);
    stream.origins.clear();
    if (stream.isSpread() && limit.count) {
      stream.narrowTo(needed);
      stream.stack(LimitNode{.count = limit.offset + *limit.count});
      stream.node.estimated_rows = relation.estimated_rows;
    }
    meet(stream, needed);
    stream.stack(LimitNode{limit.offset, limit.count});
    return stream;
  }

  Stream plan(logical::Gapfill& gapfill, Relation& relation, const VariableSet& /*needed*/) {
    Stream stream = planInput(relation, {});
    stream.origins.clear();
    meet(stream, VariableSet(gapfill.columns));
    stream.select(gapfill.columns);
    stream.stack(std::move(gapfill.fill), gapfill.variables);
    return stream;
  }

  logical::Query& query_;
  const QueryOptions& options_;
  PlanDraft& draft_;
  ScanPlanner scans_;
  std::vector<std::optional<Stream>> shared_;  // Each reads the kept rows, once they are planned.
  Placement meeting_place_ = Placement::kCoordinator;
  bool is_local_ = false;  // Within a part that each worker computes whole, for itself.
};

}  // namespace
}  // namespace gamay::physical

namespace gamay {

Plan planFragments(logical::Query query, ExprBuilder& builder, const Catalog& catalog,
                   const QueryOptions& options, std::vector<Value>& parameters) {
  physical::PlanDraft draft(builder, parameters);
  physical::Stream result = physical::FragmentPlanner(query, catalog, options, draft).planResult();
  return std::move(draft).finish(std::move(result), std::move(query.names));
}

}  // namespace gamay

#include "planner/views/view_rewrite.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "expr/aggregate.h"
#include "expr/expr_columns.h"
#include "planner/logical/conditions.h"
#include "planner/views/table_views.h"
#include "planner/views/view_cost.h"
#include "planner/views/view_match.h"
#include "planner/views/view_reading.h"
#include "planner/virtual_columns.h"

namespace gamay::logical {
namespace {

ColumnMask maskOfAll(const Scan& scan) {
  ColumnMask mask = 0;
  for (const Scan::Column& read : scan.columns)
    mask |= maskOf(columnAt(*scan.table, read.position).id);
  return mask;
}

ColumnMask maskReadBy(std::span<const Expr> exprs, const Scan& scan) {
  ColumnMask mask = 0;
  for (const Expr& expr : exprs) {
    forEachColumn(expr, [&](const Expr& column) {
      const auto found =
          std::ranges::find(scan.columns, variableOf(column), &Scan::Column::variable);
      if (found != scan.columns.end()) mask |= maskOf(columnAt(*scan.table, found->position).id);
    });
  }
  return mask;
}

bool isWithin(ColumnMask some, ColumnMask all) { return (some & ~all) == 0; }

// Rules out the views that lack a column of the scan, or one of the calls. The calls' states are
// looked up only once some view has the columns.
class Sieve {
 public:
  explicit Sieve(const Scan& scan) : scan_(scan), read_(maskOfAll(scan)) {}

  void addCall(const AggregateCall& call) { calls_.push_back(&call); }

  bool passes(const TableViews::View& view) {
    if (!isWithin(read_, view.read_columns)) return false;
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (i == states_.size())
        states_.emplace_back(*calls_[i], maskReadBy(calls_[i]->arguments, scan_));
      if (!view.mayCompute(states_[i])) return false;
    }
    return true;
  }

 private:
  const Scan& scan_;
  const ColumnMask read_;
  absl::InlinedVector<const AggregateCall*, 8> calls_;
  absl::InlinedVector<TableViews::Aggregated, 8> states_;
};

class Rewriter {
 public:
  Rewriter(ExprBuilder& builder, bool explains, Shortcuts& shortcuts)
      : builder_(builder), explains_(explains), shortcuts_(shortcuts) {}

  // Most queries get no further than this.
  bool hasCandidates(const Relation& relation, const Aggregate* nearest = nullptr) {
    if (const auto* aggregate = relation.as<Aggregate>()) nearest = aggregate;
    bool has_any = false;
    for (const Relation& input : relation.inputs) has_any |= hasCandidates(input, nearest);
    const auto* scan = relation.as<Scan>();
    if (scan == nullptr || !scan->table->views) return has_any;
    Sieve sieve(*scan);
    for (size_t i = 0; nearest != nullptr && i < nearest->calls.size(); ++i)
      sieve.addCall(nearest->calls[i].call);
    for (const TableViews::View& view : scan->table->views->views) {
      if (explains_) {
        noteFor(view).remark =
            "the query has a join, a subquery or a function that no view can stand for";
      } else if (sieve.passes(view)) {
        return true;
      }
    }
    return has_any || explains_;
  }

  void useBestView(Relation& relation, const BlockDemand& demand,
                   const std::vector<Variable>& yielded) {
    const JoinBlock& block = demand.block;
    ColumnMask tested = 0;
    for (const JoinBlock::Source& source : block.sources)
      tested |= maskReadBy(block.conditions, *source.scan);
    std::optional<Offer> best;
    for (size_t fact = 0; fact < block.sources.size(); ++fact) {
      const Scan& scan = *block.sources[fact].scan;
      if (!scan.table->views || block.sources[fact].is_optional) continue;
      Sieve sieve(scan);
      for (const AggregateCall& call : demand.calls) sieve.addCall(call);
      const ColumnMask keys = maskReadBy(demand.keys, scan) | maskReadBy(block.conditions, scan);
      for (const TableViews::View& view : scan.table->views->views) {
        const bool may_match = isWithin(keys, view.key_columns) &&
                               isWithin(view.condition_columns, tested) && sieve.passes(view);
        if (!may_match && !explains_) continue;
        std::optional<Offer> offer = offerOf(view, demand, fact);
        if (offer && (!best || offer->saving > best->saving)) best = std::move(offer);
      }
    }
    if (!best) return;
    noteUse(*best, block);
    relation = readFromView(relation, yielded, *block.sources[best->fact].scan,
                            std::move(best->match), best->coverage, builder_);
  }

 private:
  struct Offer {
    const TableViews::View* view = nullptr;
    size_t fact = 0;
    ViewMatch match;
    ViewCoverage coverage;
    double saving = 0;
  };

  std::optional<Offer> offerOf(const TableViews::View& view, const BlockDemand& demand,
                               size_t fact) {
    std::string reason;
    std::optional<Offer> offer;
    if (auto match =
            matchView(*view.shape, demand, fact, builder_, explains_ ? &reason : nullptr)) {
      const TableViews& all = *demand.block.sources[fact].scan->table->views;
      ViewCoverage coverage = all.coverageOf(&view - all.views.data(), match->needed);
      const double saving = coverage.stored ? savingOf(demand, fact, view, *match, coverage) : 0;
      if (explains_) {
        reason = saving > 0        ? "another view saves more"
                 : coverage.stored ? "it would cost no less than the table"
                                   : whyNoPart(*view.shape, coverage);
      }
      if (saving > 0) offer = {&view, fact, *std::move(match), std::move(coverage), saving};
    }
    if (explains_ && !noteFor(view).is_used) noteFor(view).remark = std::move(reason);
    return offer;
  }

  static std::string whyNoPart(const ViewShape& shape, const ViewCoverage& coverage) {
    for (size_t fact = 0; fact < coverage.lacking.bits.size(); ++fact) {
      if (coverage.lacking.bits[fact])
        return "the query needs rows in which " + shape.describeFact(fact);
    }
    return "no part of it is current";
  }

  Shortcuts::View& noteFor(const TableViews::View& view) {
    const auto found = std::ranges::find(shortcuts_.views, view.name, &Shortcuts::View::name);
    return found != shortcuts_.views.end() ? *found : shortcuts_.views.emplace_back(view.name);
  }

  void noteUse(const Offer& offer, const JoinBlock& block) {
    Shortcuts::View& note = noteFor(*offer.view);
    note.is_used = true;
    if (explains_) {
      note.remark =
          fmt::format("{} rows stand for {} of {} sealed segments", offer.coverage.stored_rows,
                      offer.coverage.covered_segments, offer.coverage.sealed_segments);
    }
    for (const JoinBlock::Source& source : block.sources)
      shortcuts_.replaced_tables.push_back(source.scan->table->name);
    for (const ViewShape::Source& source : std::span(offer.view->shape->sources).subspan(1)) {
      shortcuts_.pinned_tables.push_back(source.table->name);
    }
  }

  ExprBuilder& builder_;
  const bool explains_;
  Shortcuts& shortcuts_;
};

}  // namespace

bool useViews(Query& query, ExprBuilder& builder, bool explains, Shortcuts& shortcuts) {
  Rewriter rewriter(builder, explains, shortcuts);
  bool has_candidates = false;
  forEachTree(query, [&](const Relation& tree) { has_candidates |= rewriter.hasCandidates(tree); });
  if (!has_candidates) return false;
  forEachDemand(
      query, builder,
      [&](Relation& relation, const BlockDemand& demand, const std::vector<Variable>& yielded) {
        rewriter.useBestView(relation, demand, yielded);
      });
  return !shortcuts.replaced_tables.empty();
}

}  // namespace gamay::logical

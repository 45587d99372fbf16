// Cuts a fragment's tree into pipelines, and owns what their threads share.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "exec/column_use.h"
#include "exec/fragment.h"
#include "exec/pipeline.h"

namespace gamay {

class RemoteScan;
class Scan;
class TopScan;

// The job must outlive it. Errors are thrown as Failures.
class PipelinePlan {
 public:
  explicit PipelinePlan(const FragmentJob& job);
  PipelinePlan(const PipelinePlan&) = delete;
  PipelinePlan& operator=(const PipelinePlan&) = delete;
  ~PipelinePlan();

  // In the order in which they must run. There is at least one.
  const std::vector<PipelineSpec>& pipelines() const { return pipelines_; }

  // Once all the pipeline's threads are done: readies what it fed, and frees what fed it.
  void finishPipeline(size_t pipeline);

  // Those of the scans.
  FragmentStats stats() const;

 private:
  // A pipeline that has no sink yet.
  struct Open {
    PipelineSpec spec;
    std::vector<std::function<void()>> endings;
  };
  using Opens = std::vector<Open>;

  using Place = NodePlace;

  Opens rowsOf(const Place& place);
  Opens rowsOfInput(const Place& place, size_t input);

  Opens rowsOf(const ScanNode& scan, const Place& place);
  Opens rowsOf(const ReceiveNode& receive, const Place& place);
  Opens rowsOf(const KeptRowsNode& kept, const Place& place);
  Opens rowsOf(const SingleRowNode& row, const Place& place);
  Opens rowsOf(const FilterNode& filter, const Place& place);
  Opens rowsOf(const ProjectNode& project, const Place& place);
  Opens rowsOf(const ExpandNode& expand, const Place& place);
  Opens rowsOf(const UnnestNode& unnest, const Place& place);
  Opens rowsOf(const LimitNode& limit, const Place& place);
  Opens rowsOf(const UnionNode& all, const Place& place);
  Opens rowsOf(const AggregateNode& aggregate, const Place& place);
  Opens rowsOf(const SortNode& sort, const Place& place);
  Opens rowsOf(const GapfillNode& gapfill, const Place& place);
  Opens rowsOf(const JoinNode& join, const Place& place);
  Opens rowsOf(const WindowNode& window, const Place& place);

  std::span<const PinnedSegment> segmentsOf(const ScanNode& scan) const;
  // nullptr if all its segments are local. The second also if all its rows are at hand.
  RemoteScan* remoteScanOf(const ScanNode& scan);
  RemoteScan* fetchingScanOf(const ScanNode* scan);
  Opens firstRowsOf(const ScanNode& scan, const Place& sort);

  using MakeOperator = decltype(PipelineSpec::Stage::make);
  Opens through(const Place& place, const MakeOperator& make);
  Opens throughOne(const Place& place, const MakeOperator& make);
  Opens throughBreaker(const Place& place, std::unique_ptr<Breaker> breaker);
  // A pipeline that starts at `supply`, which is freed when it ends.
  Open from(std::unique_ptr<RowSupply> supply, uint32_t node);
  // Ends each in the breaker, whose input is finished after the last.
  void feed(Opens opens, Breaker& breaker, uint32_t node);
  void close(Open open);
  void openLeaves(const PlanNode& node);

  const FragmentJob& job_;
  const QueryContext& context_;
  std::map<uint32_t, std::unique_ptr<RemoteScan>> remote_scans_;
  std::map<uint32_t, std::unique_ptr<Scan>> scans_;
  std::vector<std::unique_ptr<TopScan>> top_scans_;
  std::deque<std::unique_ptr<RowSupply>> supplies_;
  std::vector<PipelineSpec> pipelines_;
  std::vector<std::vector<std::function<void()>>> endings_;  // For each pipeline.
};

}  // namespace gamay

#include "advisor/advice.h"

#include <algorithm>
#include <deque>

#include "advisor/config_patch.h"
#include "cluster/associations.h"
#include "cluster/view_parts.h"
#include "cluster/view_record.h"
#include "query/view_storage.h"

namespace gamay {
namespace {

constexpr size_t kProposalsMax = 20;
// Of the time that the table's queries would still take.
constexpr double kSavedShareMin = 0.03;
constexpr double kSpeedupMin = 1.25;

double tableBytesOf(const TableState& table) {
  uint64_t bytes = 1;
  for (const FactSegment& each : factSegmentsOf(table))
    bytes += each.segment->record.file->size_bytes;
  return static_cast<double>(bytes);
}

// Greedily. The model gives only ratios, by which each habit's measured time is scaled.
class Chooser {
 public:
  Chooser(const ClusterState& state, const TableState& table, const Workload& workload,
          const AdviceLimits& limits)
      : state_(state),
        table_(*table.definition),
        workload_(workload),
        table_bytes_(tableBytesOf(table)),
        bytes_left_(limits.bytes_max),
        habits_(workload.habitsOf(table_.config, limits.since_ms)),
        present_(aidsOf(table_)),
        candidates_(candidatesFor(table, habits_)) {
    for (const Aid& aid : present_) aids_.push_back(&aid);
    for (const Habit& habit : habits_) costs_.push_back(costOf(habit));
    for (Proposal& candidate : candidates_) {
      const auto known = limits.known_sizes.find(candidate.addition.id);
      if (known != limits.known_sizes.end()) candidate.addition.size_bytes = known->second;
    }
  }

  std::vector<Proposal> choose() && {
    while (chosen_.size() < kProposalsMax) {
      std::erase_if(candidates_, [&](const Proposal& candidate) { return !isOpen(candidate); });
      for (Proposal& candidate : candidates_) weigh(candidate);
      const auto best = std::ranges::max_element(candidates_, {}, [&](const Proposal& each) {
        return each.saved_ms / (1 + (static_cast<double>(each.addition.size_bytes) / table_bytes_));
      });
      double left_ms = 0;
      for (const Habit& habit : habits_) left_ms += habit.time_ms;
      if (best == candidates_.end() || best->saved_ms <= kSavedShareMin * left_ms) break;
      if (catchFailure([&] { check(*best); }).ok()) take(std::move(*best));
      candidates_.erase(best);
    }
    return {chosen_.begin(), chosen_.end()};
  }

 private:
  double costOf(const Habit& habit) const {
    return gamay::costOf(habit.usage, habit.matched_rows, table_.config, aids_);
  }

  bool isOpen(const Proposal& candidate) const {
    const auto sorts = [](const Aid& aid) { return aid.kind == Aid::Kind::kSort || aid.is_sorted; };
    return candidate.addition.size_bytes <= bytes_left_ &&
           std::ranges::none_of(aids_, [&](const Aid* aid) {
             return aid->id() == candidate.addition.id || (sorts(*aid) && sorts(candidate.aid));
           });
  }

  void weigh(Proposal& candidate) {
    aids_.push_back(&candidate.aid);
    double before_ms = 0;
    double after_ms = 0;
    candidate.query_count = 0;
    for (size_t i = 0; i < habits_.size(); ++i) {
      const double speedup =
          candidate.aid.helps(habits_[i].usage) ? costs_[i] / costOf(habits_[i]) : 1;
      if (speedup < kSpeedupMin) continue;
      before_ms += habits_[i].time_ms;
      after_ms += habits_[i].time_ms / speedup;
      candidate.query_count += habits_[i].count;
    }
    aids_.pop_back();
    candidate.saved_ms = before_ms - after_ms;
    candidate.speedup = after_ms > 0 ? before_ms / after_ms : 1;
  }

  // Throws unless the table would accept it, and queries would use it.
  void check(Proposal& candidate) const {
    std::vector<AdvisorConfig::Addition> additions = {candidate.addition};
    for (const Proposal& each : chosen_) additions.push_back(each.addition);
    const TableConfig config = withAdditions(table_, additions);
    for (const AssociationConfig& association : associationsOf(config))
      valueOrFail(resolveAssociation(state_, table_.schema, 0, association));
    if (!candidate.view) return;
    const ViewShape shape = materialize(*candidate.view, workload_.catalog(), workload_.routing());
    const auto is_served = [&](const Habit& habit) {
      return !candidate.aid.helps(habit.usage) ||
             workload_.reader().isServedBy(*habit.example, shape);
    };
    if (findView(state_, candidate.view->name) != nullptr ||
        !std::ranges::all_of(habits_, is_served)) {
      fail(ErrorCode::kConflict, "the view would not be used");
    }
  }

  void take(Proposal proposal) {
    bytes_left_ -= proposal.addition.size_bytes;
    aids_.push_back(&chosen_.emplace_back(std::move(proposal)).aid);
    for (size_t i = 0; i < habits_.size(); ++i) {
      const double cost = costOf(habits_[i]);
      habits_[i].time_ms *= cost / std::exchange(costs_[i], cost);
    }
  }

  const ClusterState& state_;
  const TableDefinition& table_;
  const Workload& workload_;
  const double table_bytes_;
  uint64_t bytes_left_;
  std::vector<Habit> habits_;  // With the time that each would take after those chosen.
  std::vector<double> costs_;
  const std::vector<Aid> present_;
  std::vector<Proposal> candidates_;
  std::deque<Proposal> chosen_;
  std::vector<const Aid*> aids_;
};

}  // namespace

std::vector<Proposal> adviseOn(const ClusterState& state, const TableState& table,
                               const Workload& workload, const AdviceLimits& limits) {
  return Chooser(state, table, workload, limits).choose();
}

}  // namespace gamay

#include "advisor/workload.h"

#include <algorithm>

namespace gamay {
namespace {

// Nobody's query waits for these.
constexpr StatisticsPatience kPatience{.wait = std::chrono::seconds(10),
                                       .between_gatherings = std::chrono::hours(1)};

void add(Habit& habit, const Usage& usage, const ListedQuery& query, size_t block_count) {
  if (++habit.count == 1) habit.usage = usage;
  const auto average_in = [&](double& average, double value) {
    average += (value - average) / habit.count;
  };
  for (size_t i = 0; i < usage.tests.size(); ++i)
    average_in(habit.usage.tests[i].share, usage.tests[i].share);
  average_in(habit.matched_rows,
             static_cast<double>(query.docs_scanned) / static_cast<double>(block_count));
  habit.time_ms +=
      static_cast<double>(query.elapsed_micros) / 1000 / static_cast<double>(block_count);
  habit.example = &query;
}

}  // namespace

Workload::Workload(ClusterMember& member, const ClusterState& state)
    : monitor_(member.peers()),
      statistics_(monitor_, kPatience),
      routing_(state, RoutingSnapshot(statistics_)) {
  for (const InstanceId& id : state.instancesOf(Role::kBroker)) {
    BrokerService* broker = member.peers().broker(id);
    if (broker == nullptr) continue;
    if (auto listed = broker->listFinishedQueries(); listed.ok())
      std::ranges::move(*listed, std::back_inserter(queries_));
  }
  std::erase_if(queries_, [](const ListedQuery& query) { return !query.error.empty(); });
  std::ranges::stable_sort(queries_, {}, &ListedQuery::started_ms);
  for (const ListedQuery& query : queries_) {
    std::vector<Usage>& usages = usages_.emplace_back();
    // The log may have cut its text short, or its table may have gone.
    if (query.views.empty()) std::ignore = catchFailure([&] { usages = reader_.read(query); });
  }
}

std::vector<Habit> Workload::habitsOf(const TableConfig& table, int64_t since_ms) const {
  std::map<std::string, Habit> by_shape;
  for (size_t i = 0; i < queries_.size(); ++i) {
    if (queries_[i].started_ms < since_ms) continue;
    for (const Usage& usage : usages_[i]) {
      if (usage.table == table.name || usage.table == table.nameWithType())
        add(by_shape[usage.shape()], usage, queries_[i], usages_[i].size());
    }
  }
  std::vector<Habit> habits;
  habits.reserve(by_shape.size());
  for (auto& [shape, habit] : by_shape) habits.push_back(std::move(habit));
  std::ranges::stable_sort(habits, std::greater(), &Habit::time_ms);
  return habits;
}

int64_t Workload::lastUseOf(std::string_view view) const {
  int64_t last_ms = 0;
  for (const ListedQuery& query : queries_) {
    if (std::ranges::count(query.views, view) > 0) last_ms = query.started_ms;
  }
  return last_ms;
}

}  // namespace gamay

#include "query/query_quotas.h"

#include <algorithm>

#include "exec/query_resources.h"
#include "query/broker_tenants.h"
#include "table/quota_config.h"

namespace gamay {
namespace {

size_t brokerCountOf(const ClusterState& state, std::string_view tenant) {
  const auto serves = [&](const InstanceId& id) {
    const NodeState* node = state.findNode(id);
    return node != nullptr && node->record.is_enabled && isBrokerOf(node->record, tenant);
  };
  // A standalone broker serves every tenant, whatever its tags.
  return std::max<size_t>(1, std::ranges::count_if(state.instancesOf(Role::kBroker), serves));
}

}  // namespace

void QueryQuotas::Bucket::refill(TimePoint now) {
  now = std::max(now, filled_at);
  const std::chrono::duration<double> passed = now - std::exchange(filled_at, now);
  tokens = std::min(tokens + passed.count() * per_second, std::max(1.0, per_second));
}

void QueryQuotas::follow(const ClusterState& state) {
  decltype(rates_) rates;
  std::map<TableId, Bucket> buckets;
  for (const auto& [name, table] : state.tables) {
    const TableConfig& config = table->definition->config;
    const auto known = rates_.find(table->definition);
    const std::optional<double> rate =
        known != rates_.end() ? known->second : quotaOf(config).queries_per_second;
    rates.emplace(table->definition, rate);
    if (!rate) continue;
    const double share = *rate / static_cast<double>(brokerCountOf(state, config.broker_tenant));
    buckets[table->definition->id] = {name, share, std::max(1.0, share)};
  }
  rates_.swap(rates);
  const std::scoped_lock lock(mutex_);
  for (auto& [id, bucket] : buckets) {
    const auto old = buckets_.find(id);
    if (old != buckets_.end() && old->second.per_second == bucket.per_second) bucket = old->second;
  }
  buckets_.swap(buckets);
}

Status QueryQuotas::take(std::span<const TableId> tables, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  std::vector<Bucket*> charged;
  for (const TableId table : tables) {
    const auto found = buckets_.find(table);
    if (found == buckets_.end() || std::ranges::count(charged, &found->second) > 0) continue;
    Bucket& bucket = found->second;
    bucket.refill(now);
    if (bucket.tokens < 1) {
      return overloaded(
          fmt::format("the query quota of {} allows this broker {:g} a second; "
                      "quota.maxQueriesPerSecond sets it",
                      bucket.table, bucket.per_second));
    }
    charged.push_back(&bucket);
  }
  for (Bucket* bucket : charged) bucket->tokens -= 1;
  return {};
}

}  // namespace gamay

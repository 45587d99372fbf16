#include "exec/query_resources.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "exec/spill/spill_file.h"

namespace gamay {
namespace {

constexpr std::string_view kOverloadedLead = "too many queries, try again later: ";

// A broker's queries mostly wait for servers, so it runs many more than it has cores.
constexpr uint32_t kSmallQueriesMin = 64;
constexpr uint32_t kSmallQueriesPerThread = 8;
constexpr uint32_t kLargeQueriesMin = 8;
// A burst of small queries soon clears. All of these together still leave a broker connections, on
// which to refuse the rest and to take rows.
constexpr uint32_t kSmallWaitingMax = 700;
constexpr uint32_t kLargeWaitingMax = 128;

uint64_t halfOfFreeSpace(const std::string& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) return UINT64_MAX;  // The first write will say why.
  return uint64_t{disk.f_bavail} * disk.f_frsize / 2;
}

}  // namespace

Status overloaded(std::string_view cause) {
  return makeError(ErrorCode::kResourceLimit, "{}{}", kOverloadedLead, cause);
}

bool isOverloaded(const Status& status) {
  return status.code() == ErrorCode::kResourceLimit &&
         status.message().find(kOverloadedLead) != std::string::npos;
}

struct QueryResources::Ledger {
  SpillSpace spill_space;
  std::mutex mutex;
  std::vector<const Entry*> entries;
  uint64_t refused_count = 0;
};

struct QueryResources::Entry {
  explicit Entry(std::shared_ptr<Ledger> shared) : ledger(std::move(shared)) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    const std::scoped_lock lock(ledger->mutex);
    std::erase(ledger->entries, this);
  }

  const std::shared_ptr<Ledger> ledger;
  QueryContext context;
};

QueryResources::QueryResources(MemoryBudget& memory, const WorkloadOptions& options)
    : memory_(memory),
      ledger_(std::make_shared<Ledger>()),
      admits_all_(options.is_admitted_by_broker),
      scheduler_(options.thread_count.value_or(Scheduler::usableCoreCount())),
      small_limits_{options.small_queries_max.value_or(std::max<uint32_t>(
                        kSmallQueriesMin, kSmallQueriesPerThread * scheduler_.threadCount())),
                    options.waiting_queries_max.value_or(kSmallWaitingMax)},
      large_limits_{options.large_queries_max.value_or(
                        std::max<uint32_t>(kLargeQueriesMin, scheduler_.threadCount())),
                    options.waiting_queries_max.value_or(kLargeWaitingMax)} {
  ledger_->spill_space.folder = options.spill_folder;
  ledger_->spill_space.limit_bytes =
      options.spill_bytes_max.value_or(halfOfFreeSpace(options.spill_folder));
}

SpillSpace* QueryResources::spillSpace() const {
  return ledger_->spill_space.folder.empty() ? nullptr : &ledger_->spill_space;
}

std::shared_ptr<QueryResources::Entry> QueryResources::newEntry(const QueryNeeds& needs) {
  auto entry = std::make_shared<Entry>(ledger_);
  QueryContext& context = entry->context;
  context.own_memory = std::make_unique<MemoryBudget>(memory_, queryBytesMax(memory_));
  context.memory = context.own_memory.get();
  context.operator_memory.limit_bytes =
      needs.operator_bytes_max.value_or(memory_.processQueryLimitBytes() / 2);
  if (SpillSpace* space = spillSpace()) context.spill_file = std::make_shared<SpillFile>(*space);
  context.threads_max = needs.threads_max;
  context.thread_count = std::clamp<size_t>(needs.threads_max, 1, scheduler_.threadCount());
  context.is_large = needs.is_large;
  return entry;
}

std::shared_ptr<QueryContext> QueryResources::newContext(const QueryNeeds& needs) {
  const std::shared_ptr<Entry> entry = newEntry(needs);
  const std::scoped_lock lock(ledger_->mutex);
  ledger_->entries.push_back(entry.get());
  return {entry, &entry->context};
}

Result<std::shared_ptr<QueryContext>> QueryResources::admit(const QueryNeeds& needs) {
  const std::shared_ptr<Entry> entry = newEntry(needs);
  const ClassLimits bounds = limits(needs.is_large);
  const size_t count_max = size_t{bounds.running_max} + bounds.waiting_max;
  const auto is_of_class = [&](const Entry* other) {
    return Scheduler::isLarge(other->context) == needs.is_large;
  };
  const std::scoped_lock lock(ledger_->mutex);
  std::vector<const Entry*>& entries = ledger_->entries;
  if (!admits_all_ && entries.size() >= count_max &&
      std::cmp_greater_equal(std::ranges::count_if(entries, is_of_class), count_max)) {
    ++ledger_->refused_count;
    return overloaded(fmt::format("a server is running the {} {} queries that it may", count_max,
                                  needs.is_large ? "large" : "small"));
  }
  entries.push_back(entry.get());
  return std::shared_ptr<QueryContext>(entry, &entry->context);
}

ResourceUse QueryResources::use() const {
  const std::scoped_lock lock(ledger_->mutex);
  ResourceUse use{.query_count = ledger_->entries.size(),
                  .spill_bytes = ledger_->spill_space.used_bytes,
                  .refused_count = ledger_->refused_count};
  for (const Entry* entry : ledger_->entries) {
    use.large_query_count += Scheduler::isLarge(entry->context) ? 1 : 0;
    use.query_bytes += entry->context.memory->usedBytes();
  }
  return use;
}

}  // namespace gamay

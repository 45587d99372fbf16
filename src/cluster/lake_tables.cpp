#include "cluster/lake_tables.h"

#include <condition_variable>

#include "cluster/lake_overlay.h"
#include "common/database_name.h"
#include "lake/catalogs/lake_source.h"

namespace gamay {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Moment = LakeTables::Moment;

constexpr std::chrono::milliseconds kWantedCheckPeriod(20);
constexpr std::chrono::seconds kPollPeriodMin(1);
// Short enough that a query, which waits ten seconds by default, learns why a store is down.
constexpr std::chrono::seconds kRetryTime(8);
// Of a catalog's table, or of an older snapshot.
constexpr std::chrono::minutes kIdleTimeMax(10);

struct OpenSource {
  LakeSourceState defined;
  std::shared_ptr<LakeSource> reader = LakeSource::open(defined.config);
};

struct KnownTable {
  std::shared_ptr<const OpenSource> source;
  SharedSnapshot snapshot;  // The last that could be read.
  LakeOverlay overlay;
  uint64_t refresh_count = 0;
  bool is_reading = false;
  // Of the last read that has ended.
  Moment begun = Moment::min();
  Status outcome;
  Moment outdated = Moment::min();  // By REFRESH TABLE.
  Moment asked;
};

}  // namespace

class LakeTables::Shared : public std::enable_shared_from_this<Shared> {
 public:
  Shared(std::shared_ptr<Fetcher> fetcher, std::function<void()> on_change)
      : fetcher_(std::move(fetcher)), on_change_(std::move(on_change)) {}

  void close() {
    const std::scoped_lock lock(telling_);
    is_closed_ = true;
  }

  void follow(const ClusterState& stored) {
    const std::scoped_lock lock(mutex_);
    stored_ = stored.lake_sources.empty() ? nullptr : std::make_shared<const ClusterState>(stored);
    state_.reset();
    std::erase_if(sources_, [&](const auto& entry) {
      return findLakeSource(stored, entry.first) == nullptr;
    });
    std::erase_if(tables_, [&](const auto& entry) {
      const LakeSourceState* source = findSourceOfTable(stored, entry.first);
      return source == nullptr || source->record.id != entry.second->source->defined.record.id;
    });
    for (const auto& [name, table] : tables_) {
      const uint64_t count = findSourceOfTable(stored, name)->record.refresh_count;
      if (std::exchange(table->refresh_count, count) != count) table->outdated = SteadyClock::now();
    }
  }

  std::shared_ptr<const ClusterState> state() {
    const std::scoped_lock lock(mutex_);
    if (state_ || !stored_) return state_;
    ClusterState state = *stored_;
    for (const auto& [name, table] : tables_) {
      if (table->snapshot)
        table->overlay.addTo(state, table->source->defined, name, table->snapshot);
    }
    for (const auto& [name, table] : tables_) {
      if (table->snapshot) table->overlay.addSidesTo(state);
    }
    return state_ = std::make_shared<const ClusterState>(std::move(state));
  }

  void await(const LakeNames& names, Moment moment, bool heeds_interval, const Patience& patience) {
    std::unique_lock lock(mutex_);
    for (;;) {
      const std::string* awaited = nullptr;
      for (const std::string& name : names) {
        if (!isFresh(name, moment, heeds_interval)) awaited = &name;
      }
      if (awaited == nullptr) return;
      if (has_read_.wait_for(lock, kWantedCheckPeriod) == std::cv_status::no_timeout) continue;
      patience.requireWanted();
      if (SteadyClock::now() > patience.deadline)
        fail(ErrorCode::kTimeout, "the metadata of {} was not read in time; it is still being read",
             *awaited);
    }
  }

  void poll(const LakeNames& names) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& name : names) {
      const std::shared_ptr<KnownTable> table = findOrAdd(name);
      if (table &&
          table->begun < std::max(table->outdated,
                                  SteadyClock::now() - std::max<SteadyClock::duration>(
                                                           intervalOf(*table), kPollPeriodMin)))
        startReading(name, table);
    }
  }

  void readNewTables() {
    const std::scoped_lock lock(mutex_);
    if (!stored_) return;
    for (const auto& [name, source] : stored_->lake_sources) {
      if (!source->record.is_catalog && !tables_.contains(name))
        startReading(name, findOrAdd(name));
    }
  }

  template <typename Use>
  auto withAccess(const LakeSourceState& source, const Patience& patience, const Use& use) const {
    if (!fetcher_) fail(ErrorCode::kUnsupported, "this node cannot read lake tables");
    const std::shared_ptr<LakeStore> store = fetcher_->storeFor(source.config.store);
    return use(LakeAccess{*fetcher_, *store, source.record.id, fetcher_->untilStopped(patience)});
  }

 private:
  static SteadyClock::duration intervalOf(const KnownTable& table) {
    return table.source->defined.config.refresh_interval;
  }

  // These three need the mutex.
  std::shared_ptr<KnownTable> findOrAdd(const std::string& name) {
    const LakeSourceState* source = stored_ ? findSourceOfTable(*stored_, name) : nullptr;
    if (source == nullptr) return nullptr;
    const Moment now = SteadyClock::now();
    if (!tables_.contains(name)) {
      std::erase_if(tables_, [&](const auto& entry) {
        return !stored_->lake_sources.contains(entry.first) &&
               entry.second->asked + kIdleTimeMax < now;
      });
      std::shared_ptr<const OpenSource>& open = sources_[source->record.id];
      if (!open) open = std::make_shared<const OpenSource>(*source);
      tables_[name] = std::make_shared<KnownTable>(
          KnownTable{.source = open, .refresh_count = source->record.refresh_count});
    }
    tables_[name]->asked = now;
    return tables_[name];
  }

  // A busy table is read again halfway through its interval, so that no query waits.
  bool isFresh(const std::string& name, Moment moment, bool heeds_interval) {
    const std::shared_ptr<KnownTable> table = findOrAdd(name);
    if (!table) return true;
    if (table->begun >= moment) failIfError(table->outcome.withContext(withoutAsOf(name)));
    const SteadyClock::duration interval =
        heeds_interval ? intervalOf(*table) : SteadyClock::duration();
    const bool is_fresh =
        table->outcome.ok() && table->begun >= std::max(moment - interval, table->outdated);
    if (!is_fresh || table->begun < moment - (interval / 2)) startReading(name, table);
    return is_fresh;
  }

  void startReading(const std::string& name, const std::shared_ptr<KnownTable>& table) {
    if (std::exchange(table->is_reading, true)) return;
    const auto work = [self = shared_from_this(), name, table, previous = table->snapshot] {
      self->read(name, *table, previous);
    };
    if (fetcher_ && fetcher_->post(work)) return;
    table->is_reading = false;
    table->begun = SteadyClock::now();
    table->outcome = {ErrorCode::kUnavailable, "this node cannot read lake tables now"};
  }

  void read(const std::string& name, KnownTable& table, const SharedSnapshot& previous) {
    const Moment begun = SteadyClock::now();
    const LakeSourceState& source = table.source->defined;
    const Result<SharedSnapshot> snapshot = catchFailure([&] {
      return withAccess(source, {begun + kRetryTime, [this] { return !is_closed_; }},
                        [&](const LakeAccess& access) {
                          return table.source->reader->read(
                              {access, source.config.lists_as_json, AsOf::in(name), previous},
                              withoutDatabase(withoutAsOf(name)));
                        });
    });
    if (snapshot.ok() && *snapshot != previous) {
      {
        const std::scoped_lock lock(mutex_);
        table.snapshot = *snapshot;
        state_.reset();
      }
      const std::scoped_lock lock(telling_);
      if (on_change_ && !is_closed_) on_change_();
    }
    const std::scoped_lock lock(mutex_);
    table.is_reading = false;
    table.begun = begun;
    table.outcome = snapshot.status();
    has_read_.notify_all();
  }

  const std::shared_ptr<Fetcher> fetcher_;
  const std::function<void()> on_change_;
  std::mutex telling_;
  std::atomic<bool> is_closed_ = false;

  std::mutex mutex_;
  std::condition_variable has_read_;
  std::shared_ptr<const ClusterState> stored_;
  std::shared_ptr<const ClusterState> state_;
  std::map<uint64_t, std::shared_ptr<const OpenSource>> sources_;
  std::map<std::string, std::shared_ptr<KnownTable>> tables_;
};

LakeTables::LakeTables(std::shared_ptr<Fetcher> fetcher, std::function<void()> on_change)
    : shared_(std::make_shared<Shared>(std::move(fetcher), std::move(on_change))) {}

LakeTables::~LakeTables() { shared_->close(); }

std::shared_ptr<const ClusterState> LakeTables::readOnce(std::shared_ptr<Fetcher> fetcher,
                                                         std::shared_ptr<const ClusterState> stored,
                                                         const LakeNames& names,
                                                         const Patience& patience) {
  if (names.empty() || stored->lake_sources.empty()) return stored;
  LakeTables tables(std::move(fetcher));
  tables.follow(*stored);
  tables.awaitNewest(names, SteadyClock::now(), patience);
  return tables.state();
}

void LakeTables::follow(const ClusterState& stored) { shared_->follow(stored); }

std::shared_ptr<const ClusterState> LakeTables::state() { return shared_->state(); }

void LakeTables::awaitFresh(const LakeNames& names, Moment moment, const Patience& patience) {
  shared_->await(names, moment, /*heeds_interval=*/true, patience);
}

void LakeTables::awaitNewest(const LakeNames& names, Moment moment, const Patience& patience) {
  shared_->await(names, moment, /*heeds_interval=*/false, patience);
}

void LakeTables::poll(const LakeNames& names) { shared_->poll(names); }

void LakeTables::readNewTables() { shared_->readNewTables(); }

SharedSnapshot LakeTables::probe(const LakeSourceState& source, const Patience& patience) {
  if (source.record.is_catalog) {
    listCatalog(source, patience);
    return nullptr;
  }
  return shared_->withAccess(source, patience, [&](const LakeAccess& access) {
    return LakeSource::open(source.config)->read({access, source.config.lists_as_json}, "");
  });
}

std::vector<std::string> LakeTables::listCatalog(const LakeSourceState& catalog,
                                                 const Patience& patience) {
  return shared_->withAccess(catalog, patience, [&](const LakeAccess& access) {
    return LakeSource::open(catalog.config)->listTables(access);
  });
}

}  // namespace gamay

#include "planner/plan_cache.h"

#include <algorithm>

#include "planner/parameter_recipe.h"
#include "planner/plan_walk.h"
#include "sql/query_shape.h"

namespace gamay {
namespace {

// Longer texts are mostly lists of ids, whose lengths seldom repeat.
constexpr size_t kTextBytesMax = size_t{16} << 10U;
constexpr size_t kEntriesPerShapeMax = 16;
// No one shape may take more than a part in so many of the cache.
constexpr size_t kShapeShareDivisor = 4;
// A term is in the plan, and may be a constant with a step.
constexpr size_t kBytesPerTerm = 256;
constexpr size_t kBytesPerEntry = 2048;

// What a plan took from the catalog.
struct CatalogReads {
  std::vector<std::pair<std::string, std::shared_ptr<const CatalogTable>>> tables;
  std::vector<std::pair<std::string, std::optional<CatalogView>>> views;

  // A table that has changed in any way is another object.
  bool holdIn(const Catalog& catalog) const {
    for (const auto& [name, view] : views) {
      if (catalog.findView(name) != view) return false;
    }
    return std::ranges::all_of(
        tables, [&](const auto& read) { return catalog.findTable(read.first) == read.second; });
  }
};

class RecordingCatalog final : public Catalog {
 public:
  RecordingCatalog(const Catalog& catalog, CatalogReads& reads, ParameterRecipe& recipe)
      : catalog_(catalog), reads_(reads), recipe_(recipe) {}

  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override {
    std::shared_ptr<const CatalogTable> table = catalog_.findTable(name);
    if (table != nullptr && table->rows) recipe_.spoil();
    return note(reads_.tables, name, std::move(table));
  }
  std::optional<CatalogView> findView(std::string_view name) const override {
    return note(reads_.views, name, catalog_.findView(name));
  }
  std::vector<std::string> tableNames() const override { return catalog_.tableNames(); }

  // These three change with the rows and the servers, and estimates go by the literals' values.
  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view table) const override {
    recipe_.spoil();
    return catalog_.statisticsOf(table);
  }
  TableLayout layoutOf(std::span<const std::string> tables) const override {
    recipe_.spoil();
    return catalog_.layoutOf(tables);
  }
  const ObservedRows* observedRows() const override {
    recipe_.spoil();
    return catalog_.observedRows();
  }

 private:
  template <typename T>
  static T note(std::vector<std::pair<std::string, T>>& reads, std::string_view name, T found) {
    const auto is_same = [&](const auto& read) { return read.first == name; };
    if (std::ranges::none_of(reads, is_same)) reads.emplace_back(name, found);
    return found;
  }

  const Catalog& catalog_;
  CatalogReads& reads_;
  ParameterRecipe& recipe_;
};

// The shape's length tells where the options start.
std::string keyOf(std::string shape, std::string_view request_options, Dialect dialect) {
  const size_t shape_bytes = shape.size();
  shape.append(request_options).push_back(static_cast<char>(dialect));
  return std::move(shape.append(reinterpret_cast<const char*>(&shape_bytes), sizeof(shape_bytes)));
}

}  // namespace

struct PlanCache::Entry {
  ParameterRecipe recipe;
  CatalogReads reads;
  PlannedQuery query;  // Without its parameters.

  size_t bytes(std::string_view key) const {
    size_t terms = recipe.termCount();
    forEachOf<ScanNode>(*query.plan, [&](const ScanNode& scan, const PlanNode& /*node*/) {
      terms += scan.columns.size();
    });
    return kBytesPerEntry + key.size() + (terms * kBytesPerTerm);
  }
};

Result<PlannedQuery> PlanCache::plan(std::string_view sql, std::string_view request_options,
                                     Dialect default_dialect, const Catalog& catalog) {
  Result<sql::QueryShape> shape = sql.size() + request_options.size() <= kTextBytesMax
                                      ? catchFailure([&] { return sql::shapeOf(sql); })
                                      : Status(ErrorCode::kResourceLimit, "");
  if (!shape.ok()) {
    misses_.fetch_add(1, std::memory_order_relaxed);
    return planQuery(sql, request_options, default_dialect, catalog);
  }

  std::string key = keyOf(std::move(shape->text), request_options, default_dialect);
  if (const std::shared_ptr<const Entries> entries = find(key)) {
    for (const std::shared_ptr<const Entry>& entry : *entries) {
      std::optional<std::vector<Value>> parameters = entry->recipe.follow(shape->literals);
      if (!parameters || !entry->reads.holdIn(catalog)) continue;
      hits_.fetch_add(1, std::memory_order_relaxed);
      PlannedQuery query = entry->query;
      query.parameters = *std::move(parameters);
      return query;
    }
  }

  misses_.fetch_add(1, std::memory_order_relaxed);
  auto entry = std::make_shared<Entry>(ParameterRecipe(shape->literals));
  const RecordingCatalog recording(catalog, entry->reads, entry->recipe);
  GAMAY_ASSIGN_OR_RETURN(PlannedQuery query, planQuery(sql, request_options, default_dialect,
                                                       recording, &entry->recipe));
  if (entry->recipe.isSpoilt() || !query.options.accelerate) return query;
  entry->query = query;
  entry->query.parameters = {};
  add(std::move(key), std::move(entry));
  return query;
}

PlanCacheCounts PlanCache::counts() const {
  const std::scoped_lock lock(mutex_);
  return {hits_, misses_, bytes_};
}

std::shared_ptr<const PlanCache::Entries> PlanCache::find(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return nullptr;
  shapes_.splice(shapes_.begin(), shapes_, found->second);
  return found->second->entries;
}

void PlanCache::add(std::string key, std::shared_ptr<const Entry> entry) {
  const size_t shape_bytes_max = bytes_max_ / kShapeShareDivisor;
  size_t bytes = entry->bytes(key);
  if (bytes > shape_bytes_max) return;
  Entries entries = {std::move(entry)};

  const std::scoped_lock lock(mutex_);
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    for (const std::shared_ptr<const Entry>& older : *found->second->entries) {
      const size_t with_older = bytes + older->bytes(key);
      if (entries.size() == kEntriesPerShapeMax || with_older > shape_bytes_max) break;
      entries.push_back(older);
      bytes = with_older;
    }
    remove(found->second);
  }
  while (bytes_ + bytes > bytes_max_) remove(std::prev(shapes_.end()));
  shapes_.push_front({std::move(key), std::make_shared<const Entries>(std::move(entries)), bytes});
  bytes_ += bytes;
  by_key_.emplace(shapes_.front().key, shapes_.begin());
}

void PlanCache::remove(std::list<Shape>::iterator shape) {
  bytes_ -= shape->bytes;
  by_key_.erase(shape->key);
  shapes_.erase(shape);
}

}  // namespace gamay

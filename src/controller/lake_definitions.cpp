#include "controller/lake_definitions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "cluster/metadata_paths.h"
#include "common/database_name.h"
#include "common/value_text.h"
#include "common/view_database.h"
#include "controller/view_definitions.h"
#include "query/relations.h"
#include "query/system_tables.h"

namespace gamay {
namespace {

using enum LakeChange::Action;

constexpr size_t kIndexesMax = 1000;

std::string_view kindOf(const LakeRecord& source) {
  return source.is_catalog ? "catalog" : "table";
}

// A catalog's tables are named as if it were their database.
void requireFreeDatabase(const ClusterState& state, std::string_view name) {
  std::set<std::string> taken = listDatabases(state, *User::unrestricted());
  taken.insert({std::string(kViewDatabase), std::string(kSystemDatabase), "information_schema",
                "pg_catalog"});
  if (absl::StrContains(name, '.'))
    fail(ErrorCode::kInvalidArgument, "a catalog's name may have no dot");
  for (const std::string& database : taken) {
    if (absl::EqualsIgnoreCase(database, name))
      fail(ErrorCode::kAlreadyExists, "database {} already exists", database);
  }
}

void create(const ClusterState& state, Transaction& transaction, const std::string& path,
            const LakeRecord& source) {
  requireFreeName(state, source.name);
  if (isInViewDatabase(source.name))
    fail(ErrorCode::kInvalidArgument, "the database {} is Gamay's own", kViewDatabase);
  if (source.is_catalog) requireFreeDatabase(state, source.name);
  transaction.create(path, encodeRecord(source));
}

// False if it has nothing to do.
bool changeIndexes(std::vector<LakeIndex>& indexes, const LakeChange& change) {
  const LakeIndex& index = change.source.indexes.at(0);
  const auto found = std::ranges::find_if(indexes, [&](const LakeIndex& each) {
    return each.table == index.table && absl::EqualsIgnoreCase(each.name, index.name);
  });
  const bool drops = change.action == kDropIndex;
  if ((found != indexes.end()) != drops) {
    if (change.is_optional) return false;
    fail(drops ? ErrorCode::kInvalidArgument : ErrorCode::kAlreadyExists, "index {} {}",
         quoteForMessage(index.name), drops ? "does not exist" : "already exists");
  }
  if (drops) {
    indexes.erase(found);
    return true;
  }
  failIfError(checkObjectName(index.name));
  if (indexes.size() == kIndexesMax)
    fail(ErrorCode::kInvalidArgument, "there may be at most {} indexes", kIndexesMax);
  indexes.push_back(index);
  return true;
}

}  // namespace

void applyLakeChange(const ClusterState& state, Transaction& transaction,
                     const LakeChange& change) {
  const LakeRecord& source = change.source;
  const std::string path = paths::child(paths::kLake, absl::AsciiStrToLower(source.name));
  const LakeSourceState* current = findLakeSource(state, source.name);
  if (current != nullptr && current->record.is_catalog != source.is_catalog)
    fail(ErrorCode::kAlreadyExists, "{} already exists, and is a {}", current->record.name,
         kindOf(current->record));
  const bool defines = change.action == kCreate || change.action == kReplace;
  // Every node must be able to parse what is stored.
  if (defines) LakeConfig::parse(source.config_json, source.is_catalog);
  if (current == nullptr) {
    if (defines) return create(state, transaction, path, source);
    if (change.action == kDrop && change.is_optional) return;
    fail(ErrorCode::kNotFound, "there is no {} {}", kindOf(source), quoteForMessage(source.name));
  }
  if (change.action == kCreate && change.is_optional) return;
  if (change.action == kCreate)
    fail(ErrorCode::kAlreadyExists, "{} {} already exists", kindOf(source), current->record.name);
  if (change.action == kDrop) return transaction.remove(path, current->version);

  LakeRecord next = change.action == kReplace ? source : current->record;
  if (change.action == kRefresh) {
    ++next.refresh_count;
  } else if (change.action != kReplace && !changeIndexes(next.indexes, change)) {
    return;
  }
  transaction.set(path, encodeRecord(next), current->version);
}

}  // namespace gamay

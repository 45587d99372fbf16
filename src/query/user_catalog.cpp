#include "query/user_catalog.h"

#include <absl/strings/ascii.h>

#include "cluster/cluster_view.h"
#include "cluster/lake_tables.h"
#include "cluster/member.h"
#include "common/database_name.h"
#include "planner/given_tables.h"
#include "planner/logical_tables.h"

namespace gamay {

std::shared_ptr<const CatalogTable> UserCatalog::findTable(std::string_view name) const {
  if (std::shared_ptr<const CatalogTable> table = stored_.findTable(name)) {
    if (!user_.is_admin) requireReading(*table);
    return table;
  }
  if (databaseOf(name) != kDefaultDatabase && !stored_.findView(name)) {
    const std::string key = absl::AsciiStrToLower(name);
    std::shared_ptr<const CatalogTable>& made = made_[key];
    if (!made) made = makeTable(key);
    if (made) return made;
  }
  user_.require(Action::kRead, name);
  return nullptr;
}

std::vector<std::string> UserCatalog::tableNames() const {
  std::vector<std::string> names = stored_.tableNames();
  std::erase_if(names,
                [&](const std::string& name) { return !user_.may(Action::kDescribe, name); });
  return names;
}

std::optional<CatalogView> UserCatalog::findView(std::string_view name) const {
  return user_.may(Action::kRead, name) ? stored_.findView(name) : std::nullopt;
}

std::shared_ptr<const TableStatistics> UserCatalog::statisticsOf(std::string_view table) const {
  return stored_.statisticsOf(table);
}

void UserCatalog::requireReading(const CatalogTable& table) const {
  // A part of a logical table may be called "logical:physical".
  user_.require(Action::kRead, std::string_view(table.name).substr(table.name.rfind(':') + 1));
  if (!table.parts) return;
  for (const auto& part : table.parts->tables) requireReading(*part);
}

std::shared_ptr<const CatalogTable> UserCatalog::makeTable(const std::string& name) const {
  const bool is_system = databaseOf(name) == kSystemDatabase;
  if (member_ == nullptr) {
    return is_system ? makeSystemTable(withoutDatabase(name), nullptr).finish(name) : nullptr;
  }
  std::shared_ptr<const ClusterState> state = lake_ != nullptr ? lake_->state() : nullptr;
  if (!state) state = member_->view().state();
  const UserCatalog outlines(stored_);
  const SystemContext context{*member_, *state, user_, outlines};
  if (is_system) return makeSystemTable(withoutDatabase(name), &context).finish(name);
  return *extra_tables_ ? (*extra_tables_)(name, context) : nullptr;
}

}  // namespace gamay

#include "net/route_access.h"

#include <algorithm>
#include <array>

#include "common/database_name.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr std::array<std::string_view, 3> kPathNames = {"table", "schema", "view"};
constexpr std::array<std::string_view, 2> kQueryNames = {"tableName", "tableNameWithType"};

std::vector<std::string_view> completeNames(HttpRequest& request) {
  std::vector<std::string_view> tables;
  const auto complete = [&](HttpFields& fields, const auto& keys) {
    for (auto& [key, value] : fields) {
      if (value.empty() || std::ranges::count(keys, key) == 0) continue;
      value = fullNameIn(request, value);
      tables.emplace_back(value);
    }
  };
  complete(request.path_parameters, kPathNames);
  complete(request.query, kQueryNames);
  return tables;
}

Action actionOf(Need need) {
  if (need == Need::kDescribe) return Action::kDescribe;
  if (need == Need::kRead) return Action::kRead;
  return need == Need::kWrite ? Action::kWrite : Action::kManage;
}

}  // namespace

std::string_view nameOf(Need need) {
  constexpr std::array<std::string_view, 8> kNames = {"nothing", "login",  "describe", "read",
                                                      "write",   "manage", "monitor",  "admin"};
  return kNames.at(static_cast<size_t>(need));
}

std::string_view databaseOf(const HttpRequest& request) {
  const std::string_view database = request.header("database").value_or("");
  if (database.find_first_of(".; ") != std::string_view::npos) {
    fail(ErrorCode::kInvalidArgument, "{} is not a database's name", quoteForMessage(database));
  }
  return database.empty() ? kDefaultDatabase : database;
}

std::string fullNameIn(const HttpRequest& request, std::string_view table) {
  const std::string_view database = databaseOf(request);
  std::string name = nameInDatabase(table, database);
  if (database != kDefaultDatabase && databaseOf(name) != database) {
    fail(ErrorCode::kInvalidArgument, "{} is not in {}, which the header `database` names",
         quoteForMessage(table), quoteForMessage(database));
  }
  return name;
}

void admitRequest(HttpRequest& request, Need need) {
  const std::vector<std::string_view> tables = completeNames(request);
  const User& user = *request.user;
  if (user.is_admin || need == Need::kNothing || need == Need::kLogin) return;
  if (need == Need::kAdmin) user.refuse("administer the cluster");
  if (need == Need::kMonitor) return user.requireMonitor();
  for (const std::string_view table : tables) user.require(actionOf(need), table);
  if (!user.mayOnSomeTable(actionOf(need))) user.refuse(fmt::format("{} any table", nameOf(need)));
}

}  // namespace gamay

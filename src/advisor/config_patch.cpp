#include "advisor/config_patch.h"

#include <nlohmann/json.hpp>

#include "index/index_type.h"
#include "ingest/transform_plan.h"

namespace gamay {
namespace {

using Json = nlohmann::json;

void eraseFrom(Json& config, const Json::json_pointer& list,
               const std::function<bool(const Json&)>& is_item) {
  if (!config.contains(list) || !config[list].is_array()) return;
  std::erase_if(config[list].get_ref<Json::array_t&>(), is_item);
  if (config[list].empty()) config[list.parent_pointer()].erase(list.back());
}

std::string patched(const std::string& json, Additions added, Additions removed) {
  const Json::json_pointer listing("/advisor/added");
  Json config = Json::parse(json);
  for (const AdvisorConfig::Addition& addition : removed) {
    eraseFrom(config, listing,
              [&](const Json& entry) { return entry.value("id", "") == addition.id; });
    if (addition.list.empty()) continue;
    eraseFrom(config, Json::json_pointer(addition.list),
              [&](const Json& item) { return item == Json::parse(addition.item); });
  }
  for (const AdvisorConfig::Addition& addition : added) {
    config[listing].push_back({{"id", addition.id},
                               {"bytes", addition.size_bytes},
                               {"list", addition.list},
                               {"item", addition.item}});
    if (!addition.list.empty())
      config[Json::json_pointer(addition.list)].push_back(Json::parse(addition.item));
  }
  return config.dump();
}

}  // namespace

TableConfig withAdditions(const TableDefinition& table, Additions added, Additions removed) {
  std::string json;
  try {
    json = patched(table.config.json, added, removed);
  } catch (const Json::exception&) {
    fail(ErrorCode::kInvalidArgument,
         "advisor.added does not fit the config of {}: correct or remove it", table.name);
  }
  TableConfig config = valueOrFail(parseTableConfig(json, indexSyntaxes()));
  failIfError(checkTable(config, table.schema));
  return config;
}

}  // namespace gamay

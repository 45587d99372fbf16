#include "table/association_config.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "common/database_name.h"
#include "table/config_document.h"
#include "table/table_config.h"

namespace gamay {
namespace {

constexpr size_t kColumnsMax = 32;
constexpr std::array<std::string_view, 2> kIndexes = {"inverted", "range"};

AssociationConfig readAssociation(const ConfigNode& node, const TableConfig& config) {
  AssociationConfig association{
      .table = nameInDatabase(node["table"].text(), databaseOf(config.name)),
      .column = node["column"].text(),
      .keys = node["on"].textMap(),
      .is_sorted = node["sorted"].flag(false)};
  if (association.keys.empty())
    node["on"].reject(R"(name the join's keys, as in {"customer_id": "id"})");
  if (absl::EqualsIgnoreCase(TableName::parse(association.table).bare, config.name)) {
    node["table"].reject("name another table than this one");
  }
  for (const ConfigNode& index : node["indexes"].items()) {
    association.indexes.emplace_back(kIndexes.at(index.choice(kIndexes)));
  }
  return association;
}

}  // namespace

std::vector<AssociationConfig> readAssociations(const ConfigNode& table,
                                                const TableConfig& config) {
  const ConfigNode list = table["associatedColumns"];
  std::vector<AssociationConfig> associations;
  for (const ConfigNode& node : list.items()) associations.push_back(readAssociation(node, config));
  if (associations.empty()) return associations;
  if (config.upsert != nullptr || config.is_dimension_table) {
    list.refuse(
        "the rows of an upsert, dedup or dimension table must keep their order; use a materialized "
        "view");
  }
  if (associations.size() > kColumnsMax) list.reject(fmt::format("list at most {}", kColumnsMax));
  if (std::ranges::count(associations, true, &AssociationConfig::is_sorted) > 1) {
    list.reject("only one column can be sorted");
  }
  return associations;
}

std::vector<AssociationConfig> associationsOf(const TableConfig& config) {
  if (!absl::StrContains(config.json, R"("associatedColumns")")) return {};
  ConfigDocument document(config.json, /*is_stored=*/true);
  auto read = catchFailure([&] { return readAssociations(document.root(), config); });
  return read.ok() ? *std::move(read) : std::vector<AssociationConfig>();
}

}  // namespace gamay

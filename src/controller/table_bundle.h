// A schema with its tables, as /tableConfigs and CREATE TABLE give them. These throw a Failure.
#pragma once

#include "controller/rest.h"

namespace gamay {

struct TableBundle {
  std::string name;
  Schema schema;
  std::vector<TableConfig> tables;
  std::vector<IgnoredKey> ignored;

  // Without secrets.
  Json toJson() const;
};

Json publicJson(const TableConfig& config);

// Refuses a config that `user` may not give, or that asks for what this cluster does not offer.
void admitConfig(const ControllerContext& context, const User& user, TableConfig& config);

// Refuses associated columns of a dimension that `user` may not read, or that does not fit.
void checkAssociations(const ControllerContext& context, const User& user,
                       const TableConfig& config, const Schema& schema);

// With `replaced`, a table that exists there is read as an update of it.
TableBundle parseBundle(const ControllerContext& context, std::string_view json, const User& user,
                        const ClusterState* replaced = nullptr);

void addBundle(const ClusterState& state, Transaction& transaction, const TableBundle& bundle,
               WallTime now);

}  // namespace gamay

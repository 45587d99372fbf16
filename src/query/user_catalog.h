// The tables as one user's query sees them. Every name that the planner resolves passes through
// here, whether it stands in a join, a view or a LOOKUP, so this is where reading is permitted.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "query/coordinator.h"
#include "query/system_tables.h"

namespace gamay {

class LakeTables;

// For one thread. Its arguments must outlive it.
class UserCatalog final : public Catalog {
 public:
  UserCatalog(const Catalog& stored, const QueryRequest& request, ClusterMember& member,
              LakeTables* lake = nullptr)
      : stored_(stored),
        user_(*request.user),
        extra_tables_(&request.extra_tables),
        member_(&member),
        lake_(lake) {}
  // For anyone, and with no rows in the system tables.
  explicit UserCatalog(const Catalog& stored) : stored_(stored), user_(*User::unrestricted()) {}

  // Throws a kAccessDenied Failure for a name that the user may not read, whether or not it exists.
  std::shared_ptr<const CatalogTable> findTable(std::string_view name) const override;
  std::vector<std::string> tableNames() const override;
  std::optional<CatalogView> findView(std::string_view name) const override;
  std::shared_ptr<const TableStatistics> statisticsOf(std::string_view table) const override;
  TableLayout layoutOf(std::span<const std::string> tables) const override {
    return stored_.layoutOf(tables);
  }
  const ObservedRows* observedRows() const override { return stored_.observedRows(); }

 private:
  void requireReading(const CatalogTable& table) const;
  std::shared_ptr<const CatalogTable> makeTable(const std::string& name) const;

  const Catalog& stored_;
  const User& user_;
  const ExtraTables* const extra_tables_ = nullptr;
  ClusterMember* const member_ = nullptr;
  LakeTables* const lake_ = nullptr;
  // So that a query which reads one twice sees the same rows.
  mutable std::map<std::string, std::shared_ptr<const CatalogTable>> made_;
};

}  // namespace gamay

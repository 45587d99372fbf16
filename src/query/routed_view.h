// One materialized view in one state of the cluster: which of its parts a query may read, and what
// is then left of the fact table.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cluster/view_parts.h"
#include "planner/views/table_views.h"
#include "query/named_route.h"

namespace gamay {

class ClusterMember;
class RoutingSnapshot;

// Safe to call from any thread. It does nothing until it is asked.
class RoutedView {
 public:
  // Those that a query need not read if all the parts are usable. Two with the same are the same.
  struct Tables {
    std::shared_ptr<const CatalogTable> fact_catalog;
    NamedRoute fact;
    std::vector<std::shared_ptr<const TableRoute>> dimensions;
    std::shared_ptr<const CatalogTable> storage_catalog;  // These two are null until it is made.
    std::shared_ptr<const TableRoute> storage;

    // An error if the view cannot be kept of them as they are.
    static Result<Tables> of(const ViewShape& shape, const RoutingSnapshot& routing);
    bool operator==(const Tables& other) const;
  };

  // `previous` may be nullptr.
  RoutedView(std::shared_ptr<const ViewShape> shape, Tables tables, const RoutedView* previous);

  const std::shared_ptr<const ViewShape>& shape() const { return shape_; }
  const Tables& tables() const { return tables_; }
  const std::vector<FactSegment>& factSegments() const { return survey().facts; }
  const std::vector<ViewPart>& parts() const { return survey().parts; }

  // False for a segment of which a hybrid table's time boundary hides rows. No part may cover it.
  bool canCover(const FactSegment& fact) const;

  ViewCoverage coverage(const ViewFacts& needed) const;
  // Of a table that coverage() has given. nullptr for any other name.
  const NamedRoute* findRoute(std::string_view name) const;
  // That of the view which gave the name.
  static std::optional<uint64_t> signatureIn(std::string_view name);

  // The current parts whose rows upserts have since replaced. It asks the servers.
  std::vector<const ViewPart*> findOutdatedParts(const ClusterMember& member) const;
  // Leaves those out of coverage() for a while.
  void doubt(std::span<const ViewPart* const> parts) const;

 private:
  struct Survey {
    std::vector<FactSegment> facts;
    uint64_t dimensions_version = 0;
    std::vector<ViewPart> parts;
    std::vector<bool> is_readable;  // For each part.
  };
  struct Doubts;

  const Survey& survey() const;
  std::vector<bool> findReadable(const std::vector<ViewPart>& parts) const;
  ViewCoverage divide(const std::vector<bool>& is_usable) const;
  std::shared_ptr<const CatalogTable> addTable(std::string_view label, const CatalogTable& whole,
                                               NamedRoute named, SegmentChoice choice) const;

  const std::shared_ptr<const ViewShape> shape_;
  const Tables tables_;
  const std::shared_ptr<Doubts> doubts_;  // They outlast a state.

  mutable std::once_flag is_surveyed_;
  mutable Survey survey_;
  mutable std::mutex mutex_;                                     // Guards the two below.
  mutable std::map<std::vector<bool>, ViewCoverage> coverages_;  // By the parts that they use.
  mutable std::map<std::string, NamedRoute, std::less<>> routes_;
};

}  // namespace gamay

// A catalog of no tables, for expressions and plans that need none or bring their own.
#pragma once

#include "planner/catalog.h"

namespace gamay {

class EmptyCatalog final : public Catalog {
 public:
  std::shared_ptr<const CatalogTable> findTable(std::string_view /*name*/) const override {
    return nullptr;
  }
  std::vector<std::string> tableNames() const override { return {}; }
};

}  // namespace gamay

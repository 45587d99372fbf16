// Tables whose rows are known when a query is planned, as the system tables' are. A scan of one
// becomes VALUES, so the engine needs to know nothing of them.
#pragma once

#include <concepts>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>

#include "common/batch.h"
#include "planner/catalog.h"

namespace gamay {

class ExprBuilder;
namespace logical {
struct Query;
}

class GivenTable {
 public:
  // In its column's physical form.
  struct Cell {
    Cell(std::nullopt_t /*null*/) {}
    Cell(std::integral auto integer) : value(static_cast<int64_t>(integer)) {}
    Cell(double real) : value(real) {}
    template <std::convertible_to<std::string_view> Text>
    Cell(const Text& text) : value(std::string_view(text)) {}
    template <typename T>
    Cell(const std::optional<T>& maybe) : Cell(maybe ? Cell(*maybe) : Cell(std::nullopt)) {}

    std::variant<std::monostate, int64_t, double, std::string_view> value;
  };
  static Cell nullIfEmpty(std::string_view text) {
    return text.empty() ? Cell(std::nullopt) : text;
  }

  using Columns = std::vector<std::pair<std::string_view, Type>>;
  explicit GivenTable(const Columns& columns);

  void add(std::initializer_list<Cell> row);
  std::shared_ptr<const CatalogTable> finish(std::string_view name) &&;

 private:
  CatalogTable table_;
  Batch rows_;
};

// Leaves no scan of one.
void expandGivenTables(logical::Query& query, ExprBuilder& builder);

}  // namespace gamay

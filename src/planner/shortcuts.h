// What a plan takes from materialized views and associated columns, in place of its tables.
#pragma once

#include <string>
#include <vector>

namespace gamay {

struct Shortcuts {
  struct View {
    std::string name;
    bool is_used = false;
    std::string remark;  // Only for an EXPLAIN: how much it covers, or why it is not used.
  };

  std::vector<View> views;
  // As CatalogTable::name. The first are all those that views stand for, scanned or not. Of the
  // second, something stored was computed from the very files that are now recorded.
  std::vector<std::string> replaced_tables;
  std::vector<std::string> pinned_tables;

  bool areUsed() const { return !replaced_tables.empty() || !pinned_tables.empty(); }
};

}  // namespace gamay

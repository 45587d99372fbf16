// The items of a SELECT with its stars written out, and the ways in which other clauses name them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "planner/binder/bind_context.h"
#include "sql/syntax.h"

namespace gamay {

// Rejects `next` if the list already has kListItemsMax items.
void checkRoom(ExprBuilder& builder, size_t items, const sql::Node& next, std::string_view list);

// It points into its own members, and into what it is given.
class SelectList {
 public:
  SelectList(ExprBuilder& builder, const sql::Select& select, Scope& scope);
  SelectList(const SelectList&) = delete;
  SelectList& operator=(const SelectList&) = delete;

  std::span<const sql::SelectItem* const> items() const { return items_; }
  bool isFromStar(size_t item) const { return is_from_star_[item]; }

  // Among the items, its time stands in its place.
  const sql::Node* gapfill() const { return gapfill_; }
  uint32_t gapfillItem() const { return gapfill_item_; }

  // The item that a whole number in GROUP BY or ORDER BY stands for.
  std::optional<size_t> findOrdinal(const sql::Node& node) const;
  // The item that has a bare name as its alias, or else the only column of that name among them.
  std::optional<size_t> findName(const sql::Node& name) const;
  // As GAPFILL names one: as the result does, or else as the column that it selects.
  size_t findForGapfill(const sql::Node& name, std::span<const NamedColumn> result) const;

 private:
  ExprBuilder& builder_;
  std::vector<const sql::SelectItem*> items_;
  std::vector<bool> is_from_star_;
  const sql::Node* gapfill_ = nullptr;
  uint32_t gapfill_item_ = 0;
  sql::SelectItem gapfill_time_;
};

}  // namespace gamay

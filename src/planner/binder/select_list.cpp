#include "planner/binder/select_list.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "common/value_text.h"
#include "planner/binder/gapfill_call.h"
#include "sql/parser.h"

namespace gamay {
namespace {

bool selects(const sql::SelectItem& item, const sql::Node& name) {
  return item.expression.kind == sql::NodeKind::kName &&
         absl::EqualsIgnoreCase(item.expression.text, name.text);
}

}  // namespace

void checkRoom(ExprBuilder& builder, size_t items, const sql::Node& next, std::string_view list) {
  builder.moveTo(next.position);
  if (items >= kListItemsMax) builder.reject("{} can have at most {} items", list, kListItemsMax);
}

SelectList::SelectList(ExprBuilder& builder, const sql::Select& select, Scope& scope)
    : builder_(builder) {
  for (const sql::SelectItem& item : select.items) {
    const sql::Node& node = item.expression;
    checkRoom(builder, items_.size(), node, "the select list");
    if (sql::isGapfill(node)) {
      if (gapfill_ != nullptr) builder.reject("a query can have only one GAPFILL");
      gapfill_ = &node;
      gapfill_item_ = static_cast<uint32_t>(items_.size());
      gapfill_time_ = timeItemOf(item);
      items_.push_back(&gapfill_time_);
    } else if (node.kind == sql::NodeKind::kStar) {
      std::ranges::copy(scope.expand(node), std::back_inserter(items_));
    } else {
      items_.push_back(&item);
    }
    is_from_star_.resize(items_.size(), node.kind == sql::NodeKind::kStar);
  }
}

std::optional<size_t> SelectList::findOrdinal(const sql::Node& node) const {
  if (node.kind != sql::NodeKind::kNumber) return std::nullopt;
  const std::optional<int64_t> ordinal = parseInteger(node.text);
  if (!ordinal) return std::nullopt;
  if (*ordinal < 1 || *ordinal > std::ssize(items_)) {
    builder_.reject("there is no select item {}: they are numbered from 1 to {}", *ordinal,
                    items_.size());
  }
  return *ordinal - 1;
}

std::optional<size_t> SelectList::findName(const sql::Node& name) const {
  if (name.kind != sql::NodeKind::kName || !name.qualifier.empty()) return std::nullopt;
  std::vector<size_t> columns;
  for (size_t i = 0; i < items_.size(); ++i) {
    const sql::SelectItem& item = *items_[i];
    if (item.alias && absl::EqualsIgnoreCase(*item.alias, name.text)) return i;
    if (!item.alias && selects(item, name)) columns.push_back(i);
  }
  return columns.size() == 1 ? std::optional(columns[0]) : std::nullopt;
}

size_t SelectList::findForGapfill(const sql::Node& name,
                                  std::span<const NamedColumn> result) const {
  if (name.kind != sql::NodeKind::kName) return items_.size();
  for (size_t i = 0; i < items_.size(); ++i) {
    if (absl::EqualsIgnoreCase(result[i].name, name.text)) return i;
  }
  return std::ranges::find_if(items_, [&](const auto* item) { return selects(*item, name); }) -
         items_.begin();
}

}  // namespace gamay

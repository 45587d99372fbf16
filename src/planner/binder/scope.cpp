#include "planner/binder/scope.h"

#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/database_name.h"
#include "common/suggest.h"
#include "common/value_text.h"
#include "planner/binder/suggestion.h"

namespace gamay {
namespace {

bool sameName(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase(a, b);
}

// Whether `whole` is `last`, after some parts that each end in a dot.
bool endsInParts(std::string_view whole, std::string_view last) {
  return whole.size() > last.size() && whole[whole.size() - last.size() - 1] == '.' &&
         absl::EndsWithIgnoreCase(whole, last);
}

bool answersTo(const Scope::Table& table, std::string_view qualifier) {
  return sameName(table.qualifier, withoutDefaultDatabase(qualifier)) ||
         (table.is_stored && endsInParts(table.qualifier, qualifier));
}

}  // namespace

Scope::Scope(Table table, const std::vector<NamedColumn>& columns) {
  tables_.push_back(std::move(table));
  entries_.reserve(columns.size());
  for (const NamedColumn& column : columns) entries_.push_back({.column = column, .table = 0});
}

void Scope::append(const Scope& right, sql::Position position) {
  const auto first_table = static_cast<uint32_t>(tables_.size());
  for (const Table& table : right.tables_) {
    if (!table.qualifier.empty() && hasTable(table.qualifier)) {
      sql::failAt(position, ErrorCode::kSqlValidation,
                  "two tables are called {}; give one an alias", quoteForMessage(table.qualifier));
    }
    tables_.push_back(table);
  }
  for (Entry entry : right.entries_) {
    if (entry.table != kNoTable) entry.table += first_table;
    entries_.push_back(entry);
  }
}

void Scope::putFirst(const std::vector<NamedColumn>& merged) {
  std::vector<Entry> first;
  for (const NamedColumn& column : merged) {
    for (Entry& entry : entries_) entry.needs_qualifier |= sameName(entry.column.name, column.name);
    first.push_back({.column = column});
  }
  entries_.insert(entries_.begin(), first.begin(), first.end());
}

void Scope::allowNulls() {
  for (Entry& entry : entries_) entry.column.is_never_null = false;
}

void Scope::readSpans() {
  for (Entry& entry : entries_) {
    entry.column.variable = entry.column.span.value_or(entry.column.variable);
  }
}

bool Scope::hasTable(std::string_view qualifier) const {
  return std::ranges::any_of(tables_,
                             [&](const Table& table) { return answersTo(table, qualifier); });
}

bool Scope::isReachedBy(const Entry& entry, std::string_view qualifier) const {
  if (qualifier.empty()) return !entry.needs_qualifier;
  return entry.table != kNoTable && answersTo(tables_[entry.table], qualifier);
}

const NamedColumn* Scope::find(const sql::Node& name) const {
  if (const auto star = star_positions_.find(&name); star != star_positions_.end()) {
    return &entries_[star->second].column;
  }
  if (const NamedColumn* column = findAs(name, name.qualifier, name.text)) return column;
  // A field of a struct is a hidden column whose name has dots. Any table's name comes before it.
  const std::string whole = name.qualifier + '.' + name.text;
  for (size_t end = name.qualifier.size(); end > 0;) {
    const size_t dot = whole.rfind('.', end - 1);
    end = dot == std::string::npos ? 0 : dot;
    const std::string_view qualifier = std::string_view(whole).substr(0, end);
    const NamedColumn* column = findAs(name, qualifier, std::string_view(whole).substr(dot + 1));
    if (column != nullptr && column->is_hidden) return column;
  }
  return nullptr;
}

const NamedColumn* Scope::findAs(const sql::Node& name, std::string_view qualifier,
                                 std::string_view column) const {
  const Entry* found = nullptr;
  for (const Entry& entry : entries_) {
    if (!sameName(entry.column.name, column) || !isReachedBy(entry, qualifier)) continue;
    if (found == nullptr) {
      found = &entry;
    } else if (entry.table != found->table || entry.table == kNoTable ||
               !tables_[entry.table].is_stored) {  // Which may list a hidden column twice.
      rejectAmbiguous(name, *found, entry);
    }
  }
  return found == nullptr ? nullptr : &found->column;
}

void Scope::rejectAmbiguous(const sql::Node& name, const Entry& a, const Entry& b) const {
  const auto qualifier_of = [&](const Entry& entry) -> std::string_view {
    return entry.table == kNoTable ? std::string_view() : tables_[entry.table].qualifier;
  };
  std::string fix = "give the tables aliases, and write one before it";
  if (a.table == b.table && a.table != kNoTable) {
    fix = "the subquery has two columns of that name; give one an alias";
  } else if (!qualifier_of(a).empty() && !qualifier_of(b).empty()) {
    fix = fmt::format("write {0}.{2} or {1}.{2}", qualifier_of(a), qualifier_of(b), a.column.name);
  }
  sql::failAt(name.position, ErrorCode::kSqlValidation, "the column {} is ambiguous: {}",
              quoteForMessage(name.text), fix);
}

const NamedColumn& Scope::require(const sql::Node& name) const {
  if (const NamedColumn* column = find(name)) return *column;
  if (tables_.empty()) {
    sql::failAt(name.position, ErrorCode::kUnknownColumn,
                "unknown column {}: the query has no FROM clause", quoteForMessage(name.text));
  }
  requireTable(name);
  std::vector<std::string_view> titles;
  for (const Table& table : tables_) {
    if (name.qualifier.empty() || answersTo(table, name.qualifier))
      titles.emplace_back(table.title);
  }
  std::vector<std::string> names;
  for (const size_t position : starPositions(name.qualifier)) {
    names.emplace_back(entries_[position].column.name);
  }
  sql::failAt(name.position, ErrorCode::kUnknownColumn, "unknown column {} in table{} '{}'{}",
              quoteForMessage(name.text), titles.size() == 1 ? "" : "s", fmt::join(titles, "', '"),
              didYouMean(closestName(name.text, names)));
}

void Scope::requireTable(const sql::Node& qualified) const {
  if (qualified.qualifier.empty() || hasTable(qualified.qualifier)) return;
  std::vector<std::string_view> names;
  names.reserve(tables_.size());
  for (const Table& table : tables_) {
    names.emplace_back(table.qualifier.empty() ? table.title : table.qualifier);
  }
  sql::failAt(qualified.position, ErrorCode::kUnknownColumn,
              "{} is not {}, which this query calls '{}'; a column with a dot in its name needs "
              "double quotes",
              quoteForMessage(qualified.qualifier),
              names.size() == 1 ? "the table" : "among the tables here", fmt::join(names, "', '"));
}

std::vector<size_t> Scope::starPositions(std::string_view qualifier) const {
  std::vector<size_t> positions;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].column.is_hidden && isReachedBy(entries_[i], qualifier))
      positions.push_back(i);
  }
  for (auto run = positions.begin(); run != positions.end();) {
    const uint32_t table = entries_[*run].table;
    const auto end =
        std::find_if(run, positions.end(), [&](size_t i) { return entries_[i].table != table; });
    if (table != kNoTable && tables_[table].sorts_star) {
      std::stable_sort(run, end, [&](size_t a, size_t b) {
        return entries_[a].column.name < entries_[b].column.name;
      });
    }
    run = end;
  }
  return positions;
}

std::vector<NamedColumn> Scope::visibleColumns() const {
  std::vector<NamedColumn> columns;
  for (const size_t position : starPositions("")) columns.push_back(entries_[position].column);
  return columns;
}

std::vector<const sql::SelectItem*> Scope::expand(const sql::Node& star) {
  if (tables_.empty()) {
    sql::failAt(star.position, ErrorCode::kSqlValidation, "* needs a FROM clause");
  }
  requireTable(star);
  std::vector<const sql::SelectItem*> items;
  for (const size_t position : starPositions(star.qualifier)) {
    sql::SelectItem& item = *star_items_.emplace_back(std::make_shared<sql::SelectItem>());
    item.expression = {.kind = sql::NodeKind::kName,
                       .position = star.position,
                       .text = std::string(entries_[position].column.name)};
    star_positions_.emplace(&item.expression, position);
    items.push_back(&item);
  }
  return items;
}

}  // namespace gamay

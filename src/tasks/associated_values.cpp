#include "tasks/associated_values.h"

#include "cluster/view_parts.h"
#include "common/bits.h"
#include "segment/remote_rows.h"
#include "tasks/row_copy.h"

namespace gamay {
namespace {

std::vector<Type> keyTypesOf(const Association& association) {
  std::vector<Type> types;
  types.reserve(association.keys.size());
  for (const auto& [own, other] : association.keys)
    types.push_back(other->type == TypeId::kInt ? TypeId::kLong : other->type);
  return types;
}

// Flat, and with texts of its own.
Vector readFlat(const Segment& segment, const Field& field, std::span<const RowId> rows) {
  Vector flat(field.type);
  const Column* column = segment.findColumn(columnIdFor(field.name));
  while (column == nullptr && flat.size() < rows.size()) {
    flat.pushValue(field.default_value);
    flat.markLastNull();
  }
  if (column == nullptr) return flat;
  Vector stored(field.type);
  column->read(rows, /*with_nulls=*/true, stored);
  flat.append(stored, Selection::first(rows.size()));
  return flat;
}

}  // namespace

AssociatedValues::AssociatedValues(TaskAttempt& attempt, const Association& association)
    : association_(association),
      keys_(keyTypesOf(association)),
      values_(association.column->type),
      memory_(attempt.memory(), MemoryUse::kIngestion) {
  values_.pushValue(association.column->default_value);
  values_.markLastNull();
  FetchRequest request = attempt.requestFor({columnIdFor(association.column->name)});
  for (const auto& [own, other] : association.keys)
    request.columns.push_back(columnIdFor(other->name));
  const auto add_piece = [&](const PinnedSegment& piece) {
    forEachBatch(piece.row_count, [&](std::span<const RowId> rows) {
      attempt.checkLease();
      std::vector<RowId> live(rows.begin(), rows.end());
      if (piece.live_rows)
        std::erase_if(live, [&](RowId row) { return !testBit(piece.live_rows->data(), row); });
      if (!live.empty()) addDimensionRows(*piece.segment, live);
    });
  };
  for (const FactSegment& each : factSegmentsOf(*association.dimension))
    forEachPiece(openWithAllColumns(attempt, *each.table, *each.segment), request, add_piece);
}

// A dialect that hides nulls joins a null key as the default that it holds. So such a row shares
// the default's group, and leaves its value unknown.
void AssociatedValues::addDimensionRows(const Segment& segment, std::span<const RowId> rows) {
  findGroups(segment, rows, /*is_dimension=*/true);
  const Vector values = readFlat(segment, *association_.column, rows);
  for (uint32_t i = 0; i < rows.size(); ++i) {
    const bool is_first = groups_[i] == value_rows_.size();
    if (is_first) value_rows_.emplace_back();
    const bool is_known = is_first && !has_null_key_[i] && !values.isNull(i);
    value_rows_[groups_[i]] = is_known ? static_cast<uint32_t>(values_.size()) : kUnknown;
    if (is_known) values_.append(values, {&i, 1});
  }
}

void AssociatedValues::read(const Segment& facts, std::span<const RowId> rows, Vector& out) {
  findGroups(facts, rows, /*is_dimension=*/false);
  for (size_t i = 0; i < rows.size(); ++i) {
    groups_[i] =
        groups_[i] < value_rows_.size() && !has_null_key_[i] ? value_rows_[groups_[i]] : kUnknown;
  }
  out.gather(values_, Selection::of(groups_));
}

void AssociatedValues::findGroups(const Segment& segment, std::span<const RowId> rows,
                                  bool is_dimension) {
  std::vector<Vector> keys;
  keys.reserve(association_.keys.size());
  std::vector<const Vector*> columns;
  has_null_key_.assign(rows.size(), false);
  for (const auto& [own, other] : association_.keys) {
    Vector& key = keys.emplace_back(readFlat(segment, is_dimension ? *other : *own, rows));
    for (size_t i = 0; i < rows.size(); ++i) has_null_key_[i] = has_null_key_[i] || key.isNull(i);
    key.dropNulls();
    columns.push_back(&key);
  }
  groups_.resize(rows.size());
  keys_.assignGroups(columns, rows.size(), groups_.data());
  failIfError(memory_.resize(keys_.memoryBytes() + values_.memoryBytes() +
                             (value_rows_.size() * sizeof(uint32_t))));
}

}  // namespace gamay

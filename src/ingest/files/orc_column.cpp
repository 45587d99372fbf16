#include "ingest/files/orc_column.h"

#include <orc/Type.hh>
#include <orc/Vector.hh>

#include <algorithm>
#include <ranges>

#include "common/value_text.h"
#include "ingest/files/file_reader.h"
#include "ingest/files/json_value_writer.h"

namespace gamay {
namespace {

constexpr uint64_t kSmallDecimalDigitsMax = 18;
constexpr int32_t kDecimalDigitsMax = 38;
constexpr int64_t kNanosPerSecond = 1'000'000'000;

template <typename Batch>
const Batch& as(const orc::ColumnVectorBatch& batch) {
  return static_cast<const Batch&>(batch);
}

bool isNull(const orc::ColumnVectorBatch& batch, uint64_t at) {
  return batch.hasNulls && batch.notNull[at] == 0;
}

bool isText(const orc::Type& type) {
  return type.getKind() == orc::STRING || type.getKind() == orc::VARCHAR ||
         type.getKind() == orc::CHAR;
}

bool isBytes(const orc::Type& type) {
  return type.getKind() == orc::BINARY || type.getKind() == orc::GEOMETRY ||
         type.getKind() == orc::GEOGRAPHY;
}

bool isInteger(const orc::Type& type) {
  const orc::TypeKind kind = type.getKind();
  return kind == orc::BYTE || kind == orc::SHORT || kind == orc::INT || kind == orc::LONG;
}

bool isTimestamp(const orc::Type& type) {
  return type.getKind() == orc::TIMESTAMP || type.getKind() == orc::TIMESTAMP_INSTANT;
}

// The oldest files give no precision.
bool isSmallDecimal(const orc::Type& type) {
  return type.getKind() == orc::DECIMAL && type.getPrecision() > 0 &&
         type.getPrecision() <= kSmallDecimalDigitsMax;
}

// ORC has no such type, so Iceberg marks its binary columns.
bool isUuid(const orc::Type& type) {
  static const std::string kKey = "iceberg.binary-type";
  return type.hasAttributeKey(kKey) && type.getAttributeValue(kKey) == "UUID";
}

std::string_view textAt(const orc::ColumnVectorBatch& batch, uint64_t at) {
  const auto& texts = as<orc::StringVectorBatch>(batch);
  return {texts.data[at], static_cast<size_t>(texts.length[at])};
}

// A value, found through any unions.
struct Cell {
  const orc::Type* type;
  const orc::ColumnVectorBatch* batch;
  uint64_t at;

  Cell(const orc::Type& start_type, const orc::ColumnVectorBatch& start, uint64_t position)
      : type(&start_type), batch(&start), at(position) {
    while (kind() == orc::UNION && !isNull(*batch, at)) {
      const auto& choices = as<orc::UnionVectorBatch>(*batch);
      type = type->getSubtype(choices.tags[at]);
      batch = choices.children[choices.tags[at]];
      at = choices.offsets[at];
    }
  }

  orc::TypeKind kind() const { return type->getKind(); }
  bool isNested() const {
    return kind() == orc::LIST || kind() == orc::MAP || kind() == orc::STRUCT;
  }

  template <typename Visit>
  void forEachElement(Visit visit) const {
    const auto& lists = as<orc::ListVectorBatch>(*batch);
    for (int64_t i = lists.offsets[at]; i < lists.offsets[at + 1]; ++i) {
      visit(Cell(*type->getSubtype(0), *lists.elements, i));
    }
  }
};

// In the finest unit in which it fits.
template <typename Writer>
void addTimestamp(int64_t seconds, int64_t nanos, Writer& writer) {
  for (int64_t unit = 1; unit < kNanosPerSecond; unit *= 1000) {
    if (int64_t count = 0; !__builtin_mul_overflow(seconds, kNanosPerSecond / unit, &count) &&
                           !__builtin_add_overflow(count, nanos / unit, &count)) {
      return writer.addInstant(count, std::chrono::nanoseconds(unit));
    }
  }
  writer.addInstant(seconds, std::chrono::seconds(1));
}

template <typename Writer>
void addScalar(const Cell& cell, Writer& writer) {
  const auto& [type, batch, at] = cell;
  if (isText(*type)) return writer.addUncheckedText(textAt(*batch, at));
  if (isBytes(*type)) {
    const std::string_view bytes = textAt(*batch, at);
    if (bytes.size() != kUuidBytes || !isUuid(*type)) return writer.addBytes(bytes);
    return writer.addUuid(std::span(bytes).first<kUuidBytes>());
  }
  if (isTimestamp(*type)) {
    const auto& times = as<orc::TimestampVectorBatch>(*batch);
    return addTimestamp(times.data[at], times.nanoseconds[at], writer);
  }
  if (isSmallDecimal(*type)) {
    const auto& decimals = as<orc::Decimal64VectorBatch>(*batch);
    return writer.addDecimal(decimals.values[at], static_cast<uint8_t>(decimals.scale));
  }
  switch (cell.kind()) {
    case orc::DECIMAL: {
      const auto& decimals = as<orc::Decimal128VectorBatch>(*batch);
      return writer.addNumber(decimals.values[at].toDecimalString(decimals.scale));
    }
    case orc::FLOAT:
      return writer.addFloat(static_cast<float>(as<orc::DoubleVectorBatch>(*batch).data[at]));
    case orc::DOUBLE:
      return writer.addReal(as<orc::DoubleVectorBatch>(*batch).data[at]);
    case orc::BOOLEAN:
      return writer.addBoolean(as<orc::LongVectorBatch>(*batch).data[at] != 0);
    case orc::DATE:
      return writer.addDate(as<orc::LongVectorBatch>(*batch).data[at]);
    default:
      return writer.addInteger(as<orc::LongVectorBatch>(*batch).data[at]);
  }
}

void appendJson(JsonValueWriter& json, const Cell& cell) {
  const orc::Type& type = *cell.type;
  if (isNull(*cell.batch, cell.at)) return json.addNull();
  if (!cell.isNested()) return addScalar(cell, json);
  json.open(cell.kind() == orc::LIST ? '[' : '{');
  if (cell.kind() == orc::LIST) {
    cell.forEachElement([&](const Cell& element) { appendJson(json, element); });
  } else if (cell.kind() == orc::MAP) {
    const auto& maps = as<orc::MapVectorBatch>(*cell.batch);
    for (int64_t i = maps.offsets[cell.at]; i < maps.offsets[cell.at + 1]; ++i) {
      json.addKeyFrom(
          [&](JsonValueWriter& key) { appendJson(key, Cell(*type.getSubtype(0), *maps.keys, i)); });
      appendJson(json, Cell(*type.getSubtype(1), *maps.elements, i));
    }
  } else {
    for (uint64_t i = 0; i < type.getSubtypeCount(); ++i) {
      json.addKey(type.getFieldName(i));
      appendJson(json, Cell(*type.getSubtype(i), *as<orc::StructVectorBatch>(*cell.batch).fields[i],
                            cell.at));
    }
  }
  json.close(cell.kind() == orc::LIST ? ']' : '}');
}

bool fill(const orc::Type& type, const orc::ColumnVectorBatch& batch, size_t count,
          ColumnWriter& column) {
  Buffer<uint8_t> nulls;
  for (size_t i = 0; batch.hasNulls && i < count; ++i) nulls.push(isNull(batch, i) ? 1 : 0);
  if (isInteger(type) || (type.getKind() == orc::DATE && column.field().type.id == TypeId::kDate)) {
    return column.fillWithNumbers(std::span(as<orc::LongVectorBatch>(batch).data.data(), count),
                                  nulls.data());
  }
  if (type.getKind() == orc::DOUBLE) {
    return column.fillWithNumbers(std::span(as<orc::DoubleVectorBatch>(batch).data.data(), count),
                                  nulls.data());
  }
  if (isSmallDecimal(type)) {
    const auto& decimals = as<orc::Decimal64VectorBatch>(batch);
    return column.fillWithDecimals({decimals.values.data(), count},
                                   static_cast<uint8_t>(decimals.scale), nulls.data());
  }
  if (!isText(type)) return false;
  Buffer<std::string_view> texts;
  texts.resize(count);
  for (size_t i = 0; i < count; ++i) texts[i] = isNull(batch, i) ? "" : textAt(batch, i);
  return std::ranges::all_of(texts, isValidUtf8) && column.fillWithTexts(texts, nulls.data());
}

bool areSoundOffsets(const orc::DataBuffer<int64_t>& offsets, uint64_t count) {
  return offsets[0] == 0 && std::ranges::is_sorted(std::span(offsets.data(), count + 1));
}

}  // namespace

bool isSoundOrcBatch(const orc::Type& type, const orc::ColumnVectorBatch& batch, uint64_t count) {
  if (count == 0) return true;
  if (count > batch.numElements) return false;
  const auto all_values = [&](auto is_sound) {
    return std::ranges::all_of(std::views::iota(uint64_t{0}, count),
                               [&](uint64_t at) { return isNull(batch, at) || is_sound(at); });
  };
  const auto all_children = [&](const auto& children, auto count_of) {
    return std::ranges::all_of(std::views::iota(size_t{0}, children.size()), [&](size_t i) {
      return isSoundOrcBatch(*type.getSubtype(i), *children[i], count_of(*children[i]));
    });
  };
  if (isText(type) || isBytes(type)) {
    return all_values([&](uint64_t at) { return textAt(batch, at).size() <= INT32_MAX; });
  }
  switch (type.getKind()) {
    case orc::DECIMAL:
      return type.getScale() <= kDecimalDigitsMax;
    case orc::LIST: {
      const auto& lists = as<orc::ListVectorBatch>(batch);
      return areSoundOffsets(lists.offsets, count) &&
             isSoundOrcBatch(*type.getSubtype(0), *lists.elements, lists.offsets[count]);
    }
    case orc::MAP: {
      const auto& maps = as<orc::MapVectorBatch>(batch);
      return areSoundOffsets(maps.offsets, count) &&
             isSoundOrcBatch(*type.getSubtype(0), *maps.keys, maps.offsets[count]) &&
             isSoundOrcBatch(*type.getSubtype(1), *maps.elements, maps.offsets[count]);
    }
    case orc::STRUCT:
      return all_children(as<orc::StructVectorBatch>(batch).fields,
                          [&](const auto& /*field*/) { return count; });
    case orc::UNION: {
      const auto& choices = as<orc::UnionVectorBatch>(batch);
      return all_values([&](uint64_t at) {
               return choices.tags[at] < choices.children.size() &&
                      choices.offsets[at] < choices.children[choices.tags[at]]->numElements;
             }) &&
             all_children(choices.children, [](const auto& choice) { return choice.numElements; });
    }
    default:
      return true;
  }
}

Type typeToHoldOrc(const orc::Type& type) {
  if (isText(type) || isUuid(type)) return TypeId::kString;
  if (isBytes(type)) return TypeId::kBytes;
  if (isTimestamp(type)) return TypeId::kTimestamp;
  if (isInteger(type)) return type.getKind() == orc::LONG ? TypeId::kLong : TypeId::kInt;
  if (isSmallDecimal(type) && type.getScale() <= type.getPrecision()) {
    return Type::decimal(static_cast<uint8_t>(type.getScale()));
  }
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return TypeId::kBoolean;
    case orc::FLOAT:
      return TypeId::kFloat;
    case orc::DOUBLE:
      return TypeId::kDouble;
    case orc::DECIMAL:
      return TypeId::kBigDecimal;
    case orc::DATE:
      return TypeId::kDate;
    case orc::UNION:
      return TypeId::kString;
    case orc::LIST:
      return typeToHoldListOf(typeToHoldOrc(*type.getSubtype(0)));
    default:
      return TypeId::kJson;
  }
}

void addOrcColumn(const orc::Type& type, const orc::ColumnVectorBatch& batch, size_t count,
                  ColumnWriter& column) {
  if (fill(type, batch, count, column)) return;
  JsonValueWriter json;
  const auto add_value = [&](const Cell& value) {
    if (isNull(*value.batch, value.at)) return;
    if (!value.isNested()) return addScalar(value, column);
    json.clear();
    appendJson(json, value);
    column.addNested(json.text());
  };
  for (size_t row = 0; row < count; ++row) {
    const Cell cell(type, batch, row);
    if (cell.kind() == orc::LIST && !isNull(*cell.batch, cell.at) && !column.keepsListsAsJson()) {
      cell.forEachElement(add_value);
    } else {
      add_value(cell);
    }
    column.endRow();
  }
}

}  // namespace gamay

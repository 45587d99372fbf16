#include "lake/lake_schema.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "common/checksum.h"
#include "common/value_text.h"
#include "ingest/files/file_reader.h"

namespace gamay {
namespace {

using Shape = LakeField::Shape;
using enum TypeId;

constexpr int64_t kSmallDecimalDigitsMax = 18;

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, TypeId>>({
    {"boolean", kBoolean},
    {"tinyint", kInt},
    {"smallint", kInt},
    {"byte", kInt},
    {"short", kInt},
    {"int", kInt},
    {"integer", kInt},
    {"long", kLong},
    {"bigint", kLong},
    {"float", kFloat},
    {"double", kDouble},
    {"date", kDate},
    {"timestamp", kTimestamp},
    {"timestamptz", kTimestamp},
    {"timestamp_ntz", kTimestamp},
    {"timestamp with local time zone", kTimestamp},
    {"string", kString},
    {"varchar", kString},
    {"char", kString},
    {"uuid", kString},
    {"time", kString},
    {"void", kString},
    {"binary", kBytes},
    {"fixed", kBytes},
});

Type decimalOf(std::span<const std::string_view> sizes) {
  const int64_t precision = sizes.empty() ? 10 : parseInteger(sizes[0]).value_or(INT64_MAX);
  const int64_t scale = sizes.size() < 2 ? 0 : parseInteger(sizes[1]).value_or(-1);
  const bool is_small = precision <= kSmallDecimalDigitsMax && scale >= 0 && scale <= precision;
  return is_small ? Type::decimal(static_cast<uint8_t>(scale)) : kBigDecimal;
}

void writeField(const LakeField& field, bool with_children, ByteWriter& out) {
  out.putText(field.name);
  out.put(field.shape);
  out.putType(field.type);
  out.put(field.form);
  out.put(field.id.has_value());
  out.put(field.id.value_or(0));
  out.put(static_cast<uint32_t>(field.stored_names.size()));
  for (const std::string& name : field.stored_names) out.putText(name);
  if (!with_children) return;
  out.put(static_cast<uint32_t>(field.children.size()));
  for (const LakeField& child : field.children) writeField(child, true, out);
}

std::vector<LakeField> readFields(ByteReader& in, int depth) {
  ByteReader::require(depth <= kLakeFieldDepthMax + 1, "fields that are nested too deeply");
  std::vector<LakeField> fields(in.getCount());
  for (LakeField& field : fields) {
    field = {std::string(in.getText()), in.getEnum(Shape::kMap), in.getType(),
             in.getEnum(LakeField::Form::kMicroseconds)};
    const bool has_id = in.get<bool>();
    if (const auto id = in.get<int32_t>(); has_id) field.id = id;
    for (uint32_t left = in.getCount(); left > 0; --left)
      field.stored_names.emplace_back(in.getText());
    field.children = readFields(in, depth + 1);
    ByteReader::require(field.shape < Shape::kList ||
                            field.children.size() == (field.shape == Shape::kList ? 1 : 2),
                        "a list or map without its fields");
  }
  return fields;
}

std::string describeType(const LakeField& field) {
  constexpr std::array kShapeNames = {"", "a struct", "a list", "a map"};
  return field.shape == Shape::kPrimitive ? field.type.name()
                                          : kShapeNames.at(static_cast<size_t>(field.shape));
}

bool canBeRead(const LakeField& stored, const LakeField& wanted) {
  if (stored.shape == Shape::kPrimitive && stored.type == kUnknown) return true;
  if (stored.shape != wanted.shape) return false;
  if (wanted.form == LakeField::Form::kMicroseconds) return stored.type == kTimestamp;
  if (wanted.shape == Shape::kList) return canBeRead(stored.children[0], wanted.children[0]);
  // Hive reads a wider file as its table's type. Here a value that does not fit fails the query.
  const auto is_decimal = [](Type type) { return type.id == kDecimal || type.id == kBigDecimal; };
  return wanted.shape != Shape::kPrimitive || widensTo(stored.type, wanted.type) ||
         (stored.type == kLong && wanted.type == kInt) ||
         (stored.type == kBytes && wanted.type == kString) ||
         (is_decimal(stored.type) && wanted.type == kBigDecimal);
}

}  // namespace

LakeField LakeField::primitive(std::string name, std::string_view type_name) {
  const std::string lower = absl::AsciiStrToLower(type_name);
  const std::vector<std::string_view> parts = absl::StrSplit(lower, absl::ByAnyChar("(),[]"));
  LakeField field{.name = std::move(name)};
  if (parts[0] == "decimal") {
    field.type = decimalOf(std::span(parts).subspan(1, std::max<size_t>(parts.size(), 2) - 2));
    return field;
  }
  const auto found =
      std::ranges::find(kTypeNames, parts[0], [](const auto& entry) { return entry.first; });
  if (found == kTypeNames.end()) {
    fail(ErrorCode::kUnsupported, "column {} has the type {}, which is not supported",
         quoteForMessage(field.name), quoteForMessage(type_name));
  }
  field.type = found->second;
  if (parts[0] == "uuid") field.form = Form::kUuid;
  if (parts[0] == "time") field.form = Form::kTimeOfDay;
  return field;
}

const LakeField* LakeField::findIn(std::span<const LakeField> stored) const {
  const auto first_that = [&](auto matches) {
    const auto found = std::ranges::find_if(stored, matches);
    return found == stored.end() ? nullptr : &*found;
  };
  if (id && first_that([](const LakeField& each) { return each.id.has_value(); }) != nullptr)
    return first_that([&](const LakeField& each) { return each.id == id; });
  for (const std::string& wanted : stored_names.empty() ? std::span(&name, 1) : stored_names) {
    const LakeField* found = first_that([&](const LakeField& each) { return each.name == wanted; });
    if (found == nullptr) {
      found = first_that(
          [&](const LakeField& each) { return absl::EqualsIgnoreCase(each.name, wanted); });
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

bool widensTo(Type stored, Type wanted) {
  if (stored == wanted || stored == kUnknown) return true;
  switch (stored.id) {
    case kInt:
      return wanted == kLong || wanted == kDouble || wanted == kBigDecimal;
    case kLong:
      return wanted == kBigDecimal;
    case kFloat:
      return wanted == kDouble;
    case kDecimal:
      return wanted == kBigDecimal || (wanted.id == kDecimal && wanted.scale > stored.scale);
    case kDate:
      return wanted == kTimestamp;
    case kJson:
      return wanted == kString;
    case kString:
      return wanted == kBytes;
    default:
      return false;
  }
}

FieldPath LakeColumn::findIn(std::span<const LakeField> stored) const {
  FieldPath found;
  for (const LakeField* step : path) {
    const LakeField* own = step->findIn(stored);
    if (own == nullptr || (own->shape == Shape::kPrimitive && own->type == kUnknown)) return {};
    if (!canBeRead(*own, *step)) {
      fail(ErrorCode::kUnsupported, "column {} is {} in the table, but {} in the file",
           quoteForMessage(step->name), describeType(*step), describeType(*own));
    }
    found.push_back(own);
    stored = own->children;
  }
  return found;
}

LakeSchema::LakeSchema(std::vector<LakeField> fields, bool lists_as_json)
    : fields_(std::move(fields)), lists_as_json_(lists_as_json) {
  if (fields_.empty()) fail(ErrorCode::kUnsupported, "the table has no column");
  for (const LakeField& field : fields_) {
    if (find(columnIdFor(field.name)) != nullptr) {
      fail(ErrorCode::kUnsupported, "two columns are called {}, and SQL ignores their case",
           quoteForMessage(field.name));
    }
    addColumn(field.name, {&field});
  }
  for (size_t i = 0; i < columns_.size(); ++i) addMembersOf(i);
  ByteWriter content;
  write(content);
  fingerprint_ = checksumOf(content.bytes());
}

void LakeSchema::addColumn(std::string name, FieldPath path) {
  const LakeField& source = *path.back();
  Type type = source.type == kUnknown ? kString : source.type;
  if (source.shape != Shape::kPrimitive) type = kJson;
  if (source.shape == Shape::kList && !lists_as_json_) {
    const LakeField& element = source.children.front();
    if (element.shape == Shape::kPrimitive && element.form == LakeField::Form::kPlain)
      type = typeToHoldListOf(element.type == kUnknown ? kString : element.type);
  }
  ByteWriter content;
  content.putType(type);
  for (const LakeField* step : path) writeField(*step, step == &source, content);

  const ColumnId id = columnIdFor(name);
  by_id_[id] = columns_.size();
  if (source.id) by_field_id_[*source.id] = columns_.size();
  Field field = plainField(std::move(name), type);
  if (source.form == LakeField::Form::kMicroseconds)
    field.format = valueOrFail(DateTimeFormat::parse("EPOCH|MICROSECONDS"));
  columns_.push_back({std::move(field), id, std::move(path), checksumOf(content.bytes())});
}

void LakeSchema::addMembersOf(size_t column) {
  const LakeField& source = columns_[column].source();
  if (source.shape != Shape::kStruct) return;
  for (const LakeField& member : source.children) {
    std::string name = fmt::format("{}.{}", columns_[column].field.name, member.name);
    if (find(columnIdFor(name)) != nullptr) continue;
    FieldPath path = columns_[column].path;
    path.push_back(&member);
    addColumn(std::move(name), std::move(path));
  }
}

const LakeColumn* LakeSchema::find(ColumnId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : &columns_[found->second];
}

const LakeColumn* LakeSchema::findByFieldId(int32_t id) const {
  const auto found = by_field_id_.find(id);
  return found == by_field_id_.end() ? nullptr : &columns_[found->second];
}

Schema LakeSchema::toSchema(std::string name) const {
  // Its text is what tells one version of a dimension from another.
  Schema schema{.name = std::move(name),
                .column_based_null_handling = true,
                .json = fmt::format(R"({{"fingerprint":"{:x}"}})", fingerprint_)};
  for (const LakeColumn& column : columns_) schema.fields.push_back(column.field);
  return schema;
}

void LakeSchema::write(ByteWriter& out) const {
  out.put(lists_as_json_);
  out.put(static_cast<uint32_t>(fields_.size()));
  for (const LakeField& field : fields_) writeField(field, /*with_children=*/true, out);
}

std::shared_ptr<const LakeSchema> LakeSchema::read(ByteReader& in) {
  const bool lists_as_json = in.get<bool>();
  return std::make_shared<const LakeSchema>(readFields(in, 0), lists_as_json);
}

}  // namespace gamay

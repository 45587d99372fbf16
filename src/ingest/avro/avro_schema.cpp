#include "ingest/avro/avro_schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "common/big_decimal.h"
#include "common/value_text.h"
#include "ingest/logical_text.h"

namespace gamay {
namespace {

using Json = nlohmann::json;
using namespace std::chrono_literals;

constexpr size_t kDurationBytes = 12;

constexpr std::array<std::pair<std::string_view, AvroKind>, 8> kPrimitives = {{
    {"null", AvroKind::kNull},
    {"boolean", AvroKind::kBoolean},
    {"int", AvroKind::kInt},
    {"long", AvroKind::kLong},
    {"float", AvroKind::kFloat},
    {"double", AvroKind::kDouble},
    {"string", AvroKind::kString},
    {"bytes", AvroKind::kBytes},
}};

struct TimeType {
  std::string_view name;
  AvroKind kind;
  std::chrono::nanoseconds unit;
};

constexpr std::array<TimeType, 9> kTimeTypes = {{
    {"date", AvroKind::kDate, 24h},
    {"time-millis", AvroKind::kTimeOfDay, 1ms},
    {"time-micros", AvroKind::kTimeOfDay, 1us},
    {"timestamp-millis", AvroKind::kInstant, 1ms},
    {"timestamp-micros", AvroKind::kInstant, 1us},
    {"timestamp-nanos", AvroKind::kInstant, 1ns},
    {"local-timestamp-millis", AvroKind::kInstant, 1ms},
    {"local-timestamp-micros", AvroKind::kInstant, 1us},
    {"local-timestamp-nanos", AvroKind::kInstant, 1ns},
}};

[[noreturn]] void failAsInvalid(std::string_view cause) {
  fail(ErrorCode::kInvalidArgument, "not a valid Avro schema: {}", cause);
}

const Json& member(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  if (found == object.end()) failAsInvalid(fmt::format("a definition lacks its \"{}\"", key));
  return *found;
}

const Json& listAt(const Json& object, const std::string& key) {
  const Json& list = member(object, key);
  if (!list.is_array()) failAsInvalid(fmt::format("\"{}\" must be a list", key));
  return list;
}

std::string textOf(const Json& value) {
  if (!value.is_string()) failAsInvalid("a name must be a string");
  return value.get<std::string>();
}

int64_t numberAt(const Json& object, const std::string& key, int64_t max) {
  const Json& value = member(object, key);
  if (!value.is_number_unsigned() || std::cmp_greater(value.get<uint64_t>(), max)) {
    failAsInvalid(fmt::format("\"{}\" must be a whole number from 0 to {}", key, max));
  }
  return value.get<int64_t>();
}

// As the specification asks, one that is unknown or does not suit the type is passed over.
void applyLogicalType(const Json& definition, AvroType& type) {
  const auto found = definition.find("logicalType");
  if (found == definition.end() || !found->is_string()) return;
  const std::string name = textOf(*found);
  if (type.kind == AvroKind::kInt || type.kind == AvroKind::kLong) {
    const auto* const time = std::ranges::find(kTimeTypes, name, &TimeType::name);
    if (time != kTimeTypes.end()) type = {.kind = time->kind, .unit = time->unit};
  }
  if (type.kind != AvroKind::kBytes) return;
  if (name == "decimal") {
    type.kind = AvroKind::kDecimal;
    if (definition.contains("scale")) {
      type.scale = numberAt(definition, "scale", BigDecimal::kExponentMax);
    }
  }
  if (name == "big-decimal" && !type.fixed_size) type.kind = AvroKind::kBigDecimal;
  if (name == "uuid" && type.fixed_size == kUuidBytes) type.kind = AvroKind::kUuid;
  if (name == "duration" && type.fixed_size == kDurationBytes) type.kind = AvroKind::kDuration;
}

std::string fullName(const std::string& name, std::string_view space) {
  const bool is_full = space.empty() || name.find('.') != std::string::npos;
  return is_full ? name : fmt::format("{}.{}", space, name);
}

class SchemaParser {
 public:
  explicit SchemaParser(std::deque<AvroType>& types) : types_(types) {}

  const AvroType* parseDocument(std::string_view text) {
    const Json document = Json::parse(text, nullptr, /*allow_exceptions=*/false,
                                      /*ignore_comments=*/true);
    if (document.is_discarded()) failAsInvalid("it is not well-formed JSON");
    return parse(document, {});
  }

 private:
  struct Scope {
    std::string space;  // The namespace of names that have none.
    int depth = 0;
  };

  const AvroType* parse(const Json& definition, Scope scope) {
    if (++scope.depth > kAvroDepthMax) {
      failAsInvalid(fmt::format("it is nested more than {} deep", kAvroDepthMax));
    }
    if (definition.is_array()) return parseUnion(definition, scope);
    const Json& type = definition.is_object() ? member(definition, "type") : definition;
    if (definition.is_object() && !type.is_string()) return parse(type, scope);

    const std::string name = textOf(type);
    for (const auto& [primitive, kind] : kPrimitives) {
      if (name != primitive) continue;
      applyLogicalType(definition, add(kind));
      return &types_.back();
    }
    if (!definition.is_object()) return lookUp(name, scope);
    if (name == "record" || name == "error") return parseRecord(definition, scope);
    if (name == "enum") return parseEnum(definition, scope);
    if (name == "fixed") return parseFixed(definition, scope);
    if (name == "array")
      return parseCollection(AvroKind::kArray, member(definition, "items"), scope);
    if (name == "map") return parseCollection(AvroKind::kMap, member(definition, "values"), scope);
    return lookUp(name, scope);
  }

  const AvroType* parseUnion(const Json& branches, const Scope& scope) {
    AvroType& type = add(AvroKind::kUnion);
    for (const Json& branch : branches) {
      type.children.push_back(parse(branch, scope));
      if (type.children.back()->kind == AvroKind::kUnion) failAsInvalid("a union holds a union");
    }
    return &type;
  }

  const AvroType* parseCollection(AvroKind kind, const Json& element, const Scope& scope) {
    AvroType& type = add(kind);
    type.children.push_back(parse(element, scope));
    return &type;
  }

  const AvroType* parseRecord(const Json& definition, Scope scope) {
    AvroType& type = addNamed(AvroKind::kRecord, definition, scope);
    for (const Json& field : listAt(definition, "fields")) {
      type.names.push_back(textOf(member(field, "name")));
      type.children.push_back(parse(member(field, "type"), scope));
    }
    return &type;
  }

  const AvroType* parseEnum(const Json& definition, Scope scope) {
    AvroType& type = addNamed(AvroKind::kEnum, definition, scope);
    for (const Json& symbol : listAt(definition, "symbols")) type.names.push_back(textOf(symbol));
    return &type;
  }

  const AvroType* parseFixed(const Json& definition, Scope scope) {
    AvroType& type = addNamed(AvroKind::kBytes, definition, scope);
    type.fixed_size = numberAt(definition, "size", INT32_MAX);
    applyLogicalType(definition, type);
    return &type;
  }

  AvroType& add(AvroKind kind) { return types_.emplace_back(AvroType{.kind = kind}); }

  // Also moves `scope` into the new type's namespace.
  AvroType& addNamed(AvroKind kind, const Json& definition, Scope& scope) {
    const auto space = definition.find("namespace");
    if (space != definition.end() && !space->is_null()) scope.space = textOf(*space);
    const std::string name = fullName(textOf(member(definition, "name")), scope.space);
    const size_t dot = name.rfind('.');
    scope.space = name.substr(0, dot == std::string::npos ? 0 : dot);
    named_[name] = &add(kind);
    return types_.back();
  }

  const AvroType* lookUp(const std::string& name, const Scope& scope) const {
    for (const std::string& candidate : {fullName(name, scope.space), name}) {
      if (const auto found = named_.find(candidate); found != named_.end()) return found->second;
    }
    failAsInvalid(fmt::format("the type {} is not defined", quoteForMessage(name)));
  }

  std::deque<AvroType>& types_;
  std::map<std::string, const AvroType*> named_;
};

bool isRecord(const AvroType* type) { return type->kind == AvroKind::kRecord; }

}  // namespace

AvroSchema::AvroSchema(std::string_view json, std::span<const std::string> references) {
  SchemaParser parser(types_);
  for (const std::string& reference : references) parser.parseDocument(reference);
  root_ = parser.parseDocument(json);
  const bool has_records = root_->kind == AvroKind::kUnion
                               ? std::ranges::any_of(root_->children, isRecord)
                               : isRecord(root_);
  if (!has_records) {
    fail(ErrorCode::kInvalidArgument, "the Avro schema is not a record, so it names no columns");
  }
}

}  // namespace gamay

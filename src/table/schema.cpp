#include "table/schema.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/big_decimal.h"
#include "common/limits.h"
#include "common/value_text.h"
#include "table/config_document.h"
#include "table/table_name.h"
#include "table/transform_function.h"

namespace gamay {
namespace {

constexpr int64_t kDefaultLengthMax = 512;
constexpr int64_t kDecimalScaleMax = 18;

struct FieldList {
  std::string_view key;
  FieldRole role;
  std::string_view role_name;
};

constexpr std::array<FieldList, 3> kFieldLists = {{
    {"dimensionFieldSpecs", FieldRole::kDimension, "DIMENSION"},
    {"metricFieldSpecs", FieldRole::kMetric, "METRIC"},
    {"dateTimeFieldSpecs", FieldRole::kDateTime, "DATE_TIME"},
}};

std::string parseColumnName(const ConfigNode& node) {
  std::string name = node.text();
  const auto is_forbidden = [](unsigned char c) { return c <= ' '; };
  if (name.empty() || std::ranges::any_of(name, is_forbidden)) {
    node.reject(fmt::format("{} is not a column name; use a name without white space",
                            quoteForMessage(name)));
  }
  return name;
}

Type parseElementType(const ConfigNode& spec) {
  static constexpr std::array<std::pair<std::string_view, TypeId>, 12> kTypes = {{
      {"INT", TypeId::kInt},
      {"LONG", TypeId::kLong},
      {"FLOAT", TypeId::kFloat},
      {"DOUBLE", TypeId::kDouble},
      {"BIG_DECIMAL", TypeId::kBigDecimal},
      {"BOOLEAN", TypeId::kBoolean},
      {"TIMESTAMP", TypeId::kTimestamp},
      {"STRING", TypeId::kString},
      {"JSON", TypeId::kJson},
      {"BYTES", TypeId::kBytes},
      {"DATE", TypeId::kDate},
      {"DECIMAL", TypeId::kDecimal},
  }};
  const TypeId id = spec["dataType"].choice(kTypes);
  if (id != TypeId::kDecimal) return id;
  return Type::decimal(static_cast<uint8_t>(spec["scale"].integer(0, kDecimalScaleMax)));
}

void checkTypeSuitsRole(const ConfigNode& spec, const Field& field) {
  const TypeId id = field.type.id;
  if (field.type.is_array && (id == TypeId::kJson || id == TypeId::kBigDecimal)) {
    spec["singleValueField"].reject(
        fmt::format("a {} column cannot be multi-value; remove this key", Type(id).name()));
  }
  if (field.type.is_array && field.role != FieldRole::kDimension) {
    spec["singleValueField"].reject(
        "only a dimension can be multi-value; move the column to dimensionFieldSpecs");
  }
  const bool is_measure = id != TypeId::kBoolean && id != TypeId::kTimestamp &&
                          id != TypeId::kString && id != TypeId::kJson && id != TypeId::kDate;
  if (field.role == FieldRole::kMetric && !is_measure) {
    spec["dataType"].reject(fmt::format(
        "a metric cannot be {}; move the column to dimensionFieldSpecs", Type(id).name()));
  }
  const bool is_time = id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kString ||
                       id == TypeId::kTimestamp || id == TypeId::kDate;
  if (field.role == FieldRole::kDateTime && !is_time) {
    spec["dataType"].reject(fmt::format(
        "a date-time cannot be {}; use TIMESTAMP, LONG, INT, STRING or DATE", Type(id).name()));
  }
}

Value builtInDefault(Type type, FieldRole role) {
  const bool is_metric = role == FieldRole::kMetric;
  switch (type.id) {
    case TypeId::kInt:
      return Value::of(type, is_metric ? 0 : int64_t{std::numeric_limits<int32_t>::min()});
    case TypeId::kLong:
      return Value::of(type, is_metric ? 0 : std::numeric_limits<int64_t>::min());
    case TypeId::kFloat:
    case TypeId::kDouble:
      return Value::of(type, is_metric ? 0.0 : -std::numeric_limits<double>::infinity());
    case TypeId::kBigDecimal:
      return Value::of(type, BigDecimal().encode());
    case TypeId::kString:
    case TypeId::kJson:
      return Value::of(type, "null");
    case TypeId::kBytes:
      return Value::of(type, "");
    default:
      return Value::of(type, int64_t{0});
  }
}

Value parseDefault(const ConfigNode& node, Type type, FieldRole role) {
  if (!node) return builtInDefault(type, role);
  Value value = node.require(parseValue(type, node.text()));
  if (type.physical() != Physical::kReal) return value;
  if (std::isnan(value.as<double>())) node.reject("NaN cannot be stored; use a number");
  return Value::of(type, value.as<double>() + 0.0);  // The sum turns -0.0 into 0.0.
}

void parseLengthRule(const ConfigNode& spec, Field& field) {
  static constexpr std::array<std::pair<std::string_view, LengthRule>, 4> kRules = {{
      {"TRIM_LENGTH", LengthRule::kTrim},
      {"ERROR", LengthRule::kReject},
      {"SUBSTITUTE_DEFAULT_VALUE", LengthRule::kSubstituteDefault},
      {"NO_ACTION", LengthRule::kKeep},
  }};
  const ConfigNode length = spec["maxLength"];
  const ConfigNode strategy = spec["maxLengthExceedStrategy"];
  const TypeId id = field.type.id;
  if (id != TypeId::kString && id != TypeId::kJson && id != TypeId::kBytes) {
    length.ignore("only STRING, JSON and BYTES columns have a length");
    strategy.ignore("only STRING, JSON and BYTES columns have a length");
    return;
  }
  field.length_max = static_cast<size_t>(length.integer(1, INT32_MAX, kDefaultLengthMax));
  if (strategy) {
    field.length_rule = strategy.choice(kRules);
  } else if (length && id == TypeId::kString) {
    field.length_rule = LengthRule::kTrim;
  } else {
    length.ignore("JSON and BYTES values are kept whole unless maxLengthExceedStrategy is set");
  }
}

// TIMESTAMP and DATE columns have one format each, whatever the schema says.
DateTimeFormat formatFor(Type type, const ConfigNode& node, std::string_view text) {
  if (type.id == TypeId::kTimestamp) return {};
  return node.require(DateTimeFormat::parse(type.id == TypeId::kDate ? "EPOCH|DAYS" : text));
}

Field parseField(const ConfigNode& spec, FieldRole role) {
  if (const ConfigNode provider = spec["virtualColumnProvider"]; provider.isSet()) {
    provider.refuse("custom Java classes are not supported; remove the column");
  }
  spec["allowTrailingZeros"].ignore("a BIG_DECIMAL never keeps trailing zeros");
  for (const std::string_view key : {"description", "tags", "fieldType"}) spec[key].accept();

  const Type element = parseElementType(spec);
  Field field{.name = parseColumnName(spec["name"]),
              .type = spec["singleValueField"].flag(true) ? element : element.array(),
              .role = role,
              .default_value = parseDefault(spec["defaultNullValue"], element, role),
              .not_null = spec["notNull"].flag(false)};
  if (const ConfigNode transform = spec["transformFunction"]; transform.isSet()) {
    field.transform = readTransformFunction(transform);
  }
  checkTypeSuitsRole(spec, field);
  parseLengthRule(spec, field);
  if (element.id == TypeId::kDate) field.format = formatFor(element, spec, "");
  return field;
}

Field parseListedField(const ConfigNode& spec, const FieldList& list) {
  Field field = parseField(spec, list.role);
  if (list.role == FieldRole::kDateTime) {
    field.format = formatFor(field.type, spec["format"], spec["format"].text());
    field.granularity = spec["granularity"].require(parseGranularity(spec["granularity"].text()));
    if (field.type.id == TypeId::kTimestamp) spec.set("format", "TIMESTAMP");
  }

  spec.set("dataType", field.type.id == TypeId::kDecimal ? "DECIMAL" : field.type.element().name());
  spec.set("fieldType", list.role_name);
  if (!field.type.is_array) spec.erase("singleValueField");
  if (!field.not_null) spec.erase("notNull");
  if (field.default_value == builtInDefault(field.type.element(), list.role)) {
    spec.erase("defaultNullValue");
  }
  return field;
}

Field parseGranularitySpec(const ConfigNode& spec) {
  Field field = parseField(spec, FieldRole::kDateTime);
  const std::string step =
      fmt::format("{}:{}", spec["timeUnitSize"].text("1"), spec["timeType"].text());
  field.granularity = spec["timeType"].require(parseGranularity(step));
  field.format = formatFor(field.type, spec["timeFormat"],
                           fmt::format("{}:{}", step, spec["timeFormat"].text("EPOCH")));
  return field;
}

// The older way to declare the time column.
Field parseTimeFieldSpec(const ConfigNode& spec) {
  const ConfigNode incoming = spec["incomingGranularitySpec"];
  Field field = parseGranularitySpec(incoming);
  if (const ConfigNode outgoing = spec["outgoingGranularitySpec"]) {
    const Field converted = parseGranularitySpec(outgoing);
    if (converted.name != field.name || converted.type != field.type ||
        converted.granularity != field.granularity ||
        outgoing["timeFormat"].text("EPOCH") != incoming["timeFormat"].text("EPOCH")) {
      outgoing.refuse("converting the time column is not supported; convert it in the source data");
    }
  }
  for (const std::string_view key : {"name", "dataType", "fieldType"}) spec[key].accept();
  field.default_value = parseDefault(spec["defaultNullValue"], field.type, field.role);
  return field;
}

void addField(Schema& schema, std::set<std::string>& lower_names, Field field,
              const ConfigNode& spec) {
  if (!lower_names.insert(absl::AsciiStrToLower(field.name)).second) {
    spec.reject(fmt::format("the column {} is declared twice (case does not count); rename one",
                            quoteForMessage(field.name)));
  }
  // The limit itself is for new schemas, since a stored one must open under any setting.
  if (schema.fields.size() == limits::columns.ceiling) {
    spec.reject("the columns are " + limits::columns.excess());
  }
  schema.fields.push_back(std::move(field));
}

Schema readSchema(const ConfigNode& root) {
  Schema schema;
  schema.name = root["schemaName"].text();
  failIfError(checkObjectName(schema.name).withContext("schemaName"));
  schema.column_based_null_handling = root["enableColumnBasedNullHandling"].flag(false);
  for (const std::string_view key : {"description", "tags"}) root[key].accept();
  if (const ConfigNode complex = root["complexFieldSpecs"]; complex.isSet()) {
    complex.refuse("MAP columns are not supported; declare a JSON dimension instead");
  }

  std::set<std::string> lower_names;
  for (const FieldList& list : kFieldLists) {
    const std::vector<ConfigNode> specs = root[list.key].items();
    for (const ConfigNode& spec : specs)
      addField(schema, lower_names, parseListedField(spec, list), spec);
    if (specs.empty()) root.erase(list.key);
  }
  if (const ConfigNode spec = root["timeFieldSpec"])
    addField(schema, lower_names, parseTimeFieldSpec(spec), spec);
  if (schema.fields.empty())
    root["dimensionFieldSpecs"].reject("the schema has no column; add one");

  for (const ConfigNode& column : root["primaryKeyColumns"].items()) {
    const std::optional<size_t> position = schema.find(column.text());
    if (!position) {
      column.reject(fmt::format("{} is not in the schema; name one of its columns",
                                quoteForMessage(column.text())));
    }
    schema.primary_key.push_back(schema.fields[*position].name);
  }
  if (schema.primary_key.empty()) root.erase("primaryKeyColumns");
  return schema;
}

}  // namespace

std::optional<size_t> Schema::find(std::string_view column) const {
  for (size_t i = 0; i < fields.size(); ++i) {
    if (absl::EqualsIgnoreCase(fields[i].name, column)) return i;
  }
  return std::nullopt;
}

std::vector<Type> Schema::types() const {
  std::vector<Type> result;
  result.reserve(fields.size());
  for (const Field& field : fields) result.push_back(field.type);
  return result;
}

Field plainField(std::string name, Type type) {
  Field field{.name = std::move(name),
              .type = type,
              .default_value = builtInDefault(type.element(), FieldRole::kDimension)};
  if (type.id == TypeId::kDate) field.format = valueOrFail(DateTimeFormat::parse("EPOCH|DAYS"));
  return field;
}

Result<Schema> parseSchema(std::string_view json) {
  return catchFailure([&] {
    ConfigDocument document(json);
    Schema schema = readSchema(document.root());
    schema.json = document.text();
    schema.ignored = document.ignoredKeys();
    return schema;
  });
}

Status checkSchemaUpdate(const Schema& current, const Schema& next) {
  for (const Field& field : current.fields) {
    const std::optional<size_t> position = next.find(field.name);
    if (!position) {
      return makeError(ErrorCode::kInvalidArgument,
                       "an update cannot drop the column {}; keep it in the schema",
                       quoteForMessage(field.name));
    }
    // JSON keys match in case, so the column would turn null for the same messages.
    if (const std::string& name = next.fields[*position].name; name != field.name) {
      return makeError(ErrorCode::kInvalidArgument,
                       "an update cannot rename the column {} to {}; keep its case",
                       quoteForMessage(field.name), quoteForMessage(name));
    }
    if (const Type type = next.fields[*position].type; type != field.type) {
      return makeError(ErrorCode::kInvalidArgument,
                       "an update cannot change the type of the column {} from {} to {}; add a "
                       "column under a new name",
                       quoteForMessage(field.name), field.type.name(), type.name());
    }
  }
  if (!current.primary_key.empty() && current.primary_key != next.primary_key) {
    return makeError(ErrorCode::kInvalidArgument,
                     "primaryKeyColumns: an update cannot change the primary key; keep it as {}",
                     fmt::join(current.primary_key, ", "));
  }
  return {};
}

}  // namespace gamay

#include "table/star_tree_config.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "common/value_text.h"
#include "expr/aggregate.h"
#include "expr/type_families.h"
#include "table/config_document.h"
#include "table/required_column.h"

namespace gamay {

// As written, before the schema is known.
struct StarTreeConfigs {
  struct Dimension {
    ColumnReference column;
    bool has_star = true;
  };
  struct Aggregate {
    ColumnReference column;  // May be named "*".
    AggregateCall call;      // Without its argument.
    bool is_multi_value = false;
  };
  struct Tree {
    std::vector<Dimension> dimensions;
    std::vector<Aggregate> aggregates;
    uint32_t leaf_records_max = 0;
  };

  std::vector<Tree> listed;
  bool has_default = false;
};

namespace {

using Written = StarTreeConfigs;

// A key of functionParameters, and the setting that a query would write for it.
struct Parameter {
  std::string_view function;  // It serves the function's "raw" form too.
  std::string_view key;
  std::string_view prefix;
  std::string_view fallback;  // For one that another follows.
};

constexpr auto kParameters = std::to_array<Parameter>({
    {"distinctcounthll", "log2m"},
    {"distinctcounthllplus", "p", "", "14"},
    {"distinctcounthllplus", "sp"},
    {"distinctcountthetasketch", "nominalEntries", "nominalEntries="},
    {"percentiletdigest", "compressionFactor"},
    {"percentilekll", "K"},
    {"sumprecision", "precision"},
});

std::vector<AggregateSetting> readSettings(const AggregateFunction& function,
                                           const ConfigNode& parameters) {
  std::vector<AggregateSetting> settings;
  // One state serves every percentage.
  if (function.takes_percentage) settings.emplace_back(Value::of(TypeId::kLong, int64_t{50}));
  const std::string family = absl::StrReplaceAll(function.name, {{"raw", ""}});
  for (const Parameter& parameter : kParameters) {
    if (parameter.function != family) continue;
    std::string text(parameter.fallback);
    for (const std::string& name : parameters.names()) {
      if (absl::EqualsIgnoreCase(name, parameter.key)) text = parameters[name].text();
    }
    if (text.empty()) continue;
    text.insert(0, parameter.prefix);
    settings.emplace_back(Value::of(TypeId::kString, std::string_view(text)));
  }
  return settings;
}

Written::Aggregate readAggregate(const ConfigNode& node, std::string_view function_name,
                                 std::string column, const ConfigNode& parameters) {
  Written::Aggregate aggregate{.column = {std::move(column), node.key()}};
  const std::string name = canonicalFunctionName(function_name);
  const AggregateFunction* function = findAggregateFunction(name);
  if (function == nullptr && name.ends_with("mv")) {
    function = findAggregateFunction(std::string_view(name).substr(0, name.size() - 2));
    aggregate.is_multi_value = true;
  }
  if (function == nullptr) {
    node.reject(fmt::format("there is no aggregate {}; use one such as SUM or DISTINCTCOUNTHLL",
                            quoteForMessage(function_name)));
  }
  if (aggregate.column.name == "*" && (!function->counts_rows || aggregate.is_multi_value)) {
    node.reject(fmt::format("{} needs a column; only COUNT takes *", function_name));
  }
  aggregate.call = {.function = function, .settings = readSettings(*function, parameters)};
  return aggregate;
}

std::vector<Written::Aggregate> readAggregates(const ConfigNode& tree) {
  std::vector<Written::Aggregate> aggregates;
  const ConfigNode pairs = tree["functionColumnPairs"];
  for (const ConfigNode& pair : pairs.items()) {
    const std::string text = pair.text();
    const size_t gap = text.find("__");
    if (gap == std::string::npos) {
      pair.reject(fmt::format("{} lacks a column; write FUNCTION__column, as in SUM__clicks",
                              quoteForMessage(text)));
    }
    aggregates.push_back(
        readAggregate(pair, text.substr(0, gap), text.substr(gap + 2), pair.absent()));
  }
  for (const ConfigNode& entry : tree["aggregationConfigs"].items()) {
    aggregates.push_back(readAggregate(entry, entry["aggregationFunction"].text(),
                                       entry["columnName"].text(), entry["functionParameters"]));
    for (const std::string_view key : {"compressionCodec", "deriveNumDocsPerChunk", "indexVersion",
                                       "targetMaxChunkSize", "targetDocsPerChunk"}) {
      entry[key].ignore("each segment picks its encodings from its data");
    }
  }
  if (aggregates.empty()) {
    pairs.reject(R"(a star-tree needs an aggregate; list one, such as "COUNT__*")");
  }
  return aggregates;
}

std::vector<Written::Dimension> readDimensions(const ConfigNode& tree) {
  std::vector<Written::Dimension> dimensions;
  const auto find = [&](const std::string& name) {
    return std::ranges::find_if(dimensions, [&](const Written::Dimension& dimension) {
      return absl::EqualsIgnoreCase(dimension.column.name, name);
    });
  };
  const ConfigNode order = tree["dimensionsSplitOrder"];
  const std::vector<ConfigNode> items = order.items();
  if (items.empty() || items.size() > kStarTreeDimensionsMax) {
    order.reject(fmt::format("a star-tree needs from 1 to {} dimensions", kStarTreeDimensionsMax));
  }
  for (const ConfigNode& item : items) {
    if (find(item.text()) != dimensions.end()) {
      item.reject(fmt::format("{} is listed twice; keep one", quoteForMessage(item.text())));
    }
    dimensions.push_back({.column = {item.text(), item.key()}});
  }
  for (const ConfigNode& item : tree["skipStarNodeCreationForDimensions"].items()) {
    const auto dimension = find(item.text());
    if (dimension == dimensions.end()) {
      item.reject(fmt::format("{} is not in dimensionsSplitOrder; add it there, or remove it here",
                              quoteForMessage(item.text())));
    }
    dimension->has_star = false;
  }
  return dimensions;
}

Written::Tree readTree(const ConfigNode& tree) {
  // Pinot writes 0 for a limit that was not given.
  const auto leaf_records_max =
      static_cast<uint32_t>(tree["maxLeafRecords"].integer(0, INT32_MAX, 0));
  return {readDimensions(tree), readAggregates(tree),
          leaf_records_max > 0 ? leaf_records_max : StarTreeSpec().leaf_records_max};
}

// `field` is null for a count of rows.
void addAggregate(AggregateCall call, const Field* field, StarTreeSpec& spec) {
  if (field != nullptr) call.arguments = {{.type = field->type}};
  const ColumnId column = field != nullptr ? columnIdFor(field->name) : ColumnId{};
  const std::string key = resolveAggregate(call).state_key;
  if (key.empty()) {
    fail(ErrorCode::kUnsupported, "a star-tree cannot store {}; remove it", call.function->name);
  }
  const auto is_same = [&](const StarTreeSpec::Aggregate& other) {
    return other.column == column && resolveAggregate(other.call).state_key == key;
  };
  if (std::ranges::none_of(spec.aggregates, is_same)) {
    spec.aggregates.push_back({column, std::move(call)});
  }
}

void addWritten(const Written::Aggregate& aggregate, const Schema& schema, StarTreeSpec& spec) {
  const auto& [column, call, is_multi_value] = aggregate;
  // COUNT(x) is a count of rows wherever nulls are hidden.
  if (call.function->counts_rows && !is_multi_value) addAggregate(call, nullptr, spec);
  if (column.name == "*") return;
  const Field& field = requireColumn(schema, column);
  const Status added = catchFailure([&] {
    if (is_multi_value && !field.type.is_array) {
      fail(ErrorCode::kInvalidArgument, "{0}MV needs a multi-value column; use {0}",
           call.function->name);
    }
    addAggregate(call, &field, spec);
  });
  if (added.ok()) return;
  fail(added.code() == ErrorCode::kUnsupported ? added.code() : ErrorCode::kInvalidArgument,
       "{}: for the column {}, {}", column.key, quoteForMessage(field.name), added.message());
}

bool lists(std::span<const ColumnReference> columns, std::string_view name) {
  return std::ranges::any_of(columns, [&](const ColumnReference& column) {
    return absl::EqualsIgnoreCase(column.name, name);
  });
}

StarTreeSpec resolveTree(const Written::Tree& tree, const IndexConfig& indexes,
                         const Schema& schema) {
  StarTreeSpec spec{.leaf_records_max = tree.leaf_records_max};
  for (const auto& [column, has_star] : tree.dimensions) {
    if (!lists(indexes.truncated_times, column.name) &&
        requireColumn(schema, column).type.is_array) {
      fail(ErrorCode::kInvalidArgument,
           "{}: {} is multi-value; a star-tree splits on single-value columns", column.key,
           quoteForMessage(column.name));
    }
    spec.dimensions.push_back({columnIdFor(column.name), has_star});
  }
  for (const Written::Aggregate& aggregate : tree.aggregates) addWritten(aggregate, schema, spec);
  return spec;
}

StarTreeSpec defaultTree(const IndexConfig& indexes, const Schema& schema) {
  StarTreeSpec spec{.is_default = true};
  addAggregate({.function = findAggregateFunction("count")}, nullptr, spec);
  for (const Field& field : schema.fields) {
    if (field.type.is_array) continue;
    if (field.role == FieldRole::kMetric) {
      if (!isNumber(field.type)) continue;
      addAggregate({.function = findAggregateFunction("sum")}, &field, spec);
    } else if (!lists(indexes.raw_columns, field.name)) {
      spec.dimensions.push_back(
          {.column = columnIdFor(field.name), .is_time = field.role == FieldRole::kDateTime});
    }
  }
  return spec;
}

}  // namespace

std::shared_ptr<const StarTreeConfigs> readStarTreeConfigs(const ConfigNode& section) {
  StarTreeConfigs configs{.has_default = section["enableDefaultStarTree"].flag(false)};
  for (const ConfigNode& tree : section["starTreeIndexConfigs"].items()) {
    configs.listed.push_back(readTree(tree));
  }
  const ConfigNode dynamic = section["enableDynamicStarTreeCreation"];
  const bool forbids_reload = !dynamic.flag(true);
  if (configs.listed.empty() && !configs.has_default) return nullptr;
  if (forbids_reload) dynamic.ignoreEvenIfEmpty("a reload always adds and drops star-trees");
  return std::make_shared<const StarTreeConfigs>(std::move(configs));
}

bool storesSets(const IndexConfig& indexes) {
  if (indexes.star_trees == nullptr) return false;
  for (const Written::Tree& tree : indexes.star_trees->listed) {
    for (const Written::Aggregate& aggregate : tree.aggregates) {
      // Whether the state is a set does not depend on the column's type.
      AggregateCall call = aggregate.call;
      call.arguments = {Expr{.type = TypeId::kLong}};
      const Result<std::string> key =
          catchFailure([&] { return resolveAggregate(call).state_key; });
      if (key.ok() && key->starts_with("set ")) return true;
    }
  }
  return false;
}

std::vector<StarTreeSpec> resolveStarTrees(const IndexConfig& indexes, const Schema& schema) {
  std::vector<StarTreeSpec> specs;
  if (indexes.star_trees == nullptr) return specs;
  for (const Written::Tree& tree : indexes.star_trees->listed) {
    const Status status =
        catchFailure([&] { specs.push_back(resolveTree(tree, indexes, schema)); });
    if (!indexes.is_stored) failIfError(status);
  }
  if (indexes.star_trees->has_default) specs.push_back(defaultTree(indexes, schema));
  return specs;
}

}  // namespace gamay

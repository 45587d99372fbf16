#include "planner/binder/lookup_call.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/database_name.h"
#include "common/value_text.h"
#include "expr/cast.h"
#include "expr/type_families.h"
#include "planner/binder/stored_tables.h"

namespace gamay {
namespace {

std::string nameAt(const ExprBuilder& builder, const Arguments& args, size_t position) {
  const Expr& argument = args[position];
  if (!ExprBuilder::isConstant(argument) || !isText(argument.type) ||
      builder.isNullConstant(argument)) {
    builder.reject("argument {} of LOOKUP must be a name in single quotes", position + 1);
  }
  return std::string(builder.exactValue(argument).as<std::string_view>());
}

Expr asKey(ExprBuilder& builder, Expr value, const CatalogColumn& key) {
  if (key.type.is_array) builder.reject("LOOKUP cannot use the multi-value key '{}'", key.name);
  if (value.type.is_array || !canCast(value.type, key.type)) {
    builder.reject("the key '{}' is {}, and cannot be looked up by {}", key.name, key.type.name(),
                   value.type.name());
  }
  // A LONG that no INT holds is a key that the table lacks, and no error.
  const Type type = key.type == TypeId::kInt ? TypeId::kLong : key.type;
  return isInteger(value.type) && isInteger(type) ? std::move(value)
                                                  : builder.cast(std::move(value), type);
}

}  // namespace

Expr bindLookup(ExprBuilder& builder, const Catalog& catalog, std::string_view database,
                sql::Position position, Arguments args) {
  if (args.size() < 4 || args.size() % 2 != 0) {
    builder.reject("LOOKUP is written LOOKUP('table', 'column', 'key', value[, 'key', value ...])");
  }
  const std::string table_name = nameAt(builder, args, 0);
  const auto found = catalog.findTable(nameInDatabase(table_name, database));
  if (found == nullptr) rejectTable(catalog, table_name, position);
  const CatalogTable& table = *found;
  const Scope scope = bindScan(builder, found, table.name).scope;
  if (table.lookup_key.empty()) {
    builder.reject(
        "'{}' is not a dimension table; LOOKUP needs an OFFLINE table with isDimTable and "
        "primaryKeyColumns",
        table.name);
  }
  const auto column_named = [&](const std::string& name) -> const CatalogColumn& {
    const NamedColumn& column =
        scope.require({.kind = sql::NodeKind::kName, .position = position, .text = name});
    if (column.is_hidden) {
      builder.reject("LOOKUP cannot read the virtual column {}", quoteForMessage(name));
    }
    return *column.origin;
  };

  const CatalogColumn& column = column_named(nameAt(builder, args, 1));
  std::vector<std::string> keys;
  for (size_t i = 2; i < args.size(); i += 2) {
    keys.push_back(column_named(nameAt(builder, args, i)).name);
  }
  if (!std::ranges::is_permutation(keys, table.lookup_key)) {
    builder.reject("LOOKUP needs the whole primary key of '{}', which is ({}), but has ({})",
                   table.name, fmt::join(table.lookup_key, ", "), fmt::join(keys, ", "));
  }

  const bool reads_nulls =
      builder.dialect() == Dialect::kStandard || (builder.nullHandling() && column.exposes_nulls);
  Arguments written = listOf(builder.text(table.name),
                             builder.constant(Value::of(TypeId::kLong, table.lookup_version)),
                             builder.text(column.name), builder.boolean(reads_nulls),
                             builder.boolean(builder.nullHandling()));
  for (const std::string& key : table.lookup_key) {
    const auto given = static_cast<size_t>(std::ranges::find(keys, key) - keys.begin());
    written.push_back(asKey(builder, std::move(args[3 + (2 * given)]), column_named(key)));
  }
  return builder.call(column.type.is_array ? "lookup:array" : "lookup", TypeId::kString,
                      column.type, std::move(written));
}

}  // namespace gamay

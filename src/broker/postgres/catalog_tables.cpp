#include "broker/postgres/catalog_tables.h"

#include "broker/postgres/types.h"
#include "common/checksum.h"
#include "common/database_name.h"
#include "planner/given_tables.h"
#include "query/relations.h"

namespace gamay::pg {
namespace {

using enum TypeId;

constexpr Oid kOwnerOid = 10;
constexpr Oid kCatalogSchemaOid = 11;
constexpr Oid kFirstUserOid = 16'384;

// A client asks for one in a query, and uses it in the next, so it follows from the name.
Oid oidOfName(std::string_view name) {
  return kFirstUserOid + static_cast<Oid>(checksumOf(name) % (INT32_MAX / 2));
}

std::string_view schemaName(std::string_view database) {
  return database == kDefaultDatabase ? kDefaultSchema : database;
}

struct Relation {
  ListedRelation listed;
  Oid oid = 0;

  std::string_view name() const { return withoutDatabase(listed.name); }
  std::string_view schema() const { return schemaName(databaseOf(listed.name)); }
  bool isView() const { return listed.kind == ListedRelation::Kind::kView; }
};

std::vector<Relation> relationsOf(const SystemContext& context) {
  std::vector<Relation> relations;
  std::set<Oid> taken;
  for (ListedRelation& listed : listRelations(context.state, context.user)) {
    Oid oid = oidOfName(listed.name);
    while (!taken.insert(oid).second) ++oid;
    relations.push_back({std::move(listed), oid});
  }
  return relations;
}

void forEachColumn(const SystemContext& context, const auto& visit) {
  for (const Relation& relation : relationsOf(context)) {
    const Result<std::vector<ListedColumn>> columns = columnsOf(relation.listed, context.outlines);
    for (size_t i = 0; columns.ok() && i < columns->size(); ++i)
      visit(relation, (*columns)[i], i + 1);
  }
}

// A DECIMAL's precision and scale, as PostgreSQL packs them.
int32_t modifierOf(Type type) { return type.id == kDecimal ? (18 << 16) + type.scale + 4 : -1; }

void listSchemas(const SystemContext& context, GivenTable& out) {
  out.add({kCatalogSchemaOid, "pg_catalog", kOwnerOid});
  for (const std::string& database : listDatabases(context.state, context.user)) {
    out.add({oidOfName(schemaName(database)), schemaName(database), kOwnerOid});
  }
}

void listClasses(const SystemContext& context, GivenTable& out) {
  for (const Relation& relation : relationsOf(context)) {
    out.add({relation.oid, relation.name(), oidOfName(relation.schema()), relation.schema(),
             relation.isView() ? "v" : "r", kOwnerOid, "p", "d", 0, 0, 0, 0, 0, false, false, false,
             false, false, false});
  }
}

void listAttributes(const SystemContext& context, GivenTable& out) {
  forEachColumn(context,
                [&](const Relation& relation, const ListedColumn& column, size_t position) {
                  out.add({relation.oid, column.name, oidOf(column.type), position,
                           column.type.is_array ? -1 : pgTypeOf(column.type).size_bytes,
                           modifierOf(column.type), 0, "", "", false, false, false});
                });
}

void listTypes(const SystemContext& /*context*/, GivenTable& out) {
  for (const PgType& type : pgTypes()) {
    out.add({type.oid, type.name, kCatalogSchemaOid, type.size_bytes, "b", ",", 0, type.array_oid,
             0, -1, 0, 0, false});
    out.add({type.array_oid, fmt::format("_{}", type.name), kCatalogSchemaOid, -1, "b", ",",
             type.oid, 0, 0, -1, 0, 0, false});
  }
}

void listDatabase(const SystemContext& /*context*/, GivenTable& out) {
  out.add({oidOfName(kDatabaseName), kDatabaseName, kOwnerOid, true, false});
}

void listTables(const SystemContext& context, GivenTable& out) {
  for (const Relation& relation : relationsOf(context)) {
    if (!relation.isView()) out.add({relation.schema(), relation.name()});
  }
}

void listStandardSchemas(const SystemContext& context, GivenTable& out) {
  for (const std::string& database : listDatabases(context.state, context.user)) {
    out.add({kDatabaseName, schemaName(database)});
  }
}

void listStandardTables(const SystemContext& context, GivenTable& out) {
  for (const Relation& relation : relationsOf(context)) {
    out.add({kDatabaseName, relation.schema(), relation.name(),
             relation.isView() ? "VIEW" : "BASE TABLE"});
  }
}

void listStandardColumns(const SystemContext& context, GivenTable& out) {
  forEachColumn(context,
                [&](const Relation& relation, const ListedColumn& column, size_t position) {
                  const PgType& type = pgTypeOf(column.type);
                  out.add({kDatabaseName, relation.schema(), relation.name(), column.name, position,
                           std::nullopt, "YES", column.type.is_array ? "ARRAY" : type.sql_name,
                           fmt::format("{}{}", column.type.is_array ? "_" : "", type.name)});
                });
}

// clang-format off
const std::vector<GivenTableSpec> kTables = {
    {"pg_catalog.pg_namespace", listSchemas,
     {{"oid", kLong}, {"nspname", kString}, {"nspowner", kLong}}},
    {"pg_catalog.pg_class", listClasses,
     {{"oid", kLong}, {"relname", kString}, {"relnamespace", kLong}, {"relschema", kString},
      {"relkind", kString}, {"relowner", kLong}, {"relpersistence", kString},
      {"relreplident", kString}, {"relam", kLong}, {"reltablespace", kLong}, {"reloftype", kLong},
      {"reltoastrelid", kLong}, {"relchecks", kInt}, {"relhasindex", kBoolean},
      {"relhasrules", kBoolean}, {"relhastriggers", kBoolean}, {"relrowsecurity", kBoolean},
      {"relforcerowsecurity", kBoolean}, {"relispartition", kBoolean}}},
    {"pg_catalog.pg_attribute", listAttributes,
     {{"attrelid", kLong}, {"attname", kString}, {"atttypid", kLong}, {"attnum", kInt},
      {"attlen", kInt}, {"atttypmod", kInt}, {"attcollation", kLong}, {"attidentity", kString},
      {"attgenerated", kString}, {"attnotnull", kBoolean}, {"atthasdef", kBoolean},
      {"attisdropped", kBoolean}}},
    {"pg_catalog.pg_type", listTypes,
     {{"oid", kLong}, {"typname", kString}, {"typnamespace", kLong}, {"typlen", kInt},
      {"typtype", kString}, {"typdelim", kString}, {"typelem", kLong}, {"typarray", kLong},
      {"typbasetype", kLong}, {"typtypmod", kInt}, {"typcollation", kLong}, {"typrelid", kLong},
      {"typnotnull", kBoolean}}},
    {"pg_catalog.pg_database", listDatabase,
     {{"oid", kLong}, {"datname", kString}, {"datdba", kLong}, {"datallowconn", kBoolean},
      {"datistemplate", kBoolean}}},
    {"pg_catalog.pg_tables", listTables, {{"schemaname", kString}, {"tablename", kString}}},
    {"pg_catalog.pg_am", nullptr, {{"oid", kLong}, {"amname", kString}}},
    {"pg_catalog.pg_attrdef", nullptr, {{"adrelid", kLong}, {"adnum", kInt}, {"adbin", kString}}},
    {"pg_catalog.pg_collation", nullptr, {{"oid", kLong}, {"collname", kString}}},
    {"pg_catalog.pg_description", nullptr,
     {{"objoid", kLong}, {"classoid", kLong}, {"objsubid", kInt}, {"description", kString}}},
    {"information_schema.schemata", listStandardSchemas,
     {{"catalog_name", kString}, {"schema_name", kString}}},
    {"information_schema.tables", listStandardTables,
     {{"table_catalog", kString}, {"table_schema", kString}, {"table_name", kString},
      {"table_type", kString}}},
    {"information_schema.columns", listStandardColumns,
     {{"table_catalog", kString}, {"table_schema", kString}, {"table_name", kString},
      {"column_name", kString}, {"ordinal_position", kInt}, {"column_default", kString},
      {"is_nullable", kString}, {"data_type", kString}, {"udt_name", kString}}},
};
// clang-format on

}  // namespace

bool isCatalogTable(std::string_view name) { return findSpec(kTables, name) != nullptr; }

std::shared_ptr<const CatalogTable> makeCatalogTable(const std::string& name,
                                                     const SystemContext& context) {
  const GivenTableSpec* spec = findSpec(kTables, name);
  return spec == nullptr ? nullptr : spec->make(&context).finish(name);
}

}  // namespace gamay::pg

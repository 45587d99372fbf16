// Gamay's types and values as PostgreSQL's, in both of its formats.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/vector.h"

namespace gamay::pg {

using Oid = uint32_t;

inline constexpr Oid kTextOid = 25;

// PostgreSQL counts from 2000, where Gamay counts from 1970.
inline constexpr int64_t kEpochDays = 10'957;
inline constexpr int64_t kEpochMillis = kEpochDays * 86'400'000;

struct PgType {
  Oid oid = 0;
  Oid array_oid = 0;
  TypeId id = TypeId::kUnknown;
  int16_t size_bytes = -1;    // Of its binary form, if that is fixed.
  std::string_view name;      // "int4"
  std::string_view sql_name;  // "integer"
};

// For each of Gamay's types, the first here is the one that results have.
std::span<const PgType> pgTypes();
// nullptr if it is none of them.
const PgType* findType(Oid oid);
// Of the elements, for an array.
const PgType& pgTypeOf(Type type);
Oid oidOf(Type type);

// With its length before it. Throws a kSqlRuntime Failure for a time that the format cannot hold.
void appendField(std::string& out, Type type, const Vector& column, size_t row, bool is_binary);

}  // namespace gamay::pg

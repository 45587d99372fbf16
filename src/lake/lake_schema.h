// The columns of a lake table, and how each is found in a data file that may be older than it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/bytes.h"
#include "common/column_id.h"
#include "table/schema.h"

namespace gamay {

inline constexpr int kLakeFieldDepthMax = 100;

// A field of a table, or of a file. A list has one child, and a map two.
struct LakeField {
  enum class Shape : uint8_t { kPrimitive, kStruct, kList, kMap };
  // Where `type` is not how the value is stored, and so not how statistics order it.
  enum class Form : uint8_t { kPlain, kUuid, kTimeOfDay, kMicroseconds };

  std::string name;
  Shape shape = Shape::kPrimitive;
  Type type;  // Of a primitive.
  Form form = Form::kPlain;
  std::optional<int32_t> id;
  std::vector<std::string> stored_names;  // In files that have no ids. If empty, `name`.
  std::vector<LakeField> children;
  uint32_t number = 0;  // In a file, as its format counts fields.

  // From a name that Iceberg, Delta or Hive gives a type. Throws a kUnsupported Failure.
  static LakeField primitive(std::string name, std::string_view type_name);

  // What stands for it among a file's `stored` fields. nullptr if the file lacks it.
  const LakeField* findIn(std::span<const LakeField> stored) const;
};

// Whether a column of the second type can hold all values of the first.
bool widensTo(Type stored, Type wanted);

using FieldPath = std::vector<const LakeField*>;  // From the top, through structs.

struct LakeColumn {
  Field field;
  ColumnId id{};
  FieldPath path;
  uint64_t fingerprint = 0;  // Of all that decides what it reads from a file.

  const LakeField& source() const { return *path.back(); }
  bool isNested() const { return path.size() > 1; }
  bool hasOrder() const {
    return source().shape == LakeField::Shape::kPrimitive &&
           source().form == LakeField::Form::kPlain;
  }
  // Empty if the file lacks it. Throws a Failure if it has it in a type that cannot be read so.
  FieldPath findIn(std::span<const LakeField> stored) const;
};

// It has a column for each field at the top, and one called "a.b" for each field of a struct.
// Immutable. Its functions throw a Failure.
class LakeSchema {
 public:
  LakeSchema(std::vector<LakeField> fields, bool lists_as_json);
  LakeSchema(const LakeSchema&) = delete;

  std::span<const LakeField> fields() const { return fields_; }
  std::span<const LakeColumn> columns() const { return columns_; }
  uint64_t fingerprint() const { return fingerprint_; }

  // Each is nullptr if there is none.
  const LakeColumn* find(ColumnId id) const;
  const LakeColumn* findByFieldId(int32_t id) const;

  Schema toSchema(std::string name) const;

  void write(ByteWriter& out) const;
  static std::shared_ptr<const LakeSchema> read(ByteReader& in);

 private:
  void addColumn(std::string name, FieldPath path);
  void addMembersOf(size_t column);

  const std::vector<LakeField> fields_;
  const bool lists_as_json_;
  std::vector<LakeColumn> columns_;
  std::unordered_map<ColumnId, size_t> by_id_;
  std::unordered_map<int32_t, size_t> by_field_id_;
  uint64_t fingerprint_ = 0;
};

}  // namespace gamay

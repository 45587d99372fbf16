#include <gtest/gtest.h>

#include "lake/catalogs/hive_types.h"
#include "lake/lake_read.h"

namespace gamay {
namespace {

using namespace std::string_view_literals;

constexpr ColumnId kId{1};
constexpr ColumnId kRegion{2};

Value integer(int64_t number) { return Value::of(TypeId::kLong, number); }

// Two data files that share their delete files.
LakeRead sampleRead() {
  const auto schema = std::make_shared<const LakeSchema>(
      std::vector{fieldOfHiveType("id", "bigint"), fieldOfHiveType("s", "struct<a:array<int>>")},
      /*lists_as_json=*/true);
  LakeFile file{
      .stored = {"/lake/a.orc", 1000, "tag", 77, FileLayout::kOrc},
      .row_count = 12,
      .is_count_exact = true,
      .constants = {{kRegion, Value::of(TypeId::kString, "eu")}},
      .bounds = {{kId, {integer(-5), integer(9), false}}, {ColumnId{3}, {integer(0), integer(1)}}},
      .buckets = {{kId, 16, 3}},
      .deletes = {std::make_shared<const DeleteFile>(DeleteFile{{"/lake/positions", 10}}),
                  std::make_shared<const DeleteFile>(DeleteFile{{"/lake/keys", 20}, schema})}};
  LakeRead read{.source_id = 42, .schema = schema, .columns = {kId}};
  for (const char* location : {"/lake/a.orc", "/lake/b.orc"}) {
    file.stored.location = location;
    read.segments.push_back(std::make_shared<const LakeSegment>(LakeSegment{
        std::make_shared<const LakeFile>(file), {{SideKind::kBloom, kId, {5, "side", 6, 7}}}}));
  }
  return read;
}

TEST(LakeRead, SurvivesEncoding) {
  const LakeRead sent = sampleRead();
  const LakeRead read = LakeRead::decode(sent.encode());
  EXPECT_EQ(read.encode(), sent.encode());
  EXPECT_EQ(read.source_id, 42);
  EXPECT_EQ(read.schema->fingerprint(), sent.schema->fingerprint());
  ASSERT_EQ(read.segments.size(), 2);
  const LakeFile& file = *read.segments[1]->file;
  EXPECT_EQ(file.rowsId(), sent.segments[1]->file->rowsId());
  EXPECT_EQ(file.stored.layout, FileLayout::kOrc);
  EXPECT_EQ(file.boundsOf(kId).min, integer(-5));
  EXPECT_FALSE(file.boundsOf(kId).may_have_nulls);
  EXPECT_TRUE(file.boundsOf(ColumnId{3}).max.isNull());
  EXPECT_EQ(file.buckets.at(0).number, 3);
  EXPECT_EQ(file.deletes, read.segments[0]->file->deletes);
  EXPECT_EQ(file.deletes.at(0)->keys, nullptr);
  EXPECT_NE(file.deletes.at(1)->keys, nullptr);
  EXPECT_EQ(read.segments[1]->sides.at(0).file.checksum, 7);
}

TEST(LakeRead, RefusesEveryTruncationAndANewerVersion) {
  std::string bytes = sampleRead().encode();
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_EQ(catchFailure([&] { LakeRead::decode(bytes.substr(0, size)); }).code(),
              ErrorCode::kCorrupt)
        << size;
  }
  ++bytes[0];
  EXPECT_EQ(catchFailure([&] { LakeRead::decode(bytes); }).code(), ErrorCode::kUnsupported);
}

std::string show(const LakeField& field) {
  if (field.shape == LakeField::Shape::kPrimitive) return field.type.name();
  std::string text = std::array{"", "struct", "list", "map"}.at(static_cast<size_t>(field.shape));
  for (const LakeField& child : field.children) {
    const bool is_named = field.shape == LakeField::Shape::kStruct;
    text += "(" + (is_named ? child.name + " " : "") + show(child) + ")";
  }
  return text;
}

TEST(HiveTypes, ReadsNestedTypes) {
  EXPECT_EQ(show(fieldOfHiveType("c", "VARCHAR(20)")), "STRING");
  EXPECT_EQ(fieldOfHiveType("c", "decimal(10, 2)").type, Type::decimal(2));
  EXPECT_EQ(fieldOfHiveType("c", "decimal").type, Type::decimal(0));
  EXPECT_EQ(show(fieldOfHiveType(
                "c", "ARRAY<struct<a:int, `b c` : map<string,decimal(38,2)>,d:array<date>>>")),
            "list(struct(a INT)(b c map(STRING)(BIG_DECIMAL))(d list(DATE)))");
}

TEST(HiveTypes, RefusesWhatIsMalformedOrTooDeep) {
  std::string deep;
  for (int depth = 0; depth < 1000; ++depth) deep += "array<";
  deep += "int" + std::string(1000, '>');
  for (const std::string_view type :
       {""sv, "array<int"sv, "array<>"sv, "array<int,int>"sv, "map<int>"sv, "struct<a>"sv,
        "uniontype<int,string>"sv, std::string_view(deep)})
    EXPECT_FALSE(catchFailure([&] { fieldOfHiveType("c", type); }).ok()) << type;
}

RowCondition equalTo(const Value& value, ColumnId column = kId) {
  return {RowCondition::Kind::kTest, {}, {column, false, {{{value, value}}}}};
}

TEST(LakeFile, BucketsAreThoseOfTheIcebergSpecification) {
  // The hashes are from its appendix B. The date is 2017-11-16.
  const std::vector<std::pair<Value, int32_t>> cases = {
      {Value::of(TypeId::kInt, int64_t{34}), 2017239379},
      {integer(34), 2017239379},
      {Value::of(TypeId::kDate, int64_t{17486}), -653330422},
      {Value::of(TypeId::kString, "iceberg"), 1210000089},
      {Value::of(TypeId::kBytes, "\0\1\2\3"sv), -188683207}};
  for (const auto& [value, hash] : cases) {
    for (const int32_t count : {16, 1000, INT32_MAX}) {
      LakeFile file{.buckets = {{kId, count, (hash & INT32_MAX) % count}}};
      EXPECT_TRUE(file.mayPass(equalTo(value))) << hash;
      file.buckets[0].number ^= 1;
      EXPECT_FALSE(file.mayPass(equalTo(value))) << hash;
    }
  }
}

TEST(LakeFile, ABucketRulesOutOnlyLookupsOfItsColumn) {
  const LakeFile file{.buckets = {{kId, 16, 0}}};
  RowCondition elsewhere = equalTo(integer(34));
  const RowCondition other_column = equalTo(integer(34), kRegion);
  EXPECT_FALSE(file.mayPass({RowCondition::Kind::kAllOf, {other_column, elsewhere}}));
  EXPECT_TRUE(file.mayPass({RowCondition::Kind::kAnyOf, {other_column, elsewhere}}));
  elsewhere.test.negated = true;
  EXPECT_TRUE(file.mayPass(elsewhere));
}

}  // namespace
}  // namespace gamay

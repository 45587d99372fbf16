#include "common/group_table.h"

#include <gtest/gtest.h>

#include "support/random_rows.h"

namespace gamay {
namespace {

// Each batch draws on more values than the last, so the table keeps outgrowing its layout.
void expectGroupsLikeAMap(std::vector<ColumnRecipe> recipes) {
  std::mt19937_64 random(recipes.size());
  std::vector<Type> types(recipes.size());
  std::ranges::transform(recipes, types.begin(), &ColumnRecipe::type);
  GroupTable table(types);
  std::map<std::string, uint32_t> model;
  std::vector<std::string> keys_in_order;
  for (int round = 0; round < 12; ++round) {
    if (round == 5) {
      table.clear();
      model.clear();
      keys_in_order.clear();
    }
    Batch batch;
    batch.row_count = 1 + random() % 2000;
    for (ColumnRecipe& recipe : recipes) {
      ColumnRecipe now = recipe;
      if (round % 3 != 2) now.null_share = 0;
      batch.columns.push_back(randomColumn(now, batch.row_count, random));
      recipe.distinct *= 2;
    }
    std::vector<uint32_t> groups(batch.row_count);
    table.findOrAdd(batch.view().columns, batch.row_count, groups.data());
    const auto keys = describeRows(batch);
    for (size_t row = 0; row < keys.size(); ++row) {
      const auto [entry, added] = model.emplace(keys[row], model.size());
      if (added) keys_in_order.push_back(keys[row]);
      ASSERT_EQ(groups[row], entry->second) << keys[row];
    }
  }
  Batch written(types);
  written.row_count = table.size();
  for (size_t key = 0; key < types.size(); ++key) {
    table.appendKeys(key, Selection::first(table.size()), written.columns[key]);
  }
  EXPECT_EQ(describeRows(written), keys_in_order);
  for (size_t key = 0; key < types.size(); ++key) {
    table.readKeys(key, Selection::first(table.size()), written.columns[key]);
  }
  EXPECT_EQ(describeRows(written), keys_in_order);
}

constexpr int64_t kWideStep = 0x1234'5678'9abc'def1;

TEST(GroupTable, OneNarrowInteger) { expectGroupsLikeAMap({{TypeId::kInt, 1}}); }
TEST(GroupTable, OneText) { expectGroupsLikeAMap({{TypeId::kString, 3, 1, 0.1}}); }
TEST(GroupTable, OneReal) { expectGroupsLikeAMap({{TypeId::kDouble, 3}}); }
TEST(GroupTable, FullWidthIntegerWithNulls) {
  expectGroupsLikeAMap({{TypeId::kLong, 2, kWideStep, 0.2}});
}
TEST(GroupTable, KeysThatOutgrowTheArray) {
  expectGroupsLikeAMap({{TypeId::kInt, 1, 1, 0.1}, {TypeId::kString, 1}, {TypeId::kInt, 1, 7}});
}
TEST(GroupTable, KeysOfSeveralWords) {
  expectGroupsLikeAMap({{TypeId::kLong, 1, kWideStep, 0.5},
                        {TypeId::kDouble, 1, 1, 0.5},
                        {TypeId::kString, 1, 1, 0.5}});
}

TEST(GroupTable, KeepsItsNumbersWhenKeysStopAscending) {
  const Type type = TypeId::kLong;
  GroupTable table({&type, 1});
  using Groups = std::vector<uint32_t>;
  const auto groups_of = [&](const std::vector<int64_t>& values) {
    Vector keys(type);
    for (const int64_t value : values) keys.push(value);
    Groups groups(values.size());
    table.findOrAdd(std::array<const Vector*, 1>{&keys}, groups.size(), groups.data());
    return groups;
  };
  EXPECT_EQ(groups_of({-1, -1, 0, 7}), (Groups{0, 0, 1, 2}));
  EXPECT_EQ(groups_of({7, 7, 9}), (Groups{2, 2, 3}));
  EXPECT_TRUE(std::ranges::equal(table.rowsOfNewGroups(), Groups{2}));
  EXPECT_EQ(groups_of({0, 8, 9}), (Groups{1, 4, 3}));
  EXPECT_EQ(groups_of({9, 10}), (Groups{3, 5}));
}

TEST(GroupTable, ZerosAreOneGroupAndSoAreNaNs) {
  const Type type = TypeId::kDouble;
  Vector keys(type);
  for (const double key : {0.0, -0.0, std::nan(""), -std::nan("1")}) keys.push(key);
  std::array<uint32_t, 4> groups{};
  GroupTable({&type, 1}).findOrAdd(std::array<const Vector*, 1>{&keys}, 4, groups.data());
  EXPECT_EQ(groups, (std::array<uint32_t, 4>{0, 0, 1, 1}));
}

TEST(GroupTable, EqualTextsOfDifferentDictionariesMeet) {
  const Type type = TypeId::kString;
  GroupTable table({&type, 1});
  const auto groups_of = [&](std::array<std::string_view, 2> entries) {
    Vector keys(type);
    uint32_t* ids = keys.resetIds(
        2, {.identity = Dictionary::newIdentity(), .size = 2, .values = entries.data()});
    std::iota(ids, ids + 2, 0);
    std::array<uint32_t, 2> groups{};
    table.findOrAdd(std::array<const Vector*, 1>{&keys}, 2, groups.data());
    return groups;
  };
  EXPECT_EQ(groups_of({"a", "b"}), (std::array<uint32_t, 2>{0, 1}));
  EXPECT_EQ(groups_of({"b", "c"}), (std::array<uint32_t, 2>{1, 2}));
}

TEST(GroupTable, SmallDictionariesMeetWhetherOrNotTheirIdsAgree) {
  const Type type = TypeId::kString;
  GroupTable table({&type, 1});
  using Entries = std::vector<std::string_view>;
  for (const Entries& entries : {Entries{"a", "b"}, {"a", "b", "c"}, {"b", "d"}, {"a"}}) {
    Vector keys(type);
    const auto size = static_cast<uint32_t>(entries.size());
    std::array<uint32_t, 100> groups{};
    uint32_t* ids = keys.resetIds(
        groups.size(),
        {.identity = Dictionary::newIdentity(), .size = size, .values = entries.data()});
    for (uint32_t row = 0; row < groups.size(); ++row) ids[row] = row % size;
    table.findOrAdd(std::array<const Vector*, 1>{&keys}, groups.size(), groups.data());
    Vector found(type);
    table.readKeys(0, Selection::of(groups), found);
    EXPECT_EQ(describeRows(found), describeRows(keys));
  }
  EXPECT_EQ(table.size(), 4);
}

}  // namespace
}  // namespace gamay

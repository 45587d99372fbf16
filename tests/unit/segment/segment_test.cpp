#include <gtest/gtest.h>

#include <thread>

#include "common/bits.h"
#include "index/index_type.h"
#include "segment/dictionary_coding.h"
#include "segment/packed_column.h"
#include "segment/segment_file.h"
#include "segment/segment_rewriter.h"
#include "segment/shredded_json.h"
#include "storage/string_file.h"
#include "support/random_rows.h"
#include "support/segments.h"

namespace gamay {
namespace {

struct Table {
  SegmentSpec spec;
  Batch rows;

  explicit Table(size_t row_count) { rows.row_count = row_count; }

  ColumnId add(const ColumnRecipe& recipe, bool prefers_raw = false, bool inverted = false) {
    const std::string name = fmt::format("c{}", spec.columns.size());
    std::mt19937_64 random(spec.columns.size());
    spec.columns.push_back({columnIdFor(name), name, recipe.type, prefers_raw});
    if (inverted) spec.columns.back().indexes = {{findIndexType("inverted")}};
    rows.columns.push_back(randomColumn(recipe, rows.row_count, random));
    return spec.columns.back().id;
  }
  SealedBytes seal() const {
    return sealToBytes(*consumingSegmentOf(rows, spec), rows.row_count, spec);
  }
};

Table everyKindOfColumn(size_t rows) {
  Table table(rows);
  for (const TypeId id :
       {TypeId::kInt, TypeId::kLong, TypeId::kFloat, TypeId::kDouble, TypeId::kString}) {
    const int64_t step = id == TypeId::kLong ? 0x1234'5678'9abc'def1 : 3;
    for (const Type type : {Type(id), Type(id).array()}) {
      table.add({type, 5, step}, false, true);
      table.add({type, 100000, step, 0.2});
      table.add({type, 40, step, 0.01}, true);
    }
  }
  return table;
}

std::vector<std::string> readRows(const Segment& segment, const ColumnSpec& spec,
                                  std::span<const RowId> rows) {
  Vector values(spec.type);
  segment.findColumn(spec.id)->read(rows, true, values);
  return describeRows(values);
}

TEST(Segment, BothKindsReadBackWhatWasAppended) {
  for (const size_t row_count : {0, 1, 1023, 1024, 9001}) {
    const Table table = everyKindOfColumn(row_count);
    const auto consuming = consumingSegmentOf(table.rows, table.spec);
    const auto sealed = valueOrFail(openBytes(table.seal().bytes));
    ASSERT_EQ(sealed->rowCount(), row_count);
    for (const RowId stride : {1, 3, 97}) {
      std::vector<RowId> rows;
      for (RowId row = stride - 1; row < row_count; row += stride) rows.push_back(row);
      for (size_t i = 0; i < table.spec.columns.size(); ++i) {
        SCOPED_TRACE(fmt::format("{} rows, every {}, column {}", row_count, stride, i));
        Vector expected;
        expected.gather(table.rows.columns[i], Selection::of(rows));
        ASSERT_EQ(readRows(*consuming, table.spec.columns[i], rows), describeRows(expected));
        ASSERT_EQ(readRows(*sealed, table.spec.columns[i], rows), describeRows(expected));
      }
    }
  }
}

TEST(Segment, SealingSortsBySortedColumnThenTimeAndTellsWhereRowsWent) {
  Table table(5000);
  table.add({TypeId::kString, 7});
  table.add({TypeId::kTimestamp, 100});
  table.add({Type(TypeId::kLong).array(), 1000, 1, 0.1});
  table.spec.sorted_column = 0;
  table.spec.time_column = 1;
  const auto [bytes, written] = table.seal();
  const auto sealed = valueOrFail(openBytes(bytes));

  std::vector<RowId> all(5000);
  std::iota(all.begin(), all.end(), 0);
  for (size_t i = 0; i < 3; ++i) {
    const auto rows = readRows(*sealed, table.spec.columns[i], all);
    for (const RowId row : all) {
      ASSERT_EQ(rows[written.new_row_of[row]], describeRow(table.rows.columns[i], row));
    }
  }
  std::ranges::stable_sort(all, {}, [&](RowId row) {
    return std::pair(table.rows.columns[0].at<std::string_view>(row),
                     table.rows.columns[1].at<int64_t>(row));
  });
  for (RowId row = 0; row < all.size(); ++row) ASSERT_EQ(written.new_row_of[all[row]], row);
  EXPECT_TRUE(sealed->info().columns[0].sorted);
  EXPECT_FALSE(sealed->info().columns[1].sorted);
  EXPECT_EQ(sealed->info().time_min.as<int64_t>(), -50);
  EXPECT_EQ(sealed->info().time_max.as<int64_t>(), 49);
  EXPECT_EQ(sealed->info().checksum, written.info.checksum);
}

TEST(Segment, RewritingGivesTheBytesThatSealingWouldHave) {
  for (const size_t row_count : {0, 1, 3000}) {
    Table plain = everyKindOfColumn(row_count);
    plain.add({TypeId::kTimestamp, 500, 3'600'000, 0.1});
    plain.spec.sorted_column = 2;
    const std::string before = plain.seal().bytes;
    SegmentSpec indexed = plain.spec;
    indexed.truncated_times = {"$c30$DAY", "$c30$YEAR"};
    for (ColumnSpec& column : indexed.columns) {
      column.indexes = {{findIndexType("range")}};
      if (column.type.id == TypeId::kString) column.indexes.push_back({findIndexType("text")});
    }
    SegmentSpec other_settings = indexed;
    other_settings.columns[24].indexes.back().settings = "caseSensitive=true";

    std::string bytes = before;
    for (const SegmentSpec* spec : {&indexed, &other_settings, &plain.spec}) {
      const auto stored = valueOrFail(openBytes(bytes));
      const SegmentRewriter rewriter(*stored, *stored, *spec);
      EXPECT_FALSE(rewriter.isUpToDate());
      StringFile file;
      rewriter.write(file);
      bytes = file.bytes();
      const auto rows = consumingSegmentOf(plain.rows, plain.spec);
      ASSERT_TRUE(bytes == sealToBytes(*rows, row_count, *spec).bytes) << row_count << " rows";
      const auto rewritten = valueOrFail(openBytes(bytes));
      EXPECT_TRUE(SegmentRewriter(*rewritten, *rewritten, *spec).isUpToDate());
    }
  }
}

TEST(Segment, RewritingGivesDamageNoNewChecksum) {
  const Table table = everyKindOfColumn(100);
  std::string bytes = table.seal().bytes;
  const auto stored = valueOrFail(SealedSegment::open(bytes, nullptr));
  bytes[kSectionAlignment + 20] ^= 1;
  const Status status =
      catchFailure([&] { const SegmentRewriter damaged(*stored, *stored, table.spec); });
  EXPECT_EQ(status.code(), ErrorCode::kCorrupt);
}

TEST(Segment, TextsThatSeldomRepeatAreReadInRowOrderEvenWithAnIndex) {
  Table table(3000);
  const ColumnId unique = table.add({TypeId::kString, 1'000'000'000, 1, 0.1}, false, true);
  const ColumnId repeated = table.add({TypeId::kString, 16}, false, true);
  const auto sealed = valueOrFail(openBytes(table.seal().bytes));
  EXPECT_TRUE(sealed->findColumn(repeated)->forReading().dictionary());
  EXPECT_TRUE(sealed->findColumn(unique)->dictionary());

  std::vector<RowId> rows(table.rows.row_count);
  std::iota(rows.begin(), rows.end(), 0);
  Vector values(TypeId::kString);
  sealed->findColumn(unique)->forReading().read(rows, true, values);
  EXPECT_EQ(values.dictionary(), nullptr);
  EXPECT_EQ(describeRows(values), describeRows(table.rows.columns[0]));
}

TEST(Segment, TheDataChoosesTheEncoding) {
  Table table(50000);
  table.add({TypeId::kLong, 16, 1});
  table.add({TypeId::kLong, 16, 1000003});
  table.add({TypeId::kString, 16}, true);
  table.add({TypeId::kString, 1'000'000'000});
  const std::vector<ColumnInfo> columns = table.seal().written.info.columns;
  EXPECT_FALSE(columns[0].has_dictionary);
  EXPECT_TRUE(columns[1].has_dictionary);
  EXPECT_TRUE(columns[2].has_dictionary);
  EXPECT_FALSE(columns[3].has_dictionary);
  for (size_t i = 0; i < 3; ++i) EXPECT_LT(columns[i].size_bytes, 50000 * 5 / 8) << "4 bits a row";
  EXPECT_EQ(columns[1].distinct_count, 16);
  EXPECT_NEAR(columns[3].distinct_count, 50000, 5000);
}

TEST(Segment, BlocksRecordExtremesSumsAndNullCounts) {
  Table table(2500);
  const ColumnId id = table.add({TypeId::kLong, 1000, 1, 0.1}, true);
  const auto sealed = valueOrFail(openBytes(table.seal().bytes));
  const PackedColumn& packed = *sealed->findColumn(id)->packed();
  const Vector& values = table.rows.columns[0];
  ASSERT_EQ(packed.codes.blockCount(), 3);
  for (size_t block = 0; block < 3; ++block) {
    IntegerRange bounds{INT64_MAX, INT64_MIN};
    int64_t sum = 0;
    int nulls = 0;
    for (size_t row = block * 1024; row < std::min<size_t>(2500, (block + 1) * 1024); ++row) {
      const auto value = values.at<int64_t>(row);
      bounds = {std::min(bounds.min, value), std::max(bounds.max, value)};
      sum += values.isNull(row) ? 0 : value;
      nulls += values.isNull(row) ? 1 : 0;
    }
    EXPECT_EQ(packed.codes.blockBounds(block), bounds);
    EXPECT_EQ(static_cast<int64_t>(packed.block_sums[block]), sum);
    EXPECT_EQ(packed.block_null_counts[block], nulls);
  }
}

TEST(Segment, SealingAPrefixIgnoresTheRowsAfterIt) {
  Table table = everyKindOfColumn(3000);
  const auto longer = consumingSegmentOf(table.rows, table.spec);
  table.rows.truncate(1200);
  EXPECT_TRUE(sealToBytes(*longer, 1200, table.spec).bytes == table.seal().bytes);
}

Table smallTable() {
  Table table(70);
  table.add({TypeId::kString, 5, 1, 0.2}, false, true);
  table.add({Type(TypeId::kLong).array(), 100});
  table.add({TypeId::kString, 1000});
  return table;
}

TEST(SealedSegment, AnyChangedByteOrLostEndIsRefused) {
  const std::string bytes = smallTable().seal().bytes;
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] ^= 1;
    ASSERT_FALSE(openBytes(damaged).ok()) << i;
    ASSERT_EQ(openBytes(bytes.substr(0, i)).status().code(), ErrorCode::kCorrupt) << i;
  }
}

TEST(SealedSegment, ANewerFormatIsRefusedByName) {
  std::string bytes = smallTable().seal().bytes;
  bytes[bytes.size() - 12] = 3;
  const Status status = openBytes(bytes).status();
  EXPECT_EQ(status.code(), ErrorCode::kUnsupported);
  EXPECT_NE(status.message().find("format version 3"), std::string::npos);
}

using Sections = std::map<SectionKind, std::string>;

// The same file with changed sections, under checksums that are right.
std::string rewritten(const std::string& bytes, const std::function<void(Sections&)>& change) {
  const SegmentContents original = readSegmentFile(bytes);
  StringFile file;
  SegmentFileWriter writer(file);
  for (size_t i = 0; i < original.columns.size(); ++i) {
    Sections sections(original.columns[i].sections.begin(), original.columns[i].sections.end());
    change(sections);
    writer.addColumn(original.info.columns[i], original.columns[i].encoding, std::move(sections));
  }
  writer.finish(original.info);
  return file.take();
}

TEST(SealedSegment, OneThatStandsForARemoteFileHasNoSectionsOfTheColumnsThatItLists) {
  const ColumnId id = columnIdFor("n");
  const auto segment = SealedSegment::standFor({.columns = {ColumnInfo{.id = id}}}, nullptr);
  EXPECT_TRUE(segment->section(id, SectionKind::kHistogram).empty());
}

TEST(SealedSegment, SkipsSectionsThatItDoesNotKnow) {
  const Table table = smallTable();
  const auto sealed = valueOrFail(openBytes(rewritten(table.seal().bytes, [](Sections& sections) {
    sections[SectionKind{999}] = "an index of the future";
  })));
  EXPECT_EQ(readRows(*sealed, table.spec.columns[2], std::array<RowId, 1>{69})[0],
            describeRow(table.rows.columns[2], 69));
}

TEST(SealedSegment, NonsenseUnderRightChecksumsIsRefusedOrReadsSafely) {
  const Table table = smallTable();
  const std::string bytes = table.seal().bytes;
  std::vector<RowId> all(70);
  std::iota(all.begin(), all.end(), 0);
  std::mt19937_64 random(9);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const auto opened = openBytes(rewritten(bytes, [&](Sections& sections) {
      std::string& section =
          std::next(sections.begin(), static_cast<int>(random() % sections.size()))->second;
      section[random() % std::min<size_t>(section.size(), 200)] = static_cast<char>(random());
    }));
    refused += opened.ok() ? 0 : 1;
    if (!opened.ok()) continue;
    for (const ColumnSpec& column : table.spec.columns)
      ASSERT_EQ(readRows(**opened, column, all).size(), 70);
  }
  EXPECT_GT(refused, 300);
}

Table tableOf(std::vector<Vector> columns, bool prefers_raw = false) {
  Table table(columns[0].size());
  for (const Vector& column : columns) {
    const std::string name = fmt::format("c{}", table.spec.columns.size());
    table.spec.columns.push_back({columnIdFor(name), name, column.type(), prefers_raw});
  }
  table.rows.columns = std::move(columns);
  return table;
}

template <typename T>
Vector vectorOf(Type type, size_t count, const auto& value_at) {
  Vector values(type);
  for (size_t row = 0; row < count; ++row) values.push(T(value_at(row)));
  return values;
}

std::vector<RowId> allRows(size_t count) {
  std::vector<RowId> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

TEST(Segment, RealsThatAreShortDecimalsAreStoredAsIntegers) {
  constexpr size_t kRows = 3000;
  const auto cents = [](size_t row) { return (static_cast<double>(row * 7 % 4001) - 2000) / 100; };
  const auto but_last = [&](double last) {
    return vectorOf<double>(TypeId::kDouble, kRows,
                            [&](size_t row) { return row + 1 < kRows ? cents(row) : last; });
  };
  std::vector<Vector> columns;
  columns.push_back(but_last(0.00001));
  columns.push_back(vectorOf<double>(TypeId::kFloat, kRows,
                                     [&](size_t row) { return static_cast<float>(cents(row)); }));
  for (const double misfit : {0.1 + 0.2, 1e300, 5e-324, -HUGE_VAL})
    columns.push_back(but_last(misfit));
  const Table table = tableOf(std::move(columns), /*prefers_raw=*/true);
  const auto sealed = valueOrFail(openBytes(table.seal().bytes));
  for (size_t i = 0; i < table.spec.columns.size(); ++i) {
    const Column& column = *sealed->findColumn(table.spec.columns[i].id);
    EXPECT_EQ(column.packed()->encoding == Encoding::kDecimal, i < 2) << i;
    Vector values(column.type());
    column.read(allRows(kRows), true, values);
    for (size_t row = 0; row < kRows; ++row) {
      const auto expected = table.rows.columns[i].at<double>(row);
      ASSERT_EQ(values.at<double>(row), expected);
      const Value value = Value::of(column.type(), expected);
      const CodeSet codes = column.packed()->codesFor(std::array{ValueRange{value, value}});
      const int64_t code = column.packed()->codes.at(row);
      ASSERT_TRUE(codes.containsAll({code, code}));
    }
  }
}

// One block has only exceptions, and another none.
std::vector<int64_t> mostlySevens() {
  std::vector<int64_t> values(40000, 7);
  for (size_t i = 2048; i < values.size(); ++i) {
    if (i < 3072 || mixBits(i) % 60 == 0) values[i] = static_cast<int64_t>(mixBits(~i));
  }
  values[0] = INT64_MIN;
  values.back() = INT64_MAX;
  return values;
}

TEST(PackedIntegers, MostlyEqualOnesTakeLittleRoomAndAreReadAndTestedLikeOthers) {
  const std::vector<int64_t> values = mostlySevens();
  const std::string bytes = packIntegers(values);
  EXPECT_LT(bytes.size(), values.size() / 2);
  const PackedIntegers packed(bytes, values.size());
  std::vector<int64_t> read(values.size());
  packed.read(allRows(values.size()), read.data());
  EXPECT_EQ(read, values);
  for (const CodeSet& codes : {CodeSet({{7, 7}}), CodeSet({{8, INT64_MAX}}),
                               CodeSet({{7, 7}}).complement(), CodeSet({{INT64_MIN, 7}})}) {
    std::vector<uint64_t> mask(packed.blockCount() * kBlockMaskWords, UINT64_MAX);
    keepBitRange(mask, 0, values.size());
    packed.keepMatching(codes, 0, mask);
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(packed.at(i), values[i]) << i;
      ASSERT_EQ(testBit(mask.data(), i), codes.containsAny({values[i], values[i]})) << i;
    }
  }
}

TEST(PackedIntegers, MasksOfEveryDensityKeepJustTheMatches) {
  std::mt19937_64 random(4);
  std::vector<int64_t> values((12 * kBlockRows) - 5);
  std::ranges::generate(values, [&] { return random() % 300; });
  const std::string bytes = packIntegers(values);
  const PackedIntegers packed(bytes, values.size());
  for (const int64_t range_count : {1, 3, 40}) {
    std::vector<IntegerRange> ranges(range_count);
    for (int64_t i = 0; i < range_count; ++i) {
      ranges[i] = {i * 300 / range_count, (i * 300 + 150) / range_count};
    }
    const CodeSet codes(ranges);
    for (const size_t gap : {1, 20, 700}) {
      std::vector<uint64_t> mask(packed.blockCount() * kBlockMaskWords);
      std::vector<uint64_t> expected = mask;
      for (size_t row = kBlockRows; row < values.size(); row += gap) {
        setBit(mask.data(), row);
        if (codes.containsAny({values[row], values[row]})) setBit(expected.data(), row);
      }
      EXPECT_EQ(packed.keepMatching(codes, 1, std::span(mask).subspan(kBlockMaskWords)), 11);
      EXPECT_EQ(mask, expected) << range_count << " ranges, a gap of " << gap;
    }
  }
}

TEST(PackedIntegers, NonsenseInSparseOnesIsRefusedOrStaysWithinTheirBounds) {
  const std::vector<int64_t> values = mostlySevens();
  const std::string bytes = packIntegers(values);
  std::mt19937_64 random(9);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    std::string damaged = bytes;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const Status status = catchFailure([&] {
      const PackedIntegers packed(damaged, values.size());
      const uint32_t position = random() % values.size();
      EXPECT_GE(packed.at(position), packed.blockBounds(position / kBlockRows).min);
      std::ignore = packed.ascends();
    });
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 40);
}

TEST(Segment, ADictionaryHasEachTextOnceAndInOrder) {
  std::mt19937_64 random(4);
  const Vector texts = vectorOf<std::string>(TypeId::kString, 20000, [&](size_t) {
    std::string text(random() % 4 * 6, 'x');
    for (size_t left = random() % 9; left > 0; --left) text += "\0\xffx"[random() % 3];
    return text;
  });
  const DictionaryCoding coding = codeByDictionary(texts);
  const std::span entries(coding.entries.values<std::string_view>(), coding.entries.size());
  EXPECT_EQ(std::ranges::adjacent_find(entries, std::greater_equal()), entries.end());
  for (size_t row = 0; row < texts.size(); ++row) {
    ASSERT_EQ(entries[coding.ids[row]], texts.at<std::string_view>(row));
  }
}

// A compressed dictionary, compressed rows, and both with JSON paths.
Table tableOfLongTexts(size_t rows) {
  std::vector<Vector> columns;
  for (const size_t repeats : {2, 1}) {
    columns.push_back(vectorOf<std::string>(TypeId::kString, rows, [&](size_t row) {
      const uint64_t n = mixBits(row / repeats);
      return fmt::format(R"({{"kind":"k{}","page":"https://example.com/{}"}})", n % 5, n >> 40);
    }));
    columns.back().mutableNulls()[7] = 1;
  }
  return tableOf(std::move(columns));
}

TEST(Segment, LongTextsAreCompressedUnlessAnIndexNeedsTheirDictionary) {
  Table table = tableOfLongTexts(36000);
  const std::string bytes = table.seal().bytes;
  const auto sealed = valueOrFail(openBytes(bytes));
  const Column* coded = sealed->findColumn(table.spec.columns[0].id)->coded();
  ASSERT_NE(coded, nullptr);
  EXPECT_NE(sealed->findColumn(table.spec.columns[1].id)->compressedTexts(), nullptr);
  EXPECT_LT(bytes.size(), 36000 * 2 * 50 / 4);
  const std::vector<RowId> all = allRows(36000);
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(readRows(*sealed, table.spec.columns[i], all), describeRows(table.rows.columns[i]));
  }
  Vector ids(TypeId::kString);
  Vector flat;
  Vector appended(TypeId::kString);
  coded->read(all, true, ids);
  appended.append(ids, Selection::first(ids.size()));
  EXPECT_EQ(describeRows(ids.flat(flat)), describeRows(table.rows.columns[0]));
  EXPECT_EQ(describeRows(appended), describeRows(table.rows.columns[0]));
  // Its columns read as flat texts, and those of a consuming segment as ids.
  EXPECT_TRUE(sealToBytes(*sealed, 36000, table.spec).bytes == bytes);

  const auto rewrite = [](const SealedSegment& stored, const SegmentSpec& spec) {
    StringFile file;
    SegmentRewriter(stored, stored, spec).write(file);
    return file.take();
  };
  SegmentSpec indexed = table.spec;
  indexed.columns[0].indexes = {{findIndexType("fst")}};
  const auto with_index = valueOrFail(openBytes(rewrite(*sealed, indexed)));
  EXPECT_EQ(with_index->findColumn(table.spec.columns[0].id)->coded(), nullptr);
  EXPECT_TRUE(rewrite(*with_index, table.spec) == bytes);
}

TEST(SealedSegment, NonsenseInJsonPathsIsRefusedOrReadsSafely) {
  const Table table = tableOfLongTexts(300);
  const std::string bytes = table.seal().bytes;
  std::mt19937_64 random(9);
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    const auto opened = openBytes(rewritten(bytes, [&](Sections& sections) {
      if (!sections.contains(SectionKind::kShreddedJson)) return;
      std::string& section = sections[SectionKind::kShreddedJson];
      section[random() % section.size()] = static_cast<char>(random());
    }));
    refused += opened.ok() ? 0 : 1;
    if (!opened.ok()) continue;
    const Column* path =
        (*opened)->findColumn(table.spec.columns[1].id)->shreddedJson()->find(".kind");
    if (path == nullptr) continue;
    Vector values(TypeId::kString);
    path->read(allRows(300), true, values);
    ASSERT_EQ(describeRows(values).size(), 300);
  }
  EXPECT_GT(refused, 100);
}

TEST(ConsumingSegment, ReadersSeeWholeRowsWhileItGrows) {
  constexpr RowId kRows = 60000;
  const SegmentSpec spec{
      {{columnIdFor("n"), "n", TypeId::kLong}, {columnIdFor("s"), "s", TypeId::kString}}};
  ConsumingSegment segment(spec);
  const std::jthread writer([&] {
    Batch batch(spec.types());
    for (int64_t row = 0; row < kRows; ++row) {
      batch.clear();
      batch.columns[0].push(row);
      batch.columns[1].push(std::to_string(row));
      if (row % 7 == 6) batch.columns[1].markLastNull();
      batch.row_count = 1;
      segment.append(batch.view());
    }
  });
  for (RowId seen = 0; seen < kRows;) {
    seen = segment.rowCount();
    if (seen == 0) continue;
    const std::array<RowId, 1> last = {seen - 1};
    ASSERT_EQ(readRows(segment, spec.columns[0], last)[0], std::to_string(last[0]));
    ASSERT_EQ(readRows(segment, spec.columns[1], last)[0],
              last[0] % 7 == 6 ? "NULL" : std::to_string(last[0]));
  }
}

}  // namespace
}  // namespace gamay

#include <gtest/gtest.h>

#include "common/bits.h"
#include "lake/side/side_container.h"
#include "storage/string_file.h"
#include "support/fake_file_system.h"
#include "support/random_rows.h"
#include "unit/segment/random_conditions.h"

namespace gamay {
namespace {

using enum SideKind;
using Pieces = std::vector<std::optional<Vector>>;

constexpr RowId kNullPieceRows = 70;

ColumnTest between(const Value& low, const Value& high) {
  return {.nulls_pass = false, .ranges = {{{low, high}}}};
}

ColumnTest matching(std::string_view query) {
  const Type text = TypeId::kString;
  return {.nulls_pass = false,
          .function = "textmatch",
          .constants = {Value::of(text, query), Value::of(text, "")}};
}

Pieces piecesOf(std::same_as<Vector> auto... columns) {
  Pieces pieces;
  (pieces.emplace_back(std::move(columns)), ...);
  return pieces;
}

class SideIndexTest : public testing::Test {
 protected:
  ~SideIndexTest() override { fetcher.stop(); }

  // It replaces the last one.
  SideFileReader write(SideKind kind, const Pieces& pieces) {
    SideFileWriter writer(kind);
    for (const std::optional<Vector>& piece : pieces)
      writer.addPiece(piece, piece ? static_cast<RowId>(piece->size()) : kNullPieceRows);
    StringFile file;
    const SegmentInfo info = std::move(writer).finish({}, file);
    bytes = file.take();
    side = {kind, {}, {side.file.table + 1, "side", bytes.size(), info.checksum}};
    return {fetcher, side, request};
  }

  MemoryBudget budget{1 << 28};
  FakeFileSystem files;
  ChunkCache cache{budget, {}, files, "/cache", 0};
  std::string bytes;
  Fetcher fetcher{cache, {}, [this](const DeepFile&, uint64_t offset, std::span<char> target) {
                    bytes.copy(target.data(), target.size(), offset);
                    return Status();
                  }};
  SideFile side;
  FetchRequest request;
};

TEST_F(SideIndexTest, NoPassingRowIsMissed) {
  for (const TypeId type : ConditionDrawer::kTypes) {
    for (const SideKind kind : {kBitmap, kRange, kBloom, kBloomRange}) {
      for (const uint64_t spread : {6, 301, 4000, 4001}) {
        SCOPED_TRACE(fmt::format("{} {} {}", nameOf(kind), Type(type).name(), spread));
        ConditionDrawer draw(type, spread, /*has_extremes=*/spread % 2 == 0);
        Pieces pieces =
            piecesOf(draw.column(2500, false), draw.column(1, false), draw.column(130, true));
        pieces.emplace_back();
        SideFileReader reader = write(kind, pieces);
        ASSERT_EQ(reader.pieceCount(), pieces.size());
        size_t ruled_out = 0;
        for (size_t piece = 0; piece < pieces.size(); ++piece) {
          std::vector<Value> values(pieces[piece] ? pieces[piece]->size() : kNullPieceRows);
          for (size_t row = 0; pieces[piece] && row < values.size(); ++row)
            values[row] = pieces[piece]->valueAt(row);
          // Each value by itself finds the faults at the edges of pages.
          for (size_t row = 0; row < values.size(); ++row) {
            if (values[row].isNull()) continue;
            const auto marks = reader.markRows(piece, between(values[row], values[row]));
            ASSERT_TRUE(!marks || testBit(marks->data(), row)) << piece << " " << row;
          }
          for (int round = 0; round < 40; ++round) {
            const ColumnTest test = draw.test();
            const auto marks = mayHelp(side, test) ? reader.markRows(piece, test) : std::nullopt;
            for (size_t row = 0; marks && row < values.size(); ++row) {
              if (testBit(marks->data(), row)) continue;
              ASSERT_FALSE(passesRanges(test, values[row])) << piece << " " << round << " " << row;
              ++ruled_out;
            }
          }
        }
        EXPECT_GT(ruled_out, 0);
      }
    }
  }
}

TEST_F(SideIndexTest, ALookupLeavesFewRowsAndFetchesFewBytes) {
  std::mt19937_64 random(1);
  const Pieces pieces =
      piecesOf(randomColumn({TypeId::kLong, 10'000, 7, 0, /*ascending=*/true}, 50'000, random));
  const Value value = pieces[0]->valueAt(12'345);
  for (const auto& [kind, rows_max] : {std::pair(kBitmap, 5), {kRange, 200}}) {
    SideFileReader reader = write(kind, pieces);
    *request.bytes_read = 0;
    EXPECT_LE(countBits(reader.markRows(0, between(value, value)).value()), rows_max);
    EXPECT_LT(*request.bytes_read, bytes.size() / 10);
  }
}

TEST_F(SideIndexTest, FiltersHaveFewFalsePositives) {
  constexpr int kLookups = 5000;
  for (const TypeId type : ConditionDrawer::kTypes) {
    const auto value_of = [type](int64_t number) {
      if (type == TypeId::kString) return Value::of(type, "a shared prefix " + keyOfNumber(number));
      return type == TypeId::kLong ? Value::of(type, number)
                                   : Value::of(type, static_cast<double>(number));
    };
    std::mt19937_64 random(1);
    const auto multiple_of_16 = [&] { return static_cast<int64_t>(random() >> 28) * 16; };
    Vector values(type);
    while (values.size() < 10'000) values.pushValue(value_of(multiple_of_16()));
    const Pieces pieces = piecesOf(std::move(values));
    for (const auto& [kind, width] : {std::pair(kBloom, 0), {kBloomRange, 0}, {kBloomRange, 14}}) {
      SideFileReader reader = write(kind, pieces);
      int positives = 0;
      for (int round = 0; round < kLookups; ++round) {
        const int64_t low = multiple_of_16() + 1;
        const auto marks = reader.markRows(0, between(value_of(low), value_of(low + width)));
        if (!marks || countBits(*marks) > 0) ++positives;
      }
      EXPECT_LT(positives, kLookups / 50) << nameOf(kind) << " " << Type(type).name();
    }
  }
}

TEST_F(SideIndexTest, ARangeFilterTellsTextsOfFewLettersApart) {
  constexpr int kLookups = 2000;
  for (const std::string_view pattern : {"user-{:012d}", "{:016x}"}) {
    std::mt19937_64 random(1);
    const auto draw = [&] { return fmt::format(fmt::runtime(pattern), random() >> 25); };
    Vector values(TypeId::kString);
    while (values.size() < 10'000) values.pushValue(Value::of(TypeId::kString, draw()));
    const Value stored = values.valueAt(77);
    SideFileReader reader = write(kBloomRange, piecesOf(std::move(values)));
    const auto may_hold = [&](std::string_view low, std::string_view high) {
      const auto marks = reader.markRows(
          0, between(Value::of(TypeId::kString, low), Value::of(TypeId::kString, high)));
      return !marks || countBits(*marks) > 0;
    };
    int positives = 0;
    for (int round = 0; round < kLookups; ++round) {
      const std::string absent = draw();
      positives += may_hold(absent, absent) ? 1 : 0;
    }
    EXPECT_LT(positives, kLookups / 50) << pattern;
    // Ends with letters that no key has.
    const std::string key(stored.as<std::string_view>());
    for (size_t size = 0; size < key.size(); ++size)
      EXPECT_TRUE(may_hold(key.substr(0, size) + "!z", key.substr(0, size) + "\xc3\xa9")) << size;
  }
}

TEST_F(SideIndexTest, ATextIndexLeavesPositionsAndExclusionsToTheScan) {
  Vector texts(TypeId::kString);
  for (const std::string_view text : {"Red wine", "wine, red", "white wine", "redwood", "red"})
    texts.push(text);
  texts.markLastNull();
  for (int word = 0; word < 3000; ++word) texts.push(fmt::format("w{} w{}", word, word + 1));
  SideFileReader reader = write(kText, piecesOf(std::move(texts)));
  const std::vector<std::pair<std::string, uint64_t>> cases = {
      {"red", 0b0011},          {"red*", 0b1011},         {"white OR redwood", 0b1100},
      {"red AND wine", 0b0011}, {"\"red wine\"", 0b0011}, {"wine AND NOT red", 0b0111},
      {"+wine white", 0b0111},  {"r?d", 0b0011},          {"beer", 0}};
  for (const auto& [query, rows] : cases)
    EXPECT_EQ(reader.markRows(0, matching(query)).value().at(0), rows) << query;
  for (int word = 1; word < 3000; ++word)
    ASSERT_EQ(countBits(reader.markRows(0, matching(fmt::format("w{}", word))).value()), 2) << word;
}

TEST_F(SideIndexTest, AnAssociatedColumnReadsBack) {
  Pieces pieces = piecesOf(ConditionDrawer(TypeId::kString, 50, true).column(100, true));
  pieces.emplace_back();
  SideFileReader reader = write(kColumn, pieces);
  std::vector<RowId> all(100);
  std::iota(all.begin(), all.end(), 0);
  Vector read(TypeId::kString);
  const Chunk chunk = reader.readColumn(0);
  chunk->read(all, /*with_nulls=*/true, read);
  EXPECT_EQ(describeRows(read), describeRows(*pieces[0]));
  EXPECT_EQ(reader.readColumn(1), nullptr);
  EXPECT_EQ(catchFailure([&] { reader.readColumn(2); }).code(), ErrorCode::kCorrupt);
}

TEST_F(SideIndexTest, ADamagedPageFails) {
  const Value word = Value::of(TypeId::kString, "wine");
  for (const SideKind kind : {kBitmap, kRange, kBloom, kBloomRange, kText, kColumn}) {
    Vector texts(word.type());
    texts.pushValue(word);
    write(kind, piecesOf(std::move(texts)));
    const auto footer = SegmentFooter::read(bytes, bytes.size());
    bytes[footer.sections.find(SectionKind::kSidePages)->second.offset + 2] ^= 1;
    // Not the reader that write() gave, which holds the file's sound tail.
    SideFileReader reader(fetcher, side, request);
    const Status status = catchFailure([&] {
      if (kind == kColumn) reader.readColumn(0);
      reader.markRows(0, kind == kText ? matching("wine") : between(word, word));
    });
    EXPECT_EQ(status.code(), ErrorCode::kCorrupt) << nameOf(kind);
  }
}

}  // namespace
}  // namespace gamay

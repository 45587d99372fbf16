#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lake/remote_file.h"
#include "support/fake_file_system.h"
#include "support/random_rows.h"

namespace gamay {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

constexpr size_t kItemBytes = 10'000;

CacheKey keyNumbered(int number) { return CacheKey::of("test", 0).with(number); }

std::shared_ptr<const int> keep(MemoryCache& cache, int number, size_t bytes = kItemBytes) {
  return cache.keep(keyNumbered(number), std::make_shared<const int>(number), bytes);
}

std::vector<int> itemsIn(MemoryCache& cache) {
  std::vector<int> items;
  for (int number = 0; number < 20; ++number) {
    if (const auto item = cache.find<int>(keyNumbered(number))) items.push_back(*item);
  }
  return items;
}

TEST(MemoryCache, EvictsWhatWasUsedLeastRecently) {
  MemoryBudget budget(100 * kItemBytes);
  MemoryCache cache(budget, 4 * kItemBytes);  // Entries cost a little too, so it holds three.
  for (const int number : {1, 2, 3}) keep(cache, number);
  cache.find<int>(keyNumbered(1));
  keep(cache, 4);
  EXPECT_EQ(*keep(cache, 5, 5 * kItemBytes), 5);
  EXPECT_THAT(itemsIn(cache), ElementsAre(1, 3, 4));
  EXPECT_LE(cache.bytes(), cache.bytesMax());
  EXPECT_EQ(budget.usedBytes(), cache.bytes());
}

TEST(MemoryCache, ItemsInUseStayAndAreChargedWhileTheyLive) {
  MemoryBudget budget(100 * kItemBytes);
  std::vector<std::shared_ptr<const int>> held;
  {
    MemoryCache cache(budget, 4 * kItemBytes);
    for (const int number : {1, 2, 3, 4}) held.push_back(keep(cache, number));
    EXPECT_THAT(itemsIn(cache), ElementsAre(1, 2, 3));
    held[1].reset();
    keep(cache, 5);
    EXPECT_THAT(itemsIn(cache), ElementsAre(1, 3, 5));
  }
  EXPECT_EQ(budget.usedBytes() / kItemBytes, 3);
  held.clear();
  EXPECT_EQ(budget.usedBytes(), 0);
}

TEST(MemoryCache, MakesRoomInAFullBudgetOrFails) {
  MemoryBudget budget(10 * kItemBytes);
  MemoryCache cache(budget, 100 * kItemBytes);
  for (int number = 0; number < 20; ++number) keep(cache, number);
  EXPECT_THAT(itemsIn(cache), testing::Contains(19));
  const auto held = keep(cache, 20, 5 * kItemBytes);
  EXPECT_EQ(catchFailure([&] { keep(cache, 21, 5 * kItemBytes); }).code(),
            ErrorCode::kResourceLimit);
  EXPECT_EQ(budget.usedBytes(), cache.bytes());
}

TEST(DiskCache, KeepsWithinItsLimitAndOutlastsTheProcess) {
  const std::string block(4096, 'x');
  FakeFileSystem files;
  {
    DiskCache cache(files, "/cache", 3 * block.size());
    for (const char* name : {"a", "b", "c"}) cache.add(name, block);
    EXPECT_NE(cache.find("a"), nullptr);
    cache.add("d", "takes a whole block");
    cache.add("large", std::string(4 * block.size(), 'x'));
    EXPECT_THAT(*files.list("/cache"), ElementsAre("a", "c", "d"));
  }
  DiskCache reopened(files, "/cache", 3 * block.size());
  EXPECT_EQ(reopened.bytes(), 3 * block.size());
  ASSERT_NE(reopened.find("d"), nullptr);
  EXPECT_EQ(reopened.find("d")->bytes(), "takes a whole block");
  EXPECT_EQ(DiskCache(files, "/cache", block.size()).bytes(), block.size());
  EXPECT_EQ(files.list("/cache")->size(), 1);
}

TEST(DiskCache, AFailingDiskOnlyMakesItMiss) {
  FakeFileSystem files;
  DiskCache cache(files, "/cache", 1 << 20);
  cache.add("gone", "x");
  failIfError(files.remove("/cache/gone"));
  EXPECT_EQ(cache.find("gone"), nullptr);
  for (const uint64_t successes : {0, 1}) {
    files.failOnce(successes);
    cache.add("a", "x");
    EXPECT_EQ(cache.find("a"), nullptr);
    EXPECT_THAT(*files.list("/cache"), IsEmpty());
  }
  EXPECT_EQ(cache.bytes(), 0);
}

TEST(ChunkCache, ReadsChunksBackFromDiskAndDropsDamagedOnes) {
  MemoryBudget budget(1 << 24);
  FakeFileSystem files;
  const auto restart = [&] { return ChunkCache(budget, {}, files, "/cache", 1 << 20); };
  std::mt19937_64 random(1);
  const Vector rows = randomColumn({.type = TypeId::kString, .null_share = 0.2}, 500, random);
  restart().add(keyNumbered(2), encodeColumnQuickly(rows), 500);
  const Path path = "/cache/" + files.list("/cache")->at(0);
  const std::string of_another_key = *readFile(files, path);
  failIfError(files.remove(path));
  restart().add(keyNumbered(1), encodeColumnQuickly(rows), 500);

  const Chunk chunk = restart().find(keyNumbered(1));
  ASSERT_NE(chunk, nullptr);
  std::vector<RowId> all(rows.size());
  std::iota(all.begin(), all.end(), 0);
  Vector read(rows.type());
  chunk->read(all, /*with_nulls=*/true, read);
  EXPECT_EQ(describeRows(read), describeRows(rows));

  const Path own_path = "/cache/" + files.list("/cache")->at(0);
  const std::string sound = *readFile(files, own_path);
  std::string flipped = sound;
  flipped[sound.find("a long prefix")] ^= 1;
  for (const std::string& bytes :
       {flipped, sound.substr(0, sound.size() / 2), std::string(), of_another_key}) {
    failIfError(writeAtomically(files, own_path, bytes));
    EXPECT_EQ(restart().find(keyNumbered(1)), nullptr);
    EXPECT_FALSE(files.exists(own_path));
  }
}

class RemoteFileTest : public testing::Test {
 protected:
  static constexpr uint64_t kSize = 20 << 20;

  ~RemoteFileTest() override { fetcher.stop(); }

  MemoryBudget budget{4 * kSize};
  FakeFileSystem files;
  ChunkCache cache{budget, {}, files, "/cache", 0};
  Fetcher fetcher{cache, {}};
  std::string content = std::string(kSize, '.').replace(2000, 5, "hello");
  std::mutex mutex;
  std::multimap<uint64_t, size_t> requests;  // Their sizes, by offset.
  std::atomic<uint64_t> bytes_read = 0;
  RemoteFile file{fetcher, kSize,
                  [this](uint64_t offset, std::span<char> target) {
                    const std::scoped_lock lock(mutex);
                    requests.emplace(offset, content.copy(target.data(), target.size(), offset));
                  },
                  &bytes_read};
};

TEST_F(RemoteFileTest, JoinsNeighbouringRangesAndHoldsThemUntilReleased) {
  file.prefetch({{900'000, 10}, {2000, 1000}, {100, 50}, {2100, 5}, {500'000, 0}});
  EXPECT_EQ(file.view({2000, 5}), "hello");
  file.prefetch({{900'002, 3}});
  EXPECT_THAT(requests, ElementsAre(Pair(100, 2900), Pair(900'000, 10)));
  EXPECT_EQ(bytes_read, 2910);
  EXPECT_EQ(budget.usedBytes(), 2910);
  file.release();
  EXPECT_EQ(budget.usedBytes(), 0);
}

TEST_F(RemoteFileTest, SplitsALargeRange) {
  content.back() = '!';
  EXPECT_TRUE(file.tail(2 * kSize) == content);
  EXPECT_GT(requests.size(), 1);
  EXPECT_EQ(bytes_read, kSize);
}

TEST_F(RemoteFileTest, ARangePastTheEndFails) {
  for (const ByteRange range : {ByteRange{kSize - 1, 2}, {kSize + 1, 0}, {2, UINT64_MAX}}) {
    EXPECT_EQ(catchFailure([&] { file.view(range); }).code(), ErrorCode::kCorrupt);
    EXPECT_EQ(catchFailure([&] { file.prefetch({{0, 1}, range}); }).code(), ErrorCode::kCorrupt);
  }
  std::array<char, 2> target{};
  EXPECT_EQ(file.read(kSize - 1, target).code(), ErrorCode::kCorrupt);
  EXPECT_THAT(requests, IsEmpty());
}

}  // namespace
}  // namespace gamay

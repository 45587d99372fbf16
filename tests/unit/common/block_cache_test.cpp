#include "common/block_cache.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace gamay {
namespace {

TEST(BlockCache, GivesAFreedBlockAgain) {
  const BlockCache cache;
  void* block = BlockCache::allocate(100);
  BlockCache::release(block, 100);
  void* larger = BlockCache::allocate(105);
  void* again = BlockCache::allocate(90);
  EXPECT_NE(larger, block);
  EXPECT_EQ(again, block);
  BlockCache::release(larger, 105);
  BlockCache::release(again, 90);
}

TEST(BlockCache, KeepsBlocksApartWhicheverThreadMadeThem) {
  std::mt19937 random(3);
  std::vector<std::span<char>> blocks(500);
  const auto replace_some = [&](bool has_cache) {
    std::optional<BlockCache> cache;
    if (has_cache) cache.emplace();
    for (int round = 0; round < 3000; ++round) {
      const size_t place = random() % blocks.size();
      std::span<char>& block = blocks[place];
      ASSERT_EQ(std::string_view(block.data(), block.size()), std::string(block.size(), place));
      BlockCache::release(block.data(), block.size());
      const size_t bytes = random() % (round % 2 == 0 ? 50 : 5000);
      block = {static_cast<char*>(BlockCache::allocate(bytes)), bytes};
      std::memset(block.data(), static_cast<int>(place), bytes);
    }
  };
  for (const bool has_cache : {false, true, true, false})
    std::thread(replace_some, has_cache).join();
  const BlockCache cache;
  for (const std::span<char> block : blocks) BlockCache::release(block.data(), block.size());
}

}  // namespace
}  // namespace gamay

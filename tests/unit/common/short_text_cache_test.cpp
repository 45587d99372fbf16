#include "common/short_text_cache.h"

#include <gtest/gtest.h>

#include <string>

namespace gamay {
namespace {

TEST(ShortTextCache, TellsApartTextsThatDifferInAnyByteOrInLength) {
  std::vector<std::string> texts;
  for (size_t size = 0; size <= 18; ++size) {
    texts.emplace_back(size, '\0');
    for (size_t place = 0; place < size; ++place) texts.emplace_back(size, '\0')[place] = '\xFF';
  }
  ShortTextCache<size_t> cache;
  for (size_t i = 0; i < texts.size(); ++i) {
    ASSERT_EQ(cache.find(texts[i]), nullptr) << i;
    cache.remember(texts[i], i);
    ASSERT_EQ(cache.find(texts[i]) != nullptr, texts[i].size() <= 16);
    for (size_t other = 0; other < texts.size(); ++other) {
      const size_t* found = cache.find(texts[other]);
      ASSERT_TRUE(found == nullptr || *found == other);
    }
  }
}

}  // namespace
}  // namespace gamay

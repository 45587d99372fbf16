#include "exec/scan/morsel_dealer.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

namespace gamay {
namespace {

using Taken = std::pair<uint32_t, uint32_t>;

// One thread's place in a dealer.
struct Hand {
  MorselDealer& dealer;
  std::optional<MorselDealer::Morsel> last;

  std::optional<Taken> take() {
    last = dealer.take(last);
    return last ? std::optional(Taken(last->segment, last->number)) : std::nullopt;
  }
};

TEST(MorselDealer, ThreadsHaveSegmentsOfTheirOwnUntilNoneIsUnread) {
  MorselDealer dealer(4, /*in_order=*/false);
  dealer.setMorselCount(0, 5);
  dealer.setMorselCount(2, 1);
  dealer.setMorselCount(3, 9);
  Hand first{dealer};
  Hand second{dealer};
  EXPECT_EQ(dealer.countLeft(100), 15);
  EXPECT_EQ(dealer.countLeft(2), 2);
  EXPECT_EQ(first.take(), Taken(0, 0));
  EXPECT_EQ(second.take(), Taken(2, 0));
  EXPECT_EQ(second.take(), Taken(3, 0));
  dealer.skipTo(0, 3);
  dealer.skipRest(3);
  EXPECT_EQ(dealer.countLeft(100), 2);
  EXPECT_EQ(second.take(), Taken(0, 3));
  dealer.skipTo(0, 1);
  EXPECT_EQ(first.take(), Taken(0, 4));
  EXPECT_EQ(first.take(), std::nullopt);
  EXPECT_EQ(dealer.countLeft(100), 0);
}

TEST(MorselDealer, InOrderThreadsShareEachSegment) {
  MorselDealer dealer(2, /*in_order=*/true);
  dealer.setMorselCount(0, 2);
  dealer.setMorselCount(1, 1);
  Hand first{dealer};
  Hand second{dealer};
  EXPECT_EQ(first.take(), Taken(0, 0));
  EXPECT_EQ(second.take(), Taken(0, 1));
  EXPECT_EQ(first.take(), Taken(1, 0));
  EXPECT_EQ(second.take(), std::nullopt);
}

TEST(MorselDealer, DealsEachMorselOnceToManyThreads) {
  constexpr uint32_t kSegments = 3000;
  for (const bool in_order : {false, true}) {
    MorselDealer dealer(kSegments, in_order);
    std::vector<Taken> expected;
    for (uint32_t segment = 0; segment < kSegments; ++segment) {
      dealer.setMorselCount(segment, segment % 100);
      for (uint32_t number = 0; number < segment % 100; ++number)
        expected.emplace_back(segment, number);
    }
    std::array<std::vector<Taken>, 4> hands;
    {
      std::array<std::jthread, 4> threads;
      for (size_t i = 0; i < threads.size(); ++i) {
        threads[i] = std::jthread([&, i] {
          for (Hand hand{dealer}; const auto morsel = hand.take();) hands[i].push_back(*morsel);
        });
      }
    }
    std::vector<Taken> dealt;
    for (const std::vector<Taken>& hand : hands)
      dealt.insert(dealt.end(), hand.begin(), hand.end());
    std::ranges::sort(dealt);
    EXPECT_EQ(dealt, expected);
  }
}

}  // namespace
}  // namespace gamay

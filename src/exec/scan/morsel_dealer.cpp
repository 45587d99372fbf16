#include "exec/scan/morsel_dealer.h"

#include <algorithm>

namespace gamay {
namespace {

void raiseTo(std::atomic<uint32_t>& number, uint32_t least) {
  uint32_t known = number.load();
  while (known < least && !number.compare_exchange_weak(known, least)) {
  }
}

}  // namespace

std::optional<MorselDealer::Morsel> MorselDealer::take(std::optional<Morsel> last) {
  if (const auto morsel = last ? takeFrom(last->segment) : std::nullopt) return morsel;
  while (!in_order_ && next_unread_.load() < piles_.size()) {
    const uint32_t segment = next_unread_++;
    if (const auto morsel = segment < piles_.size() ? takeFrom(segment) : std::nullopt)
      return morsel;
  }
  for (uint32_t segment = first_open_; segment < piles_.size(); ++segment) {
    if (const auto morsel = takeFrom(segment)) {
      raiseTo(first_open_, segment);
      return morsel;
    }
  }
  return std::nullopt;
}

std::optional<MorselDealer::Morsel> MorselDealer::takeFrom(uint32_t segment) {
  Pile& pile = piles_[segment];
  if (pile.next.load() >= pile.count) return std::nullopt;
  const uint32_t number = pile.next++;
  return number < pile.count ? std::optional(Morsel{segment, number}) : std::nullopt;
}

void MorselDealer::skipTo(uint32_t segment, uint32_t number) {
  raiseTo(piles_[segment].next, number);
}

// From the end, where the unread segments are.
size_t MorselDealer::countLeft(size_t enough) const {
  size_t left = 0;
  for (size_t segment = piles_.size(); segment-- > first_open_ && left < enough;) {
    const Pile& pile = piles_[segment];
    left += pile.count - std::min(pile.count, pile.next.load());
  }
  return std::min(left, enough);
}

}  // namespace gamay

// Deals the morsels of a scan's segments to its threads.
//
// While some segment is unread, each thread has one to itself: it then chooses that segment's
// filter, and translates its dictionaries, with no other thread waiting or doing the same. At the
// end, threads share what is left.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

namespace gamay {

// Safe to use from any thread, once the counts are set.
class MorselDealer {
 public:
  struct Morsel {
    uint32_t segment = 0;
    uint32_t number = 0;  // Within it.
  };

  // With `in_order`, threads share each segment in turn, for when the first may spare the rest.
  MorselDealer(size_t segment_count, bool in_order) : piles_(segment_count), in_order_(in_order) {}

  void setMorselCount(uint32_t segment, uint32_t count) { piles_[segment].count = count; }

  // `last` is what the same thread took before. Nothing once all are taken.
  std::optional<Morsel> take(std::optional<Morsel> last);

  // Its morsels before `number` are not dealt, unless they have been.
  void skipTo(uint32_t segment, uint32_t number);
  void skipRest(uint32_t segment) { skipTo(segment, piles_[segment].count); }

  // The morsels left, counted no further than `enough`.
  size_t countLeft(size_t enough) const;

 private:
  struct Pile {
    uint32_t count = 0;
    std::atomic<uint32_t> next = 0;
  };

  std::optional<Morsel> takeFrom(uint32_t segment);

  std::vector<Pile> piles_;
  const bool in_order_;
  std::atomic<uint32_t> next_unread_ = 0;
  std::atomic<uint32_t> first_open_ = 0;  // None before it has a morsel left.
};

}  // namespace gamay

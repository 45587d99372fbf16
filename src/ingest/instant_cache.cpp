#include "ingest/instant_cache.h"

namespace gamay {
namespace {

// Room for eleven years of yyyyMMdd, at twelve months of 31 days.
constexpr size_t kEntryCount = 4096;

size_t slotOf(uint64_t number) {
  return ((number / 10'000 * 372) + (number / 100 % 100 * 31) + (number % 100)) % kEntryCount;
}

}  // namespace

std::optional<int64_t> InstantCache::toMillis(int64_t number) {
  if (!format_.hasPattern()) return format_.toMillis(number);
  numbers_.resize(kEntryCount);
  Entry& entry = numbers_[slotOf(number)];
  if (!entry.millis || entry.number != number) entry = {number, format_.toMillis(number)};
  return entry.millis;
}

std::optional<int64_t> InstantCache::toMillis(std::string_view text) {
  if (!last_text_millis_ || text != last_text_) {
    last_text_ = text;
    last_text_millis_ = format_.toMillis(text);
  }
  return last_text_millis_;
}

}  // namespace gamay

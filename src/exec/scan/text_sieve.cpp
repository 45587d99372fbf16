#include "exec/scan/text_sieve.h"

#include <thread>

#include "common/bits.h"
#include "common/compressed_texts.h"
#include "expr/scalar_function.h"
#include "segment/packed_column.h"

namespace gamay {
namespace {

// Decoding and testing so many rows takes as long as choosing the codes to look for,
constexpr size_t kRowsWorthPreparing = 2048;
// and one row as long as sieving so many texts.
constexpr size_t kSievedPerEvaluated = 16;
constexpr size_t kPartWords = 256;

// The one value that the ranges hold or, if there are two, that they leave out.
std::optional<std::string_view> soleValueOf(std::span<const ValueRange> ranges) {
  if (ranges.empty() || ranges.size() > 2) return std::nullopt;
  const ValueRange& first = ranges.front();
  const ValueRange& last = ranges.back();
  const bool is_alone = ranges.size() == 1;
  if (first.high.isNull() || last.low.isNull() || first.includes_high != is_alone ||
      last.includes_low != is_alone || !(is_alone || (first.low.isNull() && last.high.isNull()))) {
    return std::nullopt;
  }
  const auto value = first.high.as<std::string_view>();
  return value == last.low.as<std::string_view>() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::shared_ptr<TextSieve> TextSieve::of(const FilterTest& test, const Column& column) {
  const PackedColumn* coded = column.coded() != nullptr ? column.coded()->packed() : nullptr;
  const CompressedTexts* texts =
      coded != nullptr ? coded->dictionary->compressed : column.forReading().compressedTexts();
  const ValueTest& value_test = *test.value_test;
  if (texts == nullptr || !value_test.call) return nullptr;
  const bool suits = value_test.accepted_ranges
                         ? coded == nullptr && soleValueOf(*value_test.accepted_ranges)
                         : value_test.condition->function->text_pattern != nullptr;
  if (!suits) return nullptr;
  return std::make_shared<TextSieve>(test, *texts, coded != nullptr ? &coded->codes : nullptr);
}

TextSieve::TextSieve(const FilterTest& test, const CompressedTexts& texts,
                     const PackedIntegers* ids)
    : test_(test), texts_(texts), ids_(ids), others_pass_(test.negated) {
  if (const auto& ranges = test.value_test->accepted_ranges) {
    sought_ = soleValueOf(*ranges);
    others_pass_ = (ranges->size() > 1) != test.negated;
  }
}

void TextSieve::settle(RowId first_row, std::span<uint64_t> mask, std::span<uint64_t> passing) {
  std::ranges::fill(passing, 0);
  const bool seeks_empty = sought_ == "";
  if (!seeks_empty && !isReadyAfter(countBits(mask))) return;
  for (size_t first = 0; first < mask.size(); first += kBlockMaskWords) {
    const auto rows = mask.subspan(first, kBlockMaskWords);
    if (countBits(rows) * kSievedPerEvaluated < kBlockRows) continue;
    const size_t block = (first_row / kBlockRows) + (first / kBlockMaskWords);
    std::array<uint64_t, kBlockMaskWords> suspects;
    if (seeks_empty) {
      texts_.markEmpty(block * kBlockRows, suspects);
    } else {
      markSuspects(block, suspects);
    }
    for (size_t word = 0; word < rows.size(); ++word) {
      const uint64_t sure = seeks_empty ? rows[word] & suspects[word] : 0;
      passing[first + word] = others_pass_ ? rows[word] & ~suspects[word] : sure;
      rows[word] &= suspects[word] & ~sure;
    }
  }
}

bool TextSieve::isReadyAfter(size_t rows) {
  const size_t entries = ids_ != nullptr ? texts_.size() : 0;
  const size_t rows_seen = rows_seen_ += rows;
  if (rows_seen < kRowsWorthPreparing + (entries / kSievedPerEvaluated)) return false;
  std::call_once(preparing_, [&] {
    const ValueTest& test = *test_.value_test;
    const std::optional<TextPattern> pattern =
        sought_ ? TextPattern{{std::string(*sought_)}}
                : test.condition->function->text_pattern(test.call->constants);
    if (pattern) codes_ = pattern->telltaleCodes(texts_);
    if (codes_) suspect_entries_.resize(wordsForBits(entries));
  });
  if (codes_) markEntries();
  return codes_.has_value();
}

// All threads that arrive share the work, so none waits for longer than one part takes.
void TextSieve::markEntries() {
  const std::span<uint64_t> words = suspect_entries_;
  const size_t parts = (words.size() + kPartWords - 1) / kPartWords;
  while (parts_marked_ < parts) {
    const size_t first = parts_taken_++ * kPartWords;
    if (first >= words.size()) {
      std::this_thread::yield();
      continue;
    }
    texts_.markHolders(*codes_, first * 64,
                       words.subspan(first, std::min(kPartWords, words.size() - first)));
    ++parts_marked_;
  }
}

void TextSieve::markSuspects(size_t block, std::span<uint64_t> suspects) const {
  if (ids_ == nullptr) return texts_.markHolders(*codes_, block * kBlockRows, suspects);
  std::array<uint32_t, kBlockRows> ids;
  const size_t count = ids_->readBlock(block, ids.data());
  std::fill(ids.begin() + count, ids.end(), 0);
  lookUpBits(suspect_entries_.data(), ids, suspects.data());
}

}  // namespace gamay

// The side indexes that only tell whether a piece may hold a value, in about ten bits for each.
#include <algorithm>
#include <bit>

#include "common/bits.h"
#include "common/checksum.h"
#include "common/hash.h"
#include "lake/side/side_pages.h"

namespace gamay {
namespace {

constexpr size_t kBloomKeysPerPage = 1024;
constexpr size_t kBloomBitsPerKey = 12;  // For 0.3% of false positives.
constexpr uint64_t kBloomProbes = 8;
constexpr size_t kBloomLookupsMax = 1024;  // More would hardly ever all miss.

constexpr size_t kRunKeys = 512;
constexpr int kCellsPerKeyLog = 8;  // For under 0.8% of false positives, among evenly spread keys.

bool bitAt(std::string_view bits, uint64_t bit) {
  ByteReader::require(bit / 8 < bits.size(), "too few bits");
  return (static_cast<uint8_t>(bits[bit / 8]) >> (bit % 8) & 1) != 0;
}

void setBitAt(std::string& bits, uint64_t bit) {
  bits.resize(std::max(bits.size(), (bit / 8) + 1));
  bits[bit / 8] = static_cast<char>(bits[bit / 8] | (1 << (bit % 8)));
}

// No row if `may_hold` denies every page, and else all.
std::optional<LiveRows> askPages(std::span<const KeyRange> ranges, const PiecePages& pages,
                                 bool (*may_hold)(ByteReader, const KeyRange&)) {
  bool is_found = false;
  const auto visit = [&](ByteReader page, const KeyRange& range) {
    is_found = is_found || may_hold(page, range);
  };
  if (!pages.for_each(ranges, visit) || is_found) return std::nullopt;
  return LiveRows(wordsForBits(pages.row_count));
}

uint64_t probeOf(uint64_t hash, uint64_t probe, std::string_view bits) {
  return mixBits(hash + probe) % (bits.size() * 8);
}

// A page is a Bloom filter of its own, for a range of hashes.
std::vector<SidePage> writeBloom(const Vector& values) {
  std::vector<uint64_t> hashes;
  for (const KeyRows& group : groupByKey(values)) hashes.push_back(checksumOf(group.key));
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  std::vector<SidePage> pages;
  for (size_t first = 0; first < hashes.size(); first += kBloomKeysPerPage) {
    const auto own =
        std::span(hashes).subspan(first, std::min(kBloomKeysPerPage, hashes.size() - first));
    std::string bits(roundUp(own.size() * kBloomBitsPerKey, 64) / 8, '\0');
    for (const uint64_t hash : own) {
      for (uint64_t probe = 0; probe < kBloomProbes; ++probe)
        setBitAt(bits, probeOf(hash, probe, bits));
    }
    ByteWriter out;
    putShortText(bits, out);
    pages.push_back({keyOfNumber(own.front()), keyOfNumber(own.back()), out.take()});
  }
  return pages;
}

bool bloomMayHold(ByteReader page, const KeyRange& hash) {
  const std::string_view bits = getShortText(page);
  ByteReader::require(!bits.empty(), "an empty filter");
  for (uint64_t probe = 0; probe < kBloomProbes; ++probe) {
    if (!bitAt(bits, probeOf(numberOfKey(hash.low), probe, bits))) return false;
  }
  return true;
}

std::optional<LiveRows> markByBloom(const ColumnTest& test, const PiecePages& pages) {
  std::vector<KeyRange> hashes = keyRangesOf(test);
  for (KeyRange& range : hashes) range.high = range.low = keyOfNumber(checksumOf(range.low));
  return askPages(hashes, pages, bloomMayHold);
}

bool asksForFewValues(const ColumnTest& test) {
  return test.isLookup() && test.ranges->size() <= kBloomLookupsMax;
}

size_t sharedBytes(std::string_view first, std::string_view last) {
  return std::ranges::mismatch(first, last).in1 - first.begin();
}

// The bytes in which the keys differ, in order, if those are few. Read as numbers in base 256,
// texts of digits would crowd into a few cells.
std::string alphabetOf(std::span<const KeyRows> run) {
  constexpr size_t kLettersMax = 96;
  const size_t shared = sharedBytes(run.front().key, run.back().key);
  std::array<bool, 256> is_used{};
  for (const KeyRows& group : run) {
    for (const char byte : std::string_view(group.key).substr(shared))
      is_used[static_cast<uint8_t>(byte)] = true;
  }
  std::string alphabet;
  for (size_t byte = 0; byte < is_used.size(); ++byte) {
    if (is_used[byte]) alphabet += static_cast<char>(byte);
  }
  return alphabet.size() <= kLettersMax ? alphabet : "";
}

// Cuts the stretch that a run of neighbouring keys spans into equal cells, far more than the keys.
// So cells are narrow where keys are dense, and a range is empty if the cells that it touches are.
class RunCells {
 public:
  RunCells(std::string_view first, std::string_view last, size_t key_count,
           std::string_view alphabet)
      : shared_(sharedBytes(first, last)), alphabet_(alphabet), base_(numberOf(first)) {
    const int span_log = std::bit_width(numberOf(last) - base_);
    const int count_log = std::bit_width(key_count - 1);
    shift_ = std::max(span_log - count_log - kCellsPerKeyLog, 0);
    rice_bits_ = std::max(span_log - shift_ - count_log - 1, 0);
  }

  // Of a key within the run.
  uint64_t cellOf(std::string_view key) const { return (numberOf(key) - base_) >> shift_; }
  // The gap between two occupied cells is so many low bits, and the rest in unary.
  int riceBits() const { return rice_bits_; }

 private:
  // Never descends as the key ascends, even for one with bytes outside the alphabet.
  uint64_t numberOf(std::string_view key) const {
    key.remove_prefix(shared_);
    if (alphabet_.size() < 2) return numberOfKey(key);
    uint64_t number = 0;
    for (uint64_t scale = 1; scale <= INT64_MAX / alphabet_.size(); scale *= alphabet_.size()) {
      number *= alphabet_.size();
      if (key.empty()) continue;
      const auto* digit = std::ranges::lower_bound(alphabet_, key[0], std::less<uint8_t>());
      number += digit - alphabet_.begin();
      key = digit != alphabet_.end() && *digit == key[0] ? key.substr(1) : "";
    }
    return number;
  }

  const size_t shared_;
  const std::string_view alphabet_;
  const uint64_t base_;
  int shift_ = 0;
  int rice_bits_ = 0;
};

std::vector<SidePage> writeRuns(const Vector& values) {
  const std::vector<KeyRows> groups = groupByKey(values);
  std::vector<SidePage> pages;
  for (size_t first = 0; first < groups.size(); first += kRunKeys) {
    const auto run = std::span(groups).subspan(first, std::min(kRunKeys, groups.size() - first));
    const std::string alphabet = values.type().physical() == Physical::kText ? alphabetOf(run) : "";
    const RunCells cells(run.front().key, run.back().key, run.size(), alphabet);
    std::string bits;
    uint64_t bit = 0;
    uint64_t cell = 0;
    for (const KeyRows& group : run) {
      const uint64_t previous = std::exchange(cell, cells.cellOf(group.key));
      const uint64_t gap = cell - previous;
      for (int low = 0; low < cells.riceBits(); ++low, ++bit) {
        if ((gap >> low & 1) != 0) setBitAt(bits, bit);
      }
      bit += gap >> cells.riceBits();
      setBitAt(bits, bit++);
    }
    ByteWriter out;
    putShortText(run.front().key, out);
    putShortText(run.back().key, out);
    putVarint(run.size(), out);
    putShortText(alphabet, out);
    putShortText(bits, out);
    pages.push_back({run.front().key, run.back().key, out.take()});
  }
  return pages;
}

bool runMayHold(ByteReader page, const KeyRange& range) {
  const std::string_view first = getShortText(page);
  const std::string_view last = getShortText(page);
  if (!range.overlaps(first, last)) return false;
  if (range.overlaps(first, first) || range.overlaps(last, last)) return true;
  const uint64_t key_count = getVarint(page);
  const RunCells cells(first, last, key_count, getShortText(page));
  const std::string_view bits = getShortText(page);
  uint64_t cell = 0;
  for (uint64_t bit = 0; cell < cells.cellOf(range.low); ++bit) {
    for (int low = 0; low < cells.riceBits(); ++low) cell += uint64_t{bitAt(bits, bit++)} << low;
    for (; !bitAt(bits, bit); ++bit) cell += uint64_t{1} << cells.riceBits();
  }
  return cell <= cells.cellOf(*range.high);
}

std::optional<LiveRows> markByRuns(const ColumnTest& test, const PiecePages& pages) {
  return askPages(keyRangesOf(test), pages, runMayHold);
}

}  // namespace

constinit const SideIndexType kBloomSide{"bloom", writeBloom, asksForFewValues, markByBloom};
constinit const SideIndexType kBloomRangeSide{"bloom_range", writeRuns, asksForRanges, markByRuns};

}  // namespace gamay

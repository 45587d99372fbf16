// Times the SIMD kernels on one core, over data that fits its cache and over data that fits none.
// Each is shown against the rate at which that core can merely read as many bytes.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "common/bit_packing.h"
#include "common/bits.h"
#include "common/byte_set.h"
#include "common/compressed_texts.h"
#include "common/decimal_code.h"
#include "common/narrow_integers.h"
#include "common/slice_comparison.h"
#include "common/text_search.h"
#include "common/vector_sums.h"
#include "common/word_kernels.h"
#include "ingest/files/csv_marks.h"

namespace gamay {
namespace {

constexpr int64_t kCachedBytes = 256 << 10;
constexpr int64_t kUncachedBytes = 256 << 20;
constexpr size_t kMaskWords = 512;

// Random lower-case letters. Read as anything else, they are as good as any bits.
std::string_view input(size_t size) {
  static const std::vector<uint64_t> kWords = [] {
    std::vector<uint64_t> words((kUncachedBytes + kLineBytes) / sizeof(uint64_t));
    std::mt19937_64 random(1);
    for (uint64_t& word : words) word = (random() & 0x0f0f'0f0f'0f0f'0f0f) + 0x6161'6161'6161'6161;
    return words;
  }();
  return {reinterpret_cast<const char*>(kWords.data()), size};
}

template <typename T>
std::span<const T> viewAs(std::string_view bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

// The C library's search for an absent byte does little but load, with the widest vectors.
double readBytesPerSecond(std::string_view bytes) {
  static std::map<size_t, double> known;
  double& best = known[bytes.size()];
  for (int runs_left = best == 0 ? 20 : 0; runs_left > 0; --runs_left) {
    const auto start = std::chrono::steady_clock::now();
    benchmark::DoNotOptimize(std::memchr(bytes.data(), 0, bytes.size()));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(bytes.size()) / taken.count());
  }
  return best;
}

// `pass` runs the kernel over all of `bytes`, which hold `item_count` items.
template <typename Pass>
void measure(benchmark::State& state, std::string_view bytes, size_t item_count, Pass pass) {
  const double bandwidth = readBytesPerSecond(bytes);
  const auto start = std::chrono::steady_clock::now();
  while (state.KeepRunning()) {
    pass();
    benchmark::ClobberMemory();
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const int64_t bytes_read = state.iterations() * static_cast<int64_t>(bytes.size());
  state.SetBytesProcessed(bytes_read);
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(item_count));
  state.counters["of_bandwidth"] = static_cast<double>(bytes_read) / taken.count() / bandwidth;
}

constexpr size_t kBlocksAtOnce = 32;  // As in a scan.

// Calls visit(blocks, block) for each block of the input, taken as values of range(1) bits.
template <typename Visit>
void measureBlocks(benchmark::State& state, size_t items_per_block, Visit visit) {
  const std::string_view bytes = input(state.range(0));
  const auto width = static_cast<uint32_t>(state.range(1));
  const std::vector<int64_t> bases(bytes.size() / kLineBytes / width / kBlocksAtOnce *
                                   kBlocksAtOnce);
  std::vector<uint32_t> first_lines(bases.size() + 1);
  for (uint32_t block = 0; block < first_lines.size(); ++block) first_lines[block] = block * width;
  const std::vector<int64_t> maxima(bases.size(), (int64_t{1} << width) - 1);
  const PackedBlocks blocks{viewAs<uint8_t>(bytes).data(), first_lines.data(), bases.data(),
                            maxima.data(), std::bit_ceil((width + 7) / 8)};
  measure(state, bytes.substr(0, first_lines.back() * kLineBytes), bases.size() * items_per_block,
          [&] {
            for (size_t block = 0; block < bases.size(); ++block) visit(blocks, block);
          });
}

void readOnly(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  measure(state, bytes, bytes.size(),
          [&] { benchmark::DoNotOptimize(std::memchr(bytes.data(), 0, bytes.size())); });
}

void comparePacked(benchmark::State& state) {
  const IntegerRange range{1, 5};
  std::array<uint64_t, kBlocksAtOnce * kBlockMaskWords> mask;
  measureBlocks(state, kBlockRows, [&](const PackedBlocks& blocks, size_t block) {
    if ((block + 1) % kBlocksAtOnce != 0) return;
    mask.fill(UINT64_MAX);
    keepPackedInRanges(blocks, block + 1 - kBlocksAtOnce, {&range, 1}, mask);
  });
}

template <typename Out>
void unpack(benchmark::State& state) {
  std::vector<Out> values(kBlockRows);
  measureBlocks(state, kBlockRows, [&](const PackedBlocks& blocks, size_t block) {
    unpackBlock(blocks, block, values.data());
  });
}

void readOneInThirtyTwo(benchmark::State& state) {
  std::array<uint32_t, kBlockRows / 32> positions;
  std::array<int64_t, kBlockRows / 32> values;
  measureBlocks(state, positions.size(), [&](const PackedBlocks& blocks, size_t block) {
    for (uint32_t i = 0; i < positions.size(); ++i) positions[i] = (block * kBlockRows) + (i * 31);
    readPacked(blocks, positions, values.data());
  });
}

void compareSliced(benchmark::State& state) {
  constexpr size_t kWidth = 8;
  const std::string_view bytes = input(state.range(0));
  const auto slices = viewAs<BlockBits>(bytes);
  measure(state, bytes, slices.size() / kWidth * kBlockRows, [&] {
    for (size_t first = 0; first < slices.size(); first += kWidth) {
      BlockBits mask;
      mask.fill(UINT64_MAX);
      keepSlicedAtLeast(slices.subspan(first, kWidth), 0, mask);
    }
  });
}

void countSetBits(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  measure(state, bytes, bytes.size() * 8,
          [&] { benchmark::DoNotOptimize(countBits(viewAs<uint64_t>(bytes))); });
}

void listSetBits(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  const auto words = viewAs<uint64_t>(bytes);
  Buffer<uint32_t> positions;
  measure(state, bytes, countBits(words), [&] {
    for (size_t first = 0; first < words.size(); first += kMaskWords)
      listBits(words.subspan(first, kMaskWords), 0, positions);
  });
}

void searchText(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  measure(state, bytes, bytes.size(), [&] { benchmark::DoNotOptimize(findText(bytes, "absent")); });
}

void markByteSet(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  ByteSet set;
  for (const uint8_t byte : {'a', 'e', 'q'}) set.add(byte);
  std::array<uint64_t, kMaskWords> words;
  measure(state, bytes, bytes.size(), [&] {
    for (size_t first = 0; first < bytes.size(); first += kMaskWords * 64)
      set.mark(viewAs<uint8_t>(bytes.substr(first, kMaskWords * 64)), words.data());
  });
}

// Against the bytes that it writes, of texts of 64 bytes that are made of 16 words.
void decodeTexts(benchmark::State& state) {
  constexpr size_t kTextBytes = 64;
  constexpr size_t kWordBytes = 8;
  const std::string_view letters = input(state.range(0));
  std::string plain;
  for (size_t i = 0; plain.size() < letters.size(); ++i)
    plain += letters.substr(letters[i] * kWordBytes, kWordBytes);
  std::vector<std::string_view> texts;
  for (size_t first = 0; first < plain.size(); first += kTextBytes)
    texts.push_back(std::string_view(plain).substr(first, kTextBytes));
  const std::string stored = compressTexts(texts, plain.size()).value_or("");
  const CompressedTexts compressed(stored);
  std::array<uint32_t, kBlockRows> positions;
  TextArena arena;
  measure(state, plain, texts.size(), [&] {
    for (uint32_t first = 0; first < texts.size(); first += kBlockRows) {
      std::iota(positions.begin(), positions.end(), first);
      arena.clear();
      compressed.decode(positions, texts.data(), arena);
    }
  });
}

void decodeDecimals(benchmark::State& state) {
  const DecimalCode code(2, /*is_float=*/false);
  std::vector<int64_t> slots(kBlockRows);
  measureBlocks(state, kBlockRows, [&](const PackedBlocks& blocks, size_t block) {
    unpackBlock(blocks, block, slots.data());
    code.decodeAll(slots);
  });
}

void compareNarrow(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  const NarrowIntegers values{const_cast<std::byte*>(viewAs<std::byte>(bytes).data()), 0, 2};
  std::array<uint64_t, kMaskWords> words;
  measure(state, bytes, bytes.size() / 2, [&] {
    for (size_t first = 0; first < bytes.size() / 2; first += kMaskWords * 64)
      markNarrowInRange(values.from(first), {100, 200}, words);
  });
}

// Calls visit(integers) for each batch of the input.
template <typename Visit>
void measureBatches(benchmark::State& state, Visit visit) {
  const std::string_view bytes = input(state.range(0));
  const auto integers = viewAs<int64_t>(bytes);
  measure(state, bytes, integers.size(), [&] {
    for (size_t first = 0; first < integers.size(); first += kBlockRows)
      visit(integers.subspan(first, kBlockRows));
  });
}

void sumExactly(benchmark::State& state) {
  measureBatches(state, [](auto integers) { benchmark::DoNotOptimize(sumOfIntegers(integers)); });
}

void multiply(benchmark::State& state) {
  std::vector<int64_t> products(kBlockRows);
  measureBatches(state, [&](auto integers) {
    combineWords(WordOperation::kTimes, {integers.data()}, {.constant = 3}, kBlockRows,
                 products.data());
  });
}

void packAndHashKeys(benchmark::State& state) {
  std::vector<uint64_t> keys(kBlockRows);
  std::vector<uint32_t> hashes(kBlockRows);
  measureBatches(state, [&](auto integers) {
    packField(integers, {}, keys.data());
    addToHashes(keys, hashes.data());
  });
}

void markCsv(benchmark::State& state) {
  const std::string_view bytes = input(state.range(0));
  std::array<uint64_t, kMaskWords> words;
  measure(state, bytes, bytes.size(), [&] {
    for (size_t first = 0; first < bytes.size(); first += kMaskWords * 64)
      findCsvMarks(bytes.substr(first, kMaskWords * 64), {'a', '"', '\n', '\r', '\\'},
                   words.data());
  });
}

void dotProduct(benchmark::State& state) {
  constexpr size_t kDimensions = 256;
  const std::string_view bytes = input(state.range(0));
  const auto numbers = viewAs<float>(bytes);
  const std::vector<float> query(kDimensions, 1e-20F);
  measure(state, bytes, numbers.size(), [&] {
    for (size_t first = 0; first < numbers.size(); first += kDimensions) {
      benchmark::DoNotOptimize(
          sumOverPairs(PairTerm::kProduct, query.data(), &numbers[first], kDimensions));
    }
  });
}

void registerAll() {
  const std::vector<int64_t> sizes = {kCachedBytes, kUncachedBytes};
  const auto over_bytes = [&](const char* name, void (*function)(benchmark::State&)) {
    benchmark::RegisterBenchmark(name, function)->ArgNames({"bytes"})->ArgsProduct({sizes});
  };
  const auto over_blocks = [&](const char* name, void (*function)(benchmark::State&)) {
    benchmark::RegisterBenchmark(name, function)
        ->ArgNames({"bytes", "bits"})
        ->ArgsProduct({sizes, {3, 11, 24}});
  };
  over_bytes("readOnly", readOnly);
  over_blocks("comparePacked", comparePacked);
  over_blocks("unpackIds", unpack<uint32_t>);
  over_blocks("unpackIntegers", unpack<int64_t>);
  over_blocks("readOneInThirtyTwo", readOneInThirtyTwo);
  over_blocks("decodeDecimals", decodeDecimals);
  over_bytes("compareNarrow", compareNarrow);
  over_bytes("compareSliced", compareSliced);
  over_bytes("countSetBits", countSetBits);
  over_bytes("listSetBits", listSetBits);
  over_bytes("sumExactly", sumExactly);
  over_bytes("multiply", multiply);
  over_bytes("packAndHashKeys", packAndHashKeys);
  over_bytes("searchText", searchText);
  over_bytes("markByteSet", markByteSet);
  over_bytes("decodeTexts", decodeTexts);
  over_bytes("markCsv", markCsv);
  over_bytes("dotProduct", dotProduct);
}

}  // namespace
}  // namespace gamay

int main(int argc, char** argv) {
  gamay::registerAll();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}

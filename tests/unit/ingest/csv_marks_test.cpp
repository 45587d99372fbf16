#include "ingest/files/csv_marks.h"

#include <algorithm>
#include <random>
#include <vector>

#include "common/bits.h"
#include "support/instruction_sets.h"

namespace gamay {
namespace {

TEST(CsvMarks, AreFoundInTextsOfEveryLength) {
  const CsvMarks marks = {',', '"', '\n', '\xff', ','};
  std::mt19937 random(1);
  forEachInstructionSet([&] {
    for (size_t size = 0; size < 200; ++size) {
      std::vector<char> text(size);
      std::vector<uint64_t> expected(wordsForBits(size));
      for (size_t i = 0; i < size; ++i) {
        text[i] = ",\"\n\xff\0 az"[random() % 8];
        if (std::ranges::count(marks, text[i]) > 0) setBit(expected.data(), i);
      }
      std::vector<uint64_t> words(expected.size(), UINT64_MAX);
      findCsvMarks({text.data(), size}, marks, words.data());
      ASSERT_EQ(words, expected) << size;
    }
  });
}

}  // namespace
}  // namespace gamay

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gamay {

// The characters that give CSV its structure. One may be repeated.
using CsvMarks = std::array<char, 5>;

// Writes a bit for each byte of `text`, set if it is among `marks`, and zeros to the end of the
// last word.
void findCsvMarks(std::string_view text, const CsvMarks& marks, uint64_t* words);

}  // namespace gamay

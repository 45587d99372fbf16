#include "exec/gather_memory.h"

namespace gamay {
namespace {

// Whoever copies so few bytes of text reserves them soon enough.
constexpr size_t kUnreservedTextBytes = size_t{16} << 20;

template <typename Measure>
size_t sumOver(const Vector& source, Selection rows, Measure measure) {
  size_t sum = 0;
  for (size_t i = 0; i < rows.size; ++i) sum += measure(rows[i] < source.size() ? rows[i] : 0);
  return sum;
}

// The elements are listed first, and then copied.
size_t elementBytes(const Vector& arrays, Selection rows) {
  const uint32_t* offsets = arrays.offsets();
  return sumOver(arrays, rows, [&](uint32_t row) { return offsets[row + 1] - offsets[row]; }) *
         (sizeof(uint32_t) + sizeof(std::string_view));
}

size_t textBytes(const Vector& source, Selection rows) {
  if (!source.type().is_array) {
    return sumOver(source, rows,
                   [&](uint32_t row) { return source.at<std::string_view>(row).size(); });
  }
  return sumOver(source, rows, [&](uint32_t row) {
    size_t bytes = 0;
    for (uint32_t i = source.offsets()[row]; i < source.offsets()[row + 1]; ++i) {
      bytes += source.elements().at<std::string_view>(i).size();
    }
    return bytes;
  });
}

}  // namespace

void GatherMemory::reserve(const Vector& source, Selection rows) {
  if (source.size() == 0) return;
  const auto hold = [&](size_t bytes) {
    if (bytes <= (memory_ ? memory_->bytes() : 0)) return;
    if (!memory_) memory_ = std::make_unique<MemoryReservation>(*budget_, MemoryUse::kQuery);
    failIfError(
        memory_->resize(bytes).withContext("a long array or text is repeated for many rows"));
  };
  // The elements come first, since too many of them would take long to measure.
  const size_t element_bytes = source.type().is_array ? elementBytes(source, rows) : 0;
  hold(element_bytes);
  if (source.type().physical() != Physical::kText) return;
  const size_t text_bytes = textBytes(source, rows);
  if (text_bytes > kUnreservedTextBytes) hold(element_bytes + text_bytes);
}

}  // namespace gamay

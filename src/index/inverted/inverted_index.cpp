#include "index/inverted/inverted_index.h"

#include <roaring/roaring.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/bytes.h"
#include "common/radix_order.h"
#include "index/inverted/growing_inverted_index.h"
#include "index/inverted/row_union.h"

namespace gamay {
namespace {

struct FreeBitmap {
  void operator()(roaring_bitmap_t* bitmap) const { roaring_bitmap_free(bitmap); }
};
using Bitmap = std::unique_ptr<roaring_bitmap_t, FreeBitmap>;

Bitmap own(roaring_bitmap_t* bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
  return Bitmap(bitmap);
}

// The bitmaps are numbered by dictionary id or, without a dictionary, by a list of the codes.
class InvertedIndex final : public Index {
 public:
  InvertedIndex(std::string_view bytes, const IndexedColumn& column)
      : has_dictionary_(column.dictionary.has_value()), row_count_(column.row_count) {
    ByteReader in(bytes);
    if (!has_dictionary_) {
      codes_ = in.getArray<int64_t>(in.get<uint64_t>());
      ByteReader::require(std::ranges::is_sorted(codes_), "indexed codes out of order");
    }
    bitmap_count_ = has_dictionary_ ? column.dictionary->size : codes_.size();
    entries_before_ = in.getArray<uint64_t>(bitmap_count_ + 1);
    offsets_ = in.getArray<uint64_t>(bitmap_count_ + 1);
    ByteReader::require(std::ranges::is_sorted(offsets_), "bitmap offsets out of order");
    bitmaps_ = in.getRaw(offsets_.back());
    for (size_t number = 0; number < bitmap_count_; ++number) {
      const Bitmap rows(read(number));
      ByteReader::require(rows && roaring_bitmap_internal_validate(rows.get(), nullptr) &&
                              roaring_bitmap_maximum(rows.get()) < row_count_,
                          "an unsound bitmap");
    }
  }

  std::string_view name() const override { return "inverted"; }

  std::optional<Estimate> estimateRows(const CodeSet& codes, Cost /*scan_cost*/) const override {
    constexpr Cost kPerRow{1};
    constexpr Cost kPerBitmap{200};
    constexpr Cost kPerContainer{80};  // Roaring has one for each 65,536 rows that hold any.
    uint64_t rows = 0;
    uint64_t bitmaps = 0;
    for (const IntegerRange range : codes.ranges()) {
      const auto [begin, end] = bitmapsFor(range);
      rows += entries_before_[end] - entries_before_[begin];
      bitmaps += end - begin;
    }
    const uint64_t containers = std::min(rows, bitmaps * (row_count_ / 65536 + 1));
    return Estimate{rows, kPerRow * static_cast<double>(rows) +
                              kPerBitmap * static_cast<double>(bitmaps) +
                              kPerContainer * static_cast<double>(containers) +
                              (bitmaps > 1 ? costToUnite(rows, row_count_) : Cost{})};
  }

  Buffer<uint32_t> findRows(const CodeSet& codes, uint32_t row_count) const override {
    Buffer<uint32_t> rows;
    size_t bitmaps = 0;
    for (const IntegerRange range : codes.ranges()) {
      const auto [begin, end] = bitmapsFor(range);
      for (size_t number = begin; number < end; ++number, ++bitmaps) {
        const Bitmap bitmap = own(read(number));
        roaring_bitmap_to_uint32_array(bitmap.get(),
                                       rows.extend(roaring_bitmap_get_cardinality(bitmap.get())));
      }
    }
    if (bitmaps > 1) uniteRows(rows, row_count_);
    rows.resize(std::ranges::lower_bound(rows, row_count) - rows.begin());
    return rows;
  }

 private:
  // The first, and one past the last.
  std::pair<size_t, size_t> bitmapsFor(IntegerRange range) const {
    if (has_dictionary_) {
      const auto count = static_cast<int64_t>(bitmap_count_);
      return {std::clamp<int64_t>(range.min, 0, count),
              std::clamp<int64_t>(range.max, -1, count - 1) + 1};
    }
    return {std::ranges::lower_bound(codes_, range.min) - codes_.begin(),
            std::ranges::upper_bound(codes_, range.max) - codes_.begin()};
  }

  roaring_bitmap_t* read(size_t number) const {
    return roaring_bitmap_portable_deserialize_safe(bitmaps_.data() + offsets_[number],
                                                    offsets_[number + 1] - offsets_[number]);
  }

  bool has_dictionary_;
  uint32_t row_count_;
  size_t bitmap_count_ = 0;
  std::span<const int64_t> codes_;
  std::span<const uint64_t> entries_before_;
  std::span<const uint64_t> offsets_;
  std::string_view bitmaps_;
};

// `numbers` has the bitmap of each row or element.
void writeBitmaps(std::span<const int64_t> numbers, size_t bitmap_count, const IndexInput& input,
                  ByteWriter& out) {
  // A counting sort leaves each bitmap's rows together and ascending.
  std::vector<uint64_t> entries_before(bitmap_count + 1);
  for (const int64_t number : numbers) ++entries_before[number + 1];
  std::partial_sum(entries_before.begin(), entries_before.end(), entries_before.begin());
  std::vector<uint64_t> next = entries_before;
  std::vector<uint32_t> rows(numbers.size());
  for (uint32_t row = 0, entry = 0; row < input.row_count; ++row) {
    const uint32_t end = input.offsets != nullptr ? input.offsets[row + 1] : row + 1;
    for (; entry < end; ++entry) rows[next[numbers[entry]]++] = row;
  }

  std::vector<uint64_t> bitmap_offsets = {0};
  std::string bitmaps;
  for (size_t number = 0; number < bitmap_count; ++number) {
    const Bitmap bitmap = own(roaring_bitmap_of_ptr(
        entries_before[number + 1] - entries_before[number], rows.data() + entries_before[number]));
    roaring_bitmap_run_optimize(bitmap.get());
    bitmaps.resize(bitmaps.size() + roaring_bitmap_portable_size_in_bytes(bitmap.get()));
    roaring_bitmap_portable_serialize(bitmap.get(), bitmaps.data() + bitmap_offsets.back());
    bitmap_offsets.push_back(bitmaps.size());
  }
  out.putArray<uint64_t>(entries_before);
  out.putArray<uint64_t>(bitmap_offsets);
  out.putRaw(bitmaps);
}

// Returns the distinct codes, ascending, and writes the place among them of each of `codes`.
std::vector<int64_t> rankCodes(std::span<const int64_t> codes, std::span<int64_t> ranks) {
  std::vector<uint32_t> order(codes.size());
  std::iota(order.begin(), order.end(), 0);
  sortByKeys(order, codes);
  std::vector<int64_t> distinct;
  for (const uint32_t position : order) {
    const int64_t code = codes[position];
    if (distinct.empty() || distinct.back() != code) distinct.push_back(code);
    ranks[position] = std::ssize(distinct) - 1;
  }
  return distinct;
}

class InvertedIndexType final : public IndexType {
 public:
  IndexSpelling spelling() const override {
    return {"inverted", "INVERTED", "invertedIndexColumns"};
  }
  uint16_t sectionKind() const override { return 8; }
  bool needsCodes() const override { return true; }

  std::string write(const IndexInput& rows, std::string_view /*settings*/) const override {
    ByteWriter out;
    if (rows.has_dictionary) {
      writeBitmaps(rows.codes, rows.values->size(), rows, out);
    } else {
      std::vector<int64_t> ranks(rows.codes.size());
      const std::vector<int64_t> distinct = rankCodes(rows.codes, ranks);
      out.put(uint64_t{distinct.size()});
      out.putArray<int64_t>(distinct);
      writeBitmaps(ranks, distinct.size(), rows, out);
    }
    return out.take();
  }

  std::unique_ptr<Index> open(std::string_view bytes, std::string_view /*settings*/,
                              const IndexedColumn& column) const override {
    return std::make_unique<InvertedIndex>(bytes, column);
  }

  std::unique_ptr<GrowingIndex> makeGrowing(Type /*column_type*/,
                                            std::string_view /*settings*/) const override {
    return makeGrowingInvertedIndex();
  }
};

}  // namespace

const IndexType& invertedIndexType() {
  static const InvertedIndexType kType;
  return kType;
}

}  // namespace gamay

#include "segment/sealed_column.h"

#include "common/bits.h"
#include "common/compressed_texts.h"
#include "common/ordered_code.h"
#include "index/index_type.h"
#include "segment/packed_column.h"
#include "segment/shredded_json.h"

namespace gamay {
namespace {

std::string_view section(const StoredColumn& stored, SectionKind kind) {
  const auto found = stored.sections.find(kind);
  ByteReader::require(found != stored.sections.end(), "a column that lacks a section");
  return found->second;
}

bool suits(Encoding encoding, Type type) {
  switch (encoding) {
    case Encoding::kDictionary:
      return true;
    case Encoding::kInteger:
      return type.physical() == Physical::kInteger;
    case Encoding::kFloat:
    case Encoding::kDouble:
    case Encoding::kDecimal:
      return type.physical() == Physical::kReal;
    case Encoding::kText:
      return type.physical() == Physical::kText && !type.is_array;
  }
  return false;
}

Dictionary openDictionary(std::string_view bytes, Physical physical) {
  ByteReader in(bytes);
  const auto size = in.get<uint64_t>();
  ByteReader::require(size <= kSegmentValuesMax, "too large a dictionary");
  Dictionary dictionary{
      .identity = Dictionary::newIdentity(), .size = static_cast<uint32_t>(size), .sorted = true};
  if (physical == Physical::kText) {
    const auto offsets = in.getArray<uint64_t>(size + 1);
    ByteReader::require(std::ranges::is_sorted(offsets), "dictionary offsets out of order");
    dictionary.text_offsets = offsets.data();
    dictionary.values = in.getRaw(offsets.back()).data();
  } else {
    dictionary.values = in.getArray<uint64_t>(size).data();
  }
  return dictionary;
}

std::vector<std::unique_ptr<Index>> openIndexes(const StoredColumn& stored,
                                                const IndexedColumn& column) {
  std::vector<std::unique_ptr<Index>> indexes;
  for (const IndexType* type : indexTypes()) {
    const auto bytes = stored.sections.find(SectionKind{type->sectionKind()});
    if (bytes == stored.sections.end()) continue;
    const auto settings = stored.sections.find(settingsSectionOf(type->sectionKind()));
    indexes.push_back(type->open(
        bytes->second,
        settings == stored.sections.end() ? "" : ByteReader(settings->second).getText(), column));
  }
  return indexes;
}

// Of a column that has a dictionary only for its indexes.
StoredColumn textsByRowOf(StoredColumn stored) {
  stored.encoding = Encoding::kText;
  std::erase_if(stored.sections, [](const auto& section) {
    return section.first > SectionKind::kNullBits && section.first != SectionKind::kCompressedTexts;
  });
  return stored;
}

// Where each row's part of a column's elements or characters lies.
class RowExtents {
 public:
  RowExtents(std::string_view bytes, RowId row_count) : offsets_(bytes, size_t{row_count} + 1) {
    ByteReader::require(offsets_.at(0) == 0 && offsets_.ascends(), "offsets out of order");
  }

  size_t total() const { return offsets_.at(offsets_.size() - 1); }

  // Calls visit(begin, end) for each of `rows`.
  template <typename Visit>
  void forEach(std::span<const RowId> rows, Visit visit) const {
    std::array<RowId, kBlockRows> next_rows;
    std::array<int64_t, kBlockRows> begins;
    std::array<int64_t, kBlockRows> ends;
    for (size_t first = 0; first < rows.size(); first += kBlockRows) {
      const auto some = rows.subspan(first, std::min(kBlockRows, rows.size() - first));
      std::ranges::transform(some, next_rows.begin(), [](RowId row) { return row + 1; });
      offsets_.read(some, begins.data());
      offsets_.read(std::span(next_rows).first(some.size()), ends.data());
      for (size_t i = 0; i < some.size(); ++i) visit(begins[i], ends[i]);
    }
  }

 private:
  PackedIntegers offsets_;
};

class SealedColumn final : public Column {
 public:
  SealedColumn(const ColumnInfo& info, const StoredColumn& stored, RowId row_count)
      : type_(info.type) {
    ByteReader::require(suits(stored.encoding, type_), "an encoding that does not suit its type");
    if (info.null_count > 0) {
      null_bits_ = ByteReader(section(stored, SectionKind::kNullBits))
                       .getArray<uint64_t>(wordsForBits(row_count));
    }
    if (stored.encoding == Encoding::kText) {
      openTexts(stored, row_count);
    } else {
      if (type_.is_array) extents_.emplace(section(stored, SectionKind::kArrayOffsets), row_count);
      openCodes(stored, extents_ ? extents_->total() : row_count);
      packed_->sorted = info.sorted && !type_.is_array;
    }
    indexes_ = openIndexes(stored, {type_, row_count, dictionary()});
    if (packed_ && (stored.sections.contains(SectionKind::kTextBytes) ||
                    stored.sections.contains(SectionKind::kCompressedTexts))) {
      texts_by_row_ = std::make_unique<SealedColumn>(info, textsByRowOf(stored), row_count);
    }
    if (stored.sections.contains(SectionKind::kShreddedJson)) {
      ByteReader::require(suits(Encoding::kText, type_), "JSON paths of what is no text");
      shredded_.emplace(section(stored, SectionKind::kShreddedJson), *this, row_count);
    }
  }

  Type type() const override { return type_; }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    if (type_.is_array) {
      readArrays(rows, out);
    } else if (packed_) {
      readCodes(rows, out);
    } else if (compressed_) {
      auto* texts = out.resetFlat<std::string_view>(rows.size());
      compressed_->decode(rows, texts, out.arena());
    } else {
      auto* texts = out.resetFlat<std::string_view>(rows.size());
      extents_->forEach(rows, [&](int64_t begin, int64_t end) {
        *texts++ = {text_.data() + begin, text_.data() + end};
      });
    }
    if (with_nulls) readNulls(rows, out);
  }

  void readNulls(std::span<const RowId> rows, Vector& out) const {
    if (!mayHaveNulls()) return;
    uint8_t* nulls = out.mutableNulls();
    for (const RowId row : rows) *nulls++ = testBit(null_bits_.data(), row);
  }

  bool mayHaveNulls() const override { return !null_bits_.empty(); }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    std::ranges::copy(null_bits_.subspan(first_word, words.size()), words.begin());
  }

  std::optional<IntegerRange> integerBounds() const override {
    if (type_.physical() != Physical::kInteger || packed_->codes.size() == 0) return std::nullopt;
    const auto& dictionary = packed_->dictionary;
    if (!dictionary) return packed_->codes.bounds();
    return IntegerRange{dictionary->at<int64_t>(0), dictionary->at<int64_t>(dictionary->size - 1)};
  }
  std::optional<Dictionary> dictionary() const override {
    return packed_ ? packed_->dictionary : std::nullopt;
  }
  const Column& forReading() const override { return texts_by_row_ ? *texts_by_row_ : *this; }
  const CompressedTexts* compressedTexts() const override {
    return compressed_ && !packed_ ? &*compressed_ : nullptr;
  }
  const ShreddedJson* shreddedJson() const override { return shredded_ ? &*shredded_ : nullptr; }
  const PackedColumn* packed() const override { return packed_ ? &*packed_ : nullptr; }
  std::span<const std::unique_ptr<Index>> indexes() const override { return indexes_; }

 private:
  void openTexts(const StoredColumn& stored, RowId row_count) {
    if (stored.sections.contains(SectionKind::kCompressedTexts)) {
      compressed_.emplace(section(stored, SectionKind::kCompressedTexts));
      ByteReader::require(compressed_->size() == row_count, "a wrong count of compressed texts");
    } else {
      extents_.emplace(section(stored, SectionKind::kTextOffsets), row_count);
      text_ = ByteReader(section(stored, SectionKind::kTextBytes)).getRaw(extents_->total());
    }
  }

  Dictionary openEntries(const StoredColumn& stored) {
    if (!stored.sections.contains(SectionKind::kCompressedDictionary)) {
      return openDictionary(section(stored, SectionKind::kDictionary), type_.physical());
    }
    const auto is_stored = [&](const IndexType* type) {
      return stored.sections.contains(SectionKind{type->sectionKind()});
    };
    ByteReader::require(
        suits(Encoding::kText, type_) && std::ranges::none_of(indexTypes(), is_stored),
        "a compressed dictionary that does not suit its column");
    compressed_.emplace(section(stored, SectionKind::kCompressedDictionary));
    return {.identity = Dictionary::newIdentity(),
            .size = compressed_->size(),
            .sorted = true,
            .compressed = &*compressed_};
  }

  void openCodes(const StoredColumn& stored, size_t count) {
    PackedColumn& packed = packed_.emplace();
    packed.physical = type_.physical();
    packed.encoding = stored.encoding;
    packed.codes = PackedIntegers(section(stored, SectionKind::kCodes), count);
    if (stored.encoding == Encoding::kDictionary) {
      packed.dictionary = openEntries(stored);
      ByteReader::require(packed.codes.allWithin({0, int64_t{packed.dictionary->size} - 1}),
                          "an id outside its dictionary");
    } else if (stored.encoding == Encoding::kDecimal) {
      const auto scale = ByteReader(section(stored, SectionKind::kDecimalScale)).get<uint8_t>();
      const IntegerRange bounds = packed.codes.bounds();
      ByteReader::require(scale <= DecimalCode::kScaleMax && bounds.min >= -DecimalCode::kCodeMax &&
                              bounds.max <= DecimalCode::kCodeMax,
                          "too large a decimal");
      packed.decimal = DecimalCode(scale, type_.id == TypeId::kFloat);
    }
    if (!type_.is_array) {
      ByteReader totals(section(stored, SectionKind::kBlockTotals));
      const size_t blocks = packed.codes.blockCount();
      packed.block_sums =
          totals.getArray<uint64_t>(packed.physical == Physical::kText ? 0 : blocks);
      packed.block_null_counts = totals.getArray<uint16_t>(blocks);
    }
  }

  void readCodes(std::span<const uint32_t> positions, Vector& out) const {
    if (packed_->dictionary) {
      packed_->codes.read(positions, out.resetIds(positions.size(), *packed_->dictionary));
      return;
    }
    const std::span slots(out.resetFlat<int64_t>(positions.size()), positions.size());
    packed_->codes.read(positions, slots.data());
    if (packed_->encoding == Encoding::kFloat) decodeReals<float>(slots);
    if (packed_->encoding == Encoding::kDouble) decodeReals<double>(slots);
    if (packed_->encoding == Encoding::kDecimal) packed_->decimal.decodeAll(slots);
  }

  template <typename Real>
  static void decodeReals(std::span<int64_t> slots) {
    for (int64_t& slot : slots) {
      const double value = fromOrderedCode<Real>(slot);
      std::memcpy(&slot, &value, sizeof(value));
    }
  }

  void readArrays(std::span<const RowId> rows, Vector& out) const {
    uint32_t* offsets = out.resetOffsets(rows.size());
    Buffer<uint32_t> positions;
    extents_->forEach(rows, [&](int64_t begin, int64_t end) {
      for (int64_t position = begin; position < end; ++position) positions.push(position);
      *++offsets = static_cast<uint32_t>(positions.size());
    });
    readCodes(positions, out.mutableElements());
  }

  Type type_;
  std::span<const uint64_t> null_bits_;
  std::optional<PackedColumn> packed_;
  std::optional<RowExtents> extents_;
  std::string_view text_;
  std::optional<CompressedTexts> compressed_;  // The dictionary's entries, or else the rows.
  std::vector<std::unique_ptr<Index>> indexes_;
  std::unique_ptr<SealedColumn> texts_by_row_;
  std::optional<ShreddedJson> shredded_;
};

// Hides a compressed dictionary from all who do not ask for it.
class DecodingColumn final : public Column {
 public:
  explicit DecodingColumn(std::unique_ptr<SealedColumn> coded) : coded_(std::move(coded)) {}

  Type type() const override { return coded_->type(); }

  void read(std::span<const RowId> rows, bool with_nulls, Vector& out) const override {
    const PackedColumn& packed = *coded_->packed();
    auto* texts = out.resetFlat<std::string_view>(rows.size());
    std::array<uint32_t, kBlockRows> ids;
    for (size_t first = 0; first < rows.size(); first += ids.size()) {
      const auto some = rows.subspan(first, std::min(ids.size(), rows.size() - first));
      packed.codes.read(some, ids.data());
      packed.dictionary->compressed->decode({ids.data(), some.size()}, texts + first, out.arena());
    }
    if (with_nulls) coded_->readNulls(rows, out);
  }

  bool mayHaveNulls() const override { return coded_->mayHaveNulls(); }
  void readNullBits(size_t first_word, std::span<uint64_t> words) const override {
    coded_->readNullBits(first_word, words);
  }
  const Column* coded() const override { return coded_.get(); }
  const ShreddedJson* shreddedJson() const override { return coded_->shreddedJson(); }

 private:
  const std::unique_ptr<SealedColumn> coded_;
};

}  // namespace

std::unique_ptr<Column> openSealedColumn(const ColumnInfo& info, const StoredColumn& stored,
                                         RowId row_count) {
  auto column = std::make_unique<SealedColumn>(info, stored, row_count);
  const std::optional<Dictionary> dictionary = column->dictionary();
  if (!dictionary || dictionary->compressed == nullptr) return column;
  return std::make_unique<DecodingColumn>(std::move(column));
}

}  // namespace gamay

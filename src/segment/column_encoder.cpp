#include "segment/column_encoder.h"

#include <numeric>

#include "common/bits.h"
#include "common/bytes.h"
#include "common/compressed_texts.h"
#include "common/decimal_code.h"
#include "common/histogram.h"
#include "index/index_type.h"
#include "segment/packed_integers.h"
#include "segment/shredded_json.h"
#include "table/timestamp_index.h"

namespace gamay {
namespace {

using Texts = std::span<const std::string_view>;

// A column of texts gets a dictionary if it has at most `entries` distinct ones in `rows` rows.
struct DistinctShare {
  size_t entries;
  size_t rows;
};
struct DictionaryRule {
  DistinctShare by_default;
  DistinctShare if_raw_is_preferred;

  bool holds(const ColumnSpec& spec, size_t count, uint64_t distinct) const {
    const DistinctShare most = spec.prefers_raw ? if_raw_is_preferred : by_default;
    return spec.needs_codes || spec.type.is_array || distinct * most.rows <= count * most.entries;
  }
};
// Sorted entries share their beginnings, so even a dictionary whose entries seldom repeat is small.
constexpr DictionaryRule kDictionaryPays{{3, 4}, {1, 4}};
// Short of this, a column that has no dictionary is not worth a reload to give it one.
constexpr DictionaryRule kDictionaryIsDue{{1, 2}, {1, 64}};

// Texts that take less are not worth a symbol table.
constexpr size_t kCompressedBytesMin = size_t{32} << 10;
// Most queries read a compressed dictionary as texts and not as ids, so it must save much a row.
constexpr size_t kDictionaryBytesPerRowMin = 4;
constexpr size_t kCompressedEntriesMin = size_t{1} << 14;

// Every read of a number pays for the lookup, so its dictionary must save much and stay in cache.
bool numberDictionaryPays(uint64_t distinct, std::span<const int64_t> plain_codes) {
  constexpr uint64_t kNumbersMax = 1 << 15;
  if (distinct > kNumbersMax) return false;
  const uint64_t bits = plain_codes.size() * std::bit_width(distinct) + distinct * 64;
  return bits * 3 < packedBitCount(plain_codes) * 2;
}

bool indexNeedsDictionary(const ColumnSpec& spec) {
  const auto needs_codes = [](const IndexSpec& index) { return index.type->needsCodes(); };
  return spec.type.physical() == Physical::kText && std::ranges::any_of(spec.indexes, needs_codes);
}

// Indexes and star-trees look at entries in place.
bool mayCompressDictionary(const ColumnSpec& spec) {
  return spec.indexes.empty() && !spec.needs_codes && !spec.type.is_array;
}

Texts textsOf(const Vector& flat) { return {flat.values<std::string_view>(), flat.size()}; }

size_t bytesOf(Texts texts) {
  size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size();
  return bytes;
}

// Decoding takes time, so it must save a third.
std::optional<std::string> compressIfSmaller(Texts texts, size_t bytes_min) {
  const size_t bytes = bytesOf(texts);
  if (bytes < std::max(bytes_min, kCompressedBytesMin)) return std::nullopt;
  return compressTexts(texts, (bytes + texts.size()) * 2 / 3);
}

// The offset of each text among them all, end to end, and of their end.
std::vector<int64_t> offsetsOf(Texts texts) {
  std::vector<int64_t> offsets(texts.size() + 1);
  for (size_t i = 0; i < texts.size(); ++i) offsets[i + 1] = offsets[i] + std::ssize(texts[i]);
  return offsets;
}

void appendTexts(Texts texts, std::string& out) {
  out.reserve(out.size() + bytesOf(texts) + kSectionAlignment);
  for (const std::string_view text : texts) out += text;
}

std::string writeDictionary(const Vector& entries) {
  ByteWriter out;
  out.put(uint64_t{entries.size()});
  if (entries.type().physical() != Physical::kText) {
    out.putRaw(entries.values<std::byte>(), entries.size() * sizeof(int64_t));
    return out.take();
  }
  out.putArray<int64_t>(offsetsOf(textsOf(entries)));
  std::string bytes = out.take();
  appendTexts(textsOf(entries), bytes);
  return bytes;
}

// `rows` is flat.
template <typename Sum, typename T>
std::vector<Sum> blockSums(const Vector& rows) {
  const T* values = rows.values<T>();
  const uint8_t* nulls = rows.nulls();
  std::vector<Sum> sums;
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    Sum sum = 0;
    const size_t end = std::min(rows.size(), first + kBlockRows);
    if (nulls == nullptr) {
      for (size_t row = first; row < end; ++row) sum += static_cast<Sum>(values[row]);
    } else {
      for (size_t row = first; row < end; ++row) {
        if (nulls[row] == 0) sum += static_cast<Sum>(values[row]);
      }
    }
    sums.push_back(sum);
  }
  return sums;
}

std::string writeBlockTotals(const Vector& rows) {
  ByteWriter out;
  const Physical physical = rows.type().physical();
  if (physical == Physical::kInteger) out.putArray<uint64_t>(blockSums<uint64_t, int64_t>(rows));
  if (physical == Physical::kReal) out.putArray<double>(blockSums<double, double>(rows));
  for (size_t first = 0; first < rows.size(); first += kBlockRows) {
    const uint8_t* nulls = rows.nulls();
    const size_t end = std::min(rows.size(), first + kBlockRows);
    out.put(
        static_cast<uint16_t>(nulls == nullptr ? 0 : std::count(nulls + first, nulls + end, 1)));
  }
  return out.take();
}

void addNulls(const Vector& rows, EncodedColumn& column) {
  if (rows.nulls() == nullptr) return;
  std::vector<uint64_t> bits(wordsForBits(rows.size()));
  packFlags({rows.nulls(), rows.size()}, bits.data());
  column.info.null_count = countBits(bits);
  if (column.info.null_count == 0) return;
  ByteWriter out;
  out.putArray<uint64_t>(bits);
  column.sections[SectionKind::kNullBits] = out.take();
}

void addIndexes(const ColumnSpec& spec, const IndexInput& input, EncodedColumn& column) {
  for (const auto& [type, settings] : spec.indexes) {
    column.sections[SectionKind{type->sectionKind()}] = type->write(input, settings);
    if (settings.empty()) continue;
    ByteWriter out;
    out.putText(settings);
    column.sections[settingsSectionOf(type->sectionKind())] = out.take();
  }
}

// The codes of numbers that have no dictionary.
class NumberCodes {
 public:
  // `numbers` is flat, and must outlive this.
  NumberCodes(const Vector& numbers, bool may_be_decimal) {
    if (numbers.type().physical() == Physical::kInteger) {
      codes_ = {numbers.values<int64_t>(), numbers.size()};
      return;
    }
    const std::span reals(numbers.values<double>(), numbers.size());
    const bool is_float = numbers.type().id == TypeId::kFloat;
    int64_t* codes = made_.resize(reals.size());
    codes_ = made_;
    if (may_be_decimal) decimal_ = DecimalCode::fit(reals, is_float, codes);
    encoding_ = decimal_ ? Encoding::kDecimal : is_float ? Encoding::kFloat : Encoding::kDouble;
    if (decimal_) return;
    for (const double real : reals) {
      *codes++ = is_float ? orderedCode(static_cast<float>(real)) : orderedCode(real);
    }
  }

  Encoding encoding() const { return encoding_; }
  const std::optional<DecimalCode>& decimal() const { return decimal_; }
  std::span<const int64_t> codes() const { return codes_; }

 private:
  Encoding encoding_ = Encoding::kInteger;
  std::optional<DecimalCode> decimal_;
  Buffer<int64_t> made_;
  std::span<const int64_t> codes_;
};

class ColumnEncoder {
 public:
  // Numbers must be flat.
  ColumnEncoder(const Vector& rows, const Vector& values, const ColumnSpec& spec)
      : rows_(rows), values_(values), spec_(spec) {
    column_.info = {.id = spec_.id, .name = spec_.name, .type = spec_.type};
    addNulls(rows_, column_);
  }

  EncodedColumn encodeQuickly() && {
    if (spec_.type.physical() != Physical::kText) {
      addPlainNumbers(NumberCodes(values_, /*may_be_decimal=*/true));
      return std::move(column_);
    }
    takeCensus();
    Vector scratch;
    if (kDictionaryPays.holds(spec_, values_.size(), column_.info.distinct_count)) {
      addDictionary(census_->code(), /*may_compress=*/false);
    } else {
      column_.encoding = Encoding::kText;
      addPlainTexts(textsOf(values_.flat(scratch)));
    }
    return std::move(column_);
  }

  EncodedColumn encode() && {
    takeCensus();
    section(SectionKind::kDistinctSketch) = census_->sketch().bytes();
    if (!spec_.type.is_array) section(SectionKind::kHistogram) = Histogram::of(values_).encode();
    if (spec_.type.physical() == Physical::kText) {
      encodeTexts();
    } else {
      encodeNumbers();
    }
    return std::move(column_);
  }

 private:
  std::string& section(SectionKind kind) { return column_.sections[kind]; }

  void takeCensus() {
    census_.emplace(values_);
    column_.info.distinct_count = std::min<uint64_t>(census_->sketch().estimate(), values_.size());
  }

  void encodeNumbers() {
    const NumberCodes plain(values_, /*may_be_decimal=*/true);
    if (!spec_.prefers_raw && numberDictionaryPays(column_.info.distinct_count, plain.codes())) {
      return addDictionary(census_->code(), /*may_compress=*/false);
    }
    addPlainNumbers(plain);
  }

  void addPlainNumbers(const NumberCodes& plain) {
    column_.encoding = plain.encoding();
    if (plain.decimal()) section(SectionKind::kDecimalScale).push_back(plain.decimal()->scale());
    addCodes(plain.codes(), values_);
  }

  void encodeTexts() {
    const bool pays = kDictionaryPays.holds(spec_, values_.size(), column_.info.distinct_count);
    Vector scratch;
    // Even beside an index's dictionary: reading rows through that would jump about in it.
    if (!pays) addTextsByRow(textsOf(values_.flat(scratch)));
    if (pays || indexNeedsDictionary(spec_)) {
      const DictionaryCoding coding = census_->code();
      addDictionary(coding, mayCompressDictionary(spec_));
      addShreds(textsOf(coding.entries));
      return;
    }
    const Vector& flat = values_.dictionary() != nullptr ? scratch : values_;
    column_.encoding = Encoding::kText;
    addIndexes(spec_, {.row_count = static_cast<uint32_t>(rows_.size()), .values = &flat}, column_);
    addShreds(textsOf(flat));
  }

  void addTextsByRow(Texts texts) {
    if (std::optional<std::string> compressed = compressIfSmaller(texts, 0)) {
      section(SectionKind::kCompressedTexts) = std::move(*compressed);
    } else {
      addPlainTexts(texts);
    }
  }

  void addPlainTexts(Texts texts) {
    section(SectionKind::kTextOffsets) = packIntegers(offsetsOf(texts));
    appendTexts(texts, section(SectionKind::kTextBytes));
  }

  void addShreds(Texts texts) {
    const bool may_be_json = spec_.type == TypeId::kString || spec_.type == TypeId::kJson;
    if (!may_be_json || spec_.needs_codes) return;
    if (auto shreds = shredJson(texts)) section(SectionKind::kShreddedJson) = std::move(*shreds);
  }

  void addDictionary(const DictionaryCoding& coding, bool may_compress) {
    column_.encoding = Encoding::kDictionary;
    column_.info.distinct_count = coding.entries.size();
    std::optional<std::string> compressed;
    if (may_compress && coding.entries.size() >= kCompressedEntriesMin) {
      compressed =
          compressIfSmaller(textsOf(coding.entries), rows_.size() * kDictionaryBytesPerRowMin);
    }
    if (compressed) {
      section(SectionKind::kCompressedDictionary) = std::move(*compressed);
    } else {
      section(SectionKind::kDictionary) = writeDictionary(coding.entries);
    }
    addCodes(coding.ids, coding.entries);
  }

  // `values` are the dictionary's entries, if there is one.
  void addCodes(std::span<const int64_t> codes, const Vector& values) {
    const uint32_t* offsets = spec_.type.is_array ? rows_.offsets() : nullptr;
    addIndexes(spec_,
               {.row_count = static_cast<uint32_t>(rows_.size()),
                .has_dictionary = column_.encoding == Encoding::kDictionary,
                .values = &values,
                .codes = codes,
                .offsets = offsets},
               column_);
    section(SectionKind::kCodes) = packIntegers(codes);
    if (offsets != nullptr) {
      section(SectionKind::kArrayOffsets) =
          packIntegers(std::vector<int64_t>(offsets, offsets + rows_.size() + 1));
    } else {
      section(SectionKind::kBlockTotals) = writeBlockTotals(values_);
      column_.info.sorted = std::ranges::is_sorted(codes);
    }
  }

  const Vector& rows_;
  const Vector& values_;  // The rows, or their elements.
  const ColumnSpec& spec_;
  std::optional<ValueCensus> census_;
  EncodedColumn column_;
};

// As ColumnEncoder takes them.
const Vector& valuesOf(const Vector& rows, Vector& scratch) {
  const Vector& values = rows.type().is_array ? rows.elements() : rows;
  return rows.type().physical() == Physical::kText ? values : values.flat(scratch);
}

bool hasSection(const ColumnInfo& column, uint16_t kind) {
  return std::ranges::count(column.sections, kind, &SectionSize::kind) > 0;
}

}  // namespace

Buffer<int64_t> sortCodes(const Vector& values) {
  if (values.type().physical() == Physical::kText) return codeByDictionary(values).ids;
  Vector scratch;
  Buffer<int64_t> codes;
  codes.append(NumberCodes(values.flat(scratch), /*may_be_decimal=*/false).codes());
  return codes;
}

bool encodingSuits(const ColumnInfo& stored, size_t row_count, const ColumnSpec& spec) {
  if (spec.type.physical() != Physical::kText) return !(stored.has_dictionary && spec.prefers_raw);
  const uint64_t distinct = stored.distinct_count;
  if (!stored.has_dictionary) {
    return !indexNeedsDictionary(spec) && !kDictionaryIsDue.holds(spec, row_count, distinct);
  }
  if (hasSection(stored, static_cast<uint16_t>(SectionKind::kCompressedDictionary))) {
    if (!mayCompressDictionary(spec)) return false;
  } else if (mayCompressDictionary(spec) && distinct >= kCompressedEntriesMin) {
    const auto is_stored = [&](const IndexType* type) {
      return hasSection(stored, type->sectionKind());
    };
    // It may be only for the sake of its indexes that the dictionary is not compressed.
    if (std::ranges::any_of(indexTypes(), is_stored)) return false;
  }
  // The choice was made on an estimate, which may have been this far below the exact count.
  return indexNeedsDictionary(spec) ||
         kDictionaryPays.holds(spec, row_count, distinct - (distinct / 8));
}

void indexSealedColumn(const Vector& rows, const ColumnSpec& spec, EncodedColumn& column) {
  const Vector& values = spec.type.is_array ? rows.elements() : rows;
  IndexInput input{.row_count = static_cast<uint32_t>(rows.size()),
                   .values = &values,
                   .offsets = spec.type.is_array ? rows.offsets() : nullptr};
  Buffer<int64_t> codes;
  Vector ids(values.type());
  Vector entries;
  if (const Dictionary* dictionary = values.dictionary()) {
    std::copy_n(values.ids(), values.size(), codes.resize(values.size()));
    uint32_t* all = ids.resetIds(dictionary->size, *dictionary);
    std::iota(all, all + dictionary->size, 0);
    input.has_dictionary = true;
    input.values = &ids.flat(entries);
  } else if (column.encoding != Encoding::kText) {
    codes.append(NumberCodes(values, column.encoding == Encoding::kDecimal).codes());
  }
  input.codes = codes;
  addIndexes(spec, input, column);
}

std::vector<std::string_view> truncatedTimesOf(const ColumnSpec& column, const SegmentSpec& spec) {
  std::vector<std::string_view> names;
  for (const std::string& name : spec.truncated_times) {
    const std::optional<TruncatedTime> time = TruncatedTime::named(name);
    if (time && columnIdFor(time->source) == column.id) names.emplace_back(name);
  }
  return names;
}

EncodedColumn encodeTruncatedTime(const Vector& times, std::string_view name) {
  Vector truncated(TypeId::kTimestamp);
  truncated.append(times, Selection::first(times.size()));
  TruncatedTime::named(name)
      .value_or(TruncatedTime())
      .truncate({truncated.mutableValues<int64_t>(), truncated.size()});
  return encodeColumn(truncated, {columnIdFor(name), std::string(name), truncated.type()});
}

EncodedColumn encodeColumn(const Vector& rows, const ColumnSpec& spec) {
  Vector scratch;
  return ColumnEncoder(rows, valuesOf(rows, scratch), spec).encode();
}

EncodedColumn encodeColumnQuickly(const Vector& rows) {
  Vector scratch;
  const ColumnSpec spec{.type = rows.type(), .prefers_raw = true};
  return ColumnEncoder(rows, valuesOf(rows, scratch), spec).encodeQuickly();
}

}  // namespace gamay

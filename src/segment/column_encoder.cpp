#include "segment/column_encoder.h"

#include <numeric>

#include "common/bits.h"
#include "common/bytes.h"
#include "common/distinct_sketch.h"
#include "common/group_table.h"
#include "common/histogram.h"
#include "index/index_type.h"
#include "segment/packed_integers.h"
#include "table/timestamp_index.h"

namespace gamay {

DictionaryCoding codeByDictionary(const Vector& values) {
  const Type type = values.type();
  GroupTable distinct({&type, 1});
  Buffer<uint32_t> groups;
  groups.resize(values.size());
  // In batches, since the table makes room for every row of a call to be distinct.
  std::array<uint32_t, 4096> rows;
  Vector batch;
  for (size_t first = 0; first < values.size(); first += rows.size()) {
    const size_t count = std::min(rows.size(), values.size() - first);
    std::iota(rows.begin(), rows.end(), first);
    batch.gather(values, {rows.data(), count});
    batch.dropNulls();
    distinct.findOrAdd(std::array<const Vector*, 1>{&batch}, count, &groups[first]);
  }

  Vector unsorted(type);
  distinct.appendKeys(0, Selection::first(distinct.size()), unsorted);
  std::vector<uint32_t> order(distinct.size());
  std::iota(order.begin(), order.end(), 0);
  withPhysicalType(type.physical(), [&]<typename T>() {
    std::ranges::sort(order, {}, [&](uint32_t group) { return unsorted.values<T>()[group]; });
  });
  std::vector<uint32_t> id_of_group(order.size());
  for (size_t id = 0; id < order.size(); ++id) id_of_group[order[id]] = id;

  DictionaryCoding coding{.entries = Vector(type)};
  coding.entries.append(unsorted, Selection::of(order));
  std::ranges::transform(groups, coding.ids.resize(groups.size()),
                         [&](uint32_t group) { return id_of_group[group]; });
  return coding;
}

namespace {

Encoding plainEncoding(Type type) {
  if (type.physical() == Physical::kText) return Encoding::kText;
  if (type.physical() == Physical::kInteger) return Encoding::kInteger;
  return type.id == TypeId::kFloat ? Encoding::kFloat : Encoding::kDouble;
}

Buffer<int64_t> codeNumbers(const Vector& numbers) {
  const Encoding encoding = plainEncoding(numbers.type());
  Buffer<int64_t> codes;
  codes.resize(numbers.size());
  for (size_t row = 0; row < numbers.size(); ++row) {
    if (encoding == Encoding::kInteger) {
      codes[row] = numbers.at<int64_t>(row);
    } else if (encoding == Encoding::kFloat) {
      codes[row] = orderedCode(static_cast<float>(numbers.at<double>(row)));
    } else {
      codes[row] = orderedCode(numbers.at<double>(row));
    }
  }
  return codes;
}

DistinctSketch sketchOf(const Vector& values) {
  DistinctSketch sketch;
  const Dictionary* dictionary = values.dictionary();
  std::vector<uint8_t> id_seen(dictionary != nullptr ? dictionary->size : 0);
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    for (size_t row = 0; row < values.size(); ++row) {
      if (dictionary == nullptr || std::exchange(id_seen[values.ids()[row]], 1) == 0) {
        sketch.add(values.at<T>(row));
      }
    }
  });
  return sketch;
}

bool dictionaryPays(const ColumnSpec& spec, size_t count, uint64_t distinct,
                    std::span<const int64_t> plain_codes) {
  if (spec.type.physical() == Physical::kText) {
    const size_t repeats_min = spec.prefers_raw ? 64 : 2;
    return spec.needs_codes || spec.type.is_array || distinct * repeats_min <= count;
  }
  // Every read of a number pays for the lookup, so its dictionary must save much and stay in cache.
  constexpr uint64_t kNumbersMax = 1 << 15;
  if (spec.prefers_raw || distinct > kNumbersMax) return false;
  const uint64_t bits = count * std::bit_width(distinct) + distinct * 64;
  return bits * 3 < packedBitCount(plain_codes) * 2;
}

bool indexNeedsDictionary(const ColumnSpec& spec) {
  const auto needs_codes = [](const IndexSpec& index) { return index.type->needsCodes(); };
  return spec.type.physical() == Physical::kText && std::ranges::any_of(spec.indexes, needs_codes);
}

// The offset of each text among them all, end to end, and of their end.
std::vector<int64_t> joinTexts(const Vector& texts, std::string& joined) {
  std::vector<int64_t> offsets = {0};
  for (size_t row = 0; row < texts.size(); ++row) {
    joined += texts.at<std::string_view>(row);
    offsets.push_back(static_cast<int64_t>(joined.size()));
  }
  return offsets;
}

std::string writeDictionary(const Vector& entries) {
  ByteWriter out;
  out.put(uint64_t{entries.size()});
  if (entries.type().physical() == Physical::kText) {
    std::string joined;
    out.putArray<int64_t>(joinTexts(entries, joined));
    out.putRaw(joined);
  } else {
    out.putRaw(entries.values<std::byte>(), entries.size() * sizeof(int64_t));
  }
  return out.take();
}

template <typename Sum, typename T>
std::vector<Sum> blockSums(const Vector& rows) {
  std::vector<Sum> sums((rows.size() + kBlockRows - 1) / kBlockRows);
  for (size_t block = 0; block < sums.size(); ++block) {
    Sum sum = 0;
    for (size_t row = block * kBlockRows; row < std::min(rows.size(), (block + 1) * kBlockRows);
         ++row) {
      if (!rows.isNull(row)) sum += static_cast<Sum>(rows.at<T>(row));
    }
    sums[block] = sum;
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

}  // namespace

Buffer<int64_t> sortCodes(const Vector& values) {
  return values.type().physical() == Physical::kText ? codeByDictionary(values).ids
                                                     : codeNumbers(values);
}

bool encodingSuits(const ColumnInfo& stored, size_t row_count, const ColumnSpec& spec) {
  if (spec.type.physical() != Physical::kText) return !(stored.has_dictionary && spec.prefers_raw);
  if (indexNeedsDictionary(spec)) return stored.has_dictionary;
  if (!stored.has_dictionary) return !dictionaryPays(spec, row_count, stored.distinct_count, {});
  // The choice was made on an estimate, which may have been this far below the exact count.
  return dictionaryPays(spec, row_count, stored.distinct_count - (stored.distinct_count / 8), {});
}

void indexSealedColumn(const Vector& rows, const ColumnSpec& spec, EncodedColumn& column) {
  const Vector& values = spec.type.is_array ? rows.elements() : rows;
  const Dictionary* dictionary = values.dictionary();
  Buffer<int64_t> codes;
  Vector ids(values.type());
  Vector entries;
  if (dictionary != nullptr) {
    std::copy_n(values.ids(), values.size(), codes.resize(values.size()));
    uint32_t* all = ids.resetIds(dictionary->size, *dictionary);
    std::iota(all, all + dictionary->size, 0);
  } else if (column.encoding != Encoding::kText) {
    codes = codeNumbers(values);
  }
  addIndexes(spec,
             {.row_count = static_cast<uint32_t>(rows.size()),
              .has_dictionary = dictionary != nullptr,
              .values = dictionary != nullptr ? &ids.flat(entries) : &values,
              .codes = codes,
              .offsets = spec.type.is_array ? rows.offsets() : nullptr},
             column);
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
  const Vector& values = spec.type.is_array ? rows.elements() : rows;
  const uint32_t* array_offsets = spec.type.is_array ? rows.offsets() : nullptr;
  EncodedColumn column{.info = {.id = spec.id, .name = spec.name, .type = spec.type},
                       .encoding = plainEncoding(spec.type)};
  auto& sections = column.sections;
  addNulls(rows, column);

  const DistinctSketch sketch = sketchOf(values);
  sections[SectionKind::kDistinctSketch].assign(sketch.registers().begin(),
                                                sketch.registers().end());
  column.info.distinct_count = std::min<uint64_t>(sketch.estimate(), values.size());
  if (!spec.type.is_array) sections[SectionKind::kHistogram] = Histogram::of(rows).encode();

  Buffer<int64_t> codes;
  std::optional<Vector> entries;
  if (column.encoding != Encoding::kText) codes = codeNumbers(values);
  const bool pays = dictionaryPays(spec, values.size(), column.info.distinct_count, codes);
  // Even beside an index's dictionary: reading rows through that would jump about in it.
  if (!pays && column.encoding == Encoding::kText) {
    const auto offsets = joinTexts(values, sections[SectionKind::kTextBytes]);
    sections[SectionKind::kTextOffsets] = packIntegers(offsets);
  }
  if (pays || indexNeedsDictionary(spec)) {
    DictionaryCoding coding = codeByDictionary(values);
    codes = std::move(coding.ids);
    column.encoding = Encoding::kDictionary;
    column.info.distinct_count = coding.entries.size();
    sections[SectionKind::kDictionary] = writeDictionary(coding.entries);
    entries = std::move(coding.entries);
  }
  addIndexes(spec,
             {.row_count = static_cast<uint32_t>(rows.size()),
              .has_dictionary = entries.has_value(),
              .values = entries ? &*entries : &values,
              .codes = codes,
              .offsets = array_offsets},
             column);
  if (column.encoding == Encoding::kText) return column;

  sections[SectionKind::kCodes] = packIntegers(codes);
  if (array_offsets != nullptr) {
    sections[SectionKind::kArrayOffsets] =
        packIntegers(std::vector<int64_t>(array_offsets, array_offsets + rows.size() + 1));
  } else {
    sections[SectionKind::kBlockTotals] = writeBlockTotals(rows);
    column.info.sorted = std::ranges::is_sorted(codes);
  }
  return column;
}

}  // namespace gamay

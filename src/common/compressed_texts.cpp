#include "common/compressed_texts.h"

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "common/bits.h"
#include "common/buffer.h"
#include "common/bytes.h"
#include "common/histogram.h"

namespace gamay {
namespace {

constexpr size_t kGroupTexts = 16;
constexpr size_t kTextBytesMax = size_t{16} << 10;
constexpr size_t kSharedCodesMax = UINT8_MAX;
// Short runs of codes are copied as this many, which takes no branch. As many follow the last.
constexpr size_t kCopiedCodes = 32;
constexpr size_t kCopiedBytes = 64;  // Likewise, of decoded text.
// Decoded at a time, so that the scratch space stays in the nearest cache.
constexpr size_t kRoundTexts = 128;
constexpr size_t kRoundCodes = 2048;

// A group's record is its start among the codes, then up to three planes with a byte for each text.
constexpr size_t kLowLengths = sizeof(uint32_t);
constexpr size_t kSharedCounts = kLowLengths + kGroupTexts;

size_t groupBytes(bool shares_heads, bool has_long_texts) {
  return kSharedCounts + (shares_heads ? kGroupTexts : 0) + (has_long_texts ? kGroupTexts : 0);
}

size_t groupsFor(size_t text_count) { return (text_count + kGroupTexts - 1) / kGroupTexts; }

// A plane is one 128-bit vector, which every processor has.
namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::Full128<uint8_t> kPlane;

uint32_t sumOfFirst(const uint8_t* plane, size_t count) {
  const auto is_counted = hn::Lt(hn::Iota(hn::Full128<int8_t>(), 0),
                                 hn::Set(hn::Full128<int8_t>(), static_cast<int8_t>(count)));
  const auto counted =
      hn::IfThenElseZero(hn::RebindMask(kPlane, is_counted), hn::LoadU(kPlane, plane));
  return static_cast<uint32_t>(hn::ReduceSum(hn::Full128<uint64_t>(), hn::SumsOf8(counted)));
}

template <size_t kUsualBytesMax>
void copyPadded(const void* from, size_t count, void* to) {
  std::memcpy(to, from, kUsualBytesMax);
  if (count > kUsualBytesMax) std::memcpy(to, from, count);
}

// The text of a run of codes, until the next is made on the same thread.
class DecodedCodes {
 public:
  // A stride of codes after the run must be readable. It tells where the run ends.
  DecodedCodes(const SymbolTable& table, std::span<const uint8_t> codes) {
    thread_local Buffer<DecodedStride> strides;
    thread_local Buffer<char> text;
    strides_ = strides.resize((codes.size() / kStride) + 1);
    text_ = text.resize((strides.size() * kStride * kSymbolBytesMax) + kCopiedBytes);
    table.decode(codes.data(), strides, text.data());
  }

  const char* text() const { return text_; }
  uint32_t startOf(size_t code) const { return strides_[code / kStride].startOf(code % kStride); }

 private:
  static constexpr size_t kStride = DecodedStride::kCodes;

  const DecodedStride* strides_;
  const char* text_;
};

size_t commonPrefix(std::string_view a, std::string_view b) {
  const size_t size = std::min(a.size(), b.size());
  size_t same = 0;
  for (; same + kGroupTexts <= size; same += kGroupTexts) {
    const auto load = [&](std::string_view text) {
      return hn::LoadU(kPlane, reinterpret_cast<const uint8_t*>(text.data()) + same);
    };
    const uint64_t differences = hn::BitsFromMask(kPlane, hn::Ne(load(a), load(b)));
    if (differences != 0) return same + std::countr_zero(differences);
  }
  while (same < size && a[same] == b[same]) ++same;
  return same;
}

// Some of the pieces that will be encoded, from all over the list.
struct Sample {
  std::vector<std::string_view> pieces;
  size_t text_bytes = 0;  // What the pieces stand for, with the beginnings that they share.
  bool shares_heads = false;

  Sample(std::span<const std::string_view> texts, size_t total_bytes) {
    // Training goes over the sample six times, and more slowly than encoding does.
    const size_t bytes_wanted = std::clamp<size_t>(total_bytes / 256, 8 << 10, 64 << 10);
    constexpr size_t kSharedBytesWorthACount = 4;
    const size_t count =
        std::clamp<size_t>(texts.size() * bytes_wanted / total_bytes, 1, texts.size());
    std::vector<size_t> shared;
    size_t shared_bytes = 0;
    for (size_t i = 0; i < count && text_bytes < bytes_wanted * 2; ++i) {
      const size_t position = samplePosition(i, count, texts.size());
      const size_t head = position - (position % kGroupTexts);
      text_bytes += pieces.emplace_back(texts[position]).size();
      shared_bytes +=
          shared.emplace_back(position == head ? 0 : commonPrefix(texts[head], texts[position]));
    }
    shares_heads = shared_bytes >= pieces.size() * kSharedBytesWorthACount;
    for (size_t i = 0; shares_heads && i < pieces.size(); ++i) pieces[i].remove_prefix(shared[i]);
  }

  double codesPerByte(const SymbolEncoder& encoder) const {
    Buffer<uint8_t> codes;
    size_t count = 0;
    for (const std::string_view piece : pieces) {
      uint8_t* first = codes.resize(piece.size() * 2);
      count += encoder.encode(piece, first) - first;
    }
    return static_cast<double>(count) / static_cast<double>(std::max<size_t>(text_bytes, 1));
  }
};

class Compressor {
 public:
  Compressor(const SymbolTable& table, const SymbolEncoder& encoder, bool shares_heads)
      : table_(table), encoder_(encoder), shares_heads_(shares_heads) {}

  void addGroup(std::span<const std::string_view> texts) {
    Record& record = records_.emplace_back(static_cast<uint32_t>(codes_.size()));
    std::array<std::string_view, kGroupTexts> own;
    std::ranges::copy(texts, own.begin());
    const size_t head_count = shares_heads_ ? 1 : 0;
    if (shares_heads_) {
      addTexts(std::span(own).first(1), 0, record);
      listPrefixes(std::span(codes_).subspan(record.start));
      for (size_t i = 1; i < texts.size(); ++i) {
        const Prefix shared =
            prefixes_[std::min(commonPrefix(texts[0], texts[i]), prefixes_.size() - 1)];
        own[i].remove_prefix(shared.bytes);
        record.shared_counts[i] = static_cast<uint8_t>(shared.codes);
      }
    }
    addTexts(std::span(own).first(texts.size()).subspan(head_count), head_count, record);
  }

  size_t bytes() const {
    return codes_.size() + (records_.size() * groupBytes(shares_heads_, has_long_texts_));
  }

  std::string finish(size_t text_count) const {
    ByteWriter header;
    header.put(static_cast<uint32_t>(text_count));
    header.put(shares_heads_);
    header.put(has_long_texts_);
    header.put(uint16_t{0});
    header.putRaw(&table_, sizeof(table_));
    std::string out = header.take();
    out.reserve(out.size() + bytes() + (4 * kCopiedCodes));
    const auto put = [&](const auto& field) {
      out.append(reinterpret_cast<const char*>(&field), sizeof(field));
    };
    for (const Record& record : records_) {
      put(record.start);
      put(record.low_lengths);
      if (shares_heads_) put(record.shared_counts);
      if (has_long_texts_) put(record.high_lengths);
    }
    put(static_cast<uint32_t>(codes_.size()));
    out.append(reinterpret_cast<const char*>(codes_.data()), codes_.size());
    out.append(kCopiedCodes, '\0');
    return out;
  }

 private:
  struct Record {
    uint32_t start = 0;
    std::array<uint8_t, kGroupTexts> low_lengths{};
    std::array<uint8_t, kGroupTexts> shared_counts{};
    std::array<uint8_t, kGroupTexts> high_lengths{};
  };
  struct Prefix {
    uint16_t codes = 0;
    uint16_t bytes = 0;
  };

  // `texts` are the group's from `first` on.
  void addTexts(std::span<const std::string_view> texts, size_t first, Record& record) {
    size_t room = kCopiedCodes;
    for (const std::string_view text : texts) room += text.size() * 2;
    std::array<std::span<const uint8_t>, kGroupTexts> encoded;
    encoder_.encodeEach(texts, scratch_.resize(room), encoded.data());
    size_t size = codes_.size();
    uint8_t* codes = codes_.resize(size + room);
    for (size_t i = 0; i < texts.size(); ++i) {
      const size_t length = encoded[i].size();
      copyPadded<kCopiedCodes>(encoded[i].data(), length, codes + size);
      size += length;
      record.low_lengths[first + i] = static_cast<uint8_t>(length);
      record.high_lengths[first + i] = static_cast<uint8_t>(length >> 8);
      has_long_texts_ |= length > UINT8_MAX;
    }
    codes_.resize(size);
  }

  // For each number of bytes, the most whole symbols of the head that lie within them.
  void listPrefixes(std::span<const uint8_t> head) {
    Prefix* prefixes = prefixes_.resize((kSharedCodesMax + 1) * kSymbolBytesMax);
    Prefix prefix;
    while (true) {
      std::fill_n(prefixes + prefix.bytes, kSymbolBytesMax, prefix);
      if (prefix.codes == head.size() || prefix.codes + size_t{2} > kSharedCodesMax) break;
      const uint8_t code = head[prefix.codes];
      prefix.codes += code == kEscapeCode ? 2 : 1;
      prefix.bytes += code == kEscapeCode ? 1 : table_.lengths[code];
    }
    prefixes_.resize(prefix.bytes + 1);
  }

  const SymbolTable& table_;
  const SymbolEncoder& encoder_;
  const bool shares_heads_;
  bool has_long_texts_ = false;
  std::vector<Record> records_;
  Buffer<uint8_t> codes_;
  Buffer<uint8_t> scratch_;
  Buffer<Prefix> prefixes_;
};

}  // namespace

std::optional<std::string> compressTexts(std::span<const std::string_view> texts,
                                         size_t bytes_max) {
  size_t total_bytes = 0;
  for (const std::string_view text : texts) {
    if (text.size() > kTextBytesMax) return std::nullopt;
    total_bytes += text.size();
  }
  if (total_bytes == 0 || bytes_max <= sizeof(SymbolTable)) return std::nullopt;
  bytes_max = std::min<size_t>(bytes_max - sizeof(SymbolTable), UINT32_MAX);

  const Sample sample(texts, total_bytes);
  const SymbolTable table = SymbolTable::trainedOn(sample.pieces);
  const SymbolEncoder encoder(table);
  const double expected_bytes = sample.codesPerByte(encoder) * static_cast<double>(total_bytes);
  if (expected_bytes > static_cast<double>(bytes_max)) return std::nullopt;

  Compressor compressor(table, encoder, sample.shares_heads);
  for (size_t first = 0; first < texts.size(); first += kGroupTexts) {
    const auto rest = texts.subspan(first);
    // Texts that were sorted lie all over memory.
    for (size_t i = kGroupTexts; i < std::min(2 * kGroupTexts, rest.size()); ++i) {
      __builtin_prefetch(rest[i].data());
      __builtin_prefetch(rest[i].data() + rest[i].size());
    }
    compressor.addGroup(rest.first(std::min(kGroupTexts, rest.size())));
    if (compressor.bytes() > bytes_max) return std::nullopt;
  }
  return compressor.finish(texts.size());
}

// Its texts are numbered from 0, the head. Lengths and offsets count the codes that it stores.
class CompressedTexts::Group {
 public:
  Group(const uint8_t* record, const CompressedTexts& texts)
      : record_(record),
        high_lengths_(texts.has_long_texts_ ? record + texts.group_bytes_ - kGroupTexts : nullptr),
        shares_head_(texts.shares_heads_) {}

  // The one field that a group after the last has too.
  uint32_t start() const {
    uint32_t start = 0;
    std::memcpy(&start, record_, sizeof(start));
    return start;
  }
  uint32_t length(size_t text) const {
    return record_[kLowLengths + text] + (high_lengths_ != nullptr ? high_lengths_[text] << 8 : 0);
  }
  uint32_t offset(size_t text) const {
    return sumOfFirst(record_ + kLowLengths, text) +
           (high_lengths_ != nullptr ? sumOfFirst(high_lengths_, text) << 8 : 0);
  }
  uint32_t sharedCount(size_t text) const {
    return shares_head_ ? record_[kSharedCounts + text] : 0;
  }

  uint64_t emptyTexts() const {
    auto counts = hn::LoadU(kPlane, record_ + kLowLengths);
    if (high_lengths_ != nullptr) counts = hn::Or(counts, hn::LoadU(kPlane, high_lengths_));
    if (shares_head_) counts = hn::Or(counts, hn::LoadU(kPlane, record_ + kSharedCounts));
    return hn::BitsFromMask(kPlane, hn::Eq(counts, hn::Zero(kPlane)));
  }

  // A bit for each text that has the code at `offset`.
  uint64_t holdersOf(uint32_t offset) const {
    size_t owner = 0;
    for (size_t step = kGroupTexts / 2; step > 0; step /= 2) {
      owner += this->offset(owner + step) <= offset ? step : 0;
    }
    uint64_t holders = uint64_t{1} << owner;
    if (shares_head_) {
      const auto place = hn::Set(kPlane, std::min<uint32_t>(offset, UINT8_MAX));
      holders |=
          hn::BitsFromMask(kPlane, hn::Gt(hn::LoadU(kPlane, record_ + kSharedCounts), place));
    }
    return holders;
  }

 private:
  const uint8_t* record_;
  const uint8_t* high_lengths_;
  bool shares_head_;
};

CompressedTexts::Group CompressedTexts::group(size_t number) const {
  return {groups_ + (number * group_bytes_), *this};
}

CompressedTexts::CompressedTexts(std::string_view bytes) {
  ByteReader in(bytes);
  size_ = in.get<uint32_t>();
  shares_heads_ = in.get<bool>();
  has_long_texts_ = in.get<bool>();
  in.skipToMultipleOf(alignof(SymbolTable));
  table_ = in.getArray<SymbolTable>(1).data();
  ByteReader::require(
      std::ranges::max(table_->lengths) <= kSymbolBytesMax && table_->lengths[kEscapeCode] == 0,
      "too long a symbol");
  group_bytes_ = groupBytes(shares_heads_, has_long_texts_);
  groups_ = in.getArray<uint8_t>(groupsFor(size_) * group_bytes_).data();
  codes_ = in.getArray<uint8_t>(in.get<uint32_t>());
  in.getRaw(kCopiedCodes);
  checkGroups();
}

void CompressedTexts::checkGroups() const {
  ByteReader::require(group(0).start() == 0, "compressed texts out of place");
  for (size_t number = 0; number < groupsFor(size_); ++number) {
    const Group texts = group(number);
    uint32_t most_shared = 0;
    for (size_t i = 0; i < kGroupTexts; ++i) {
      most_shared = std::max(most_shared, texts.sharedCount(i));
    }
    ByteReader::require(
        size_t{texts.start()} + texts.offset(kGroupTexts) == group(number + 1).start() &&
            most_shared <= texts.length(0),
        "compressed texts out of place");
  }
}

void CompressedTexts::decode(std::span<const uint32_t> positions, std::string_view* texts,
                             TextArena& arena) const {
  while (!positions.empty()) {
    size_t count = shares_heads_ ? decodeNeighbours(positions, texts, arena) : 0;
    if (count == 0) count = decodeScattered(positions, texts, arena);
    positions = positions.subspan(count);
    texts += count;
  }
}

// A loop over one text's codes would end at a branch that cannot be predicted. So the codes of many
// texts are laid end to end, and decoded as one.
size_t CompressedTexts::decodeScattered(std::span<const uint32_t> positions,
                                        std::string_view* texts, TextArena& arena) const {
  struct Runs {
    uint32_t head, shared, own, length;
  };
  std::array<Runs, kRoundTexts> runs;
  size_t count = 0;
  size_t code_count = 0;
  for (; count < std::min(kRoundTexts, positions.size()) && code_count < kRoundCodes; ++count) {
    const Group group = this->group(positions[count] / kGroupTexts);
    const size_t text = positions[count] % kGroupTexts;
    const Runs& run = runs[count] = {group.start(), group.sharedCount(text),
                                     group.start() + group.offset(text), group.length(text)};
    __builtin_prefetch(codes_.data() + run.own);
    code_count += run.shared + run.length;
  }

  thread_local Buffer<uint8_t> joined_codes;
  uint8_t* const joined = joined_codes.resize(code_count + kCopiedCodes);
  const uint8_t* const stored = codes_.data();
  uint8_t* next = joined;
  for (const Runs run : std::span(runs).first(count)) {
    if (shares_heads_) copyPadded<kCopiedCodes>(stored + run.head, run.shared, next);
    copyPadded<kCopiedCodes>(stored + run.own, run.length, next + run.shared);
    next += run.shared + run.length;
  }
  std::fill_n(next, DecodedStride::kCodes, 0);

  const DecodedCodes decoded(*table_, {joined, code_count});
  const char* kept = arena.copy({decoded.text(), decoded.startOf(code_count)}).data();
  size_t code = 0;
  uint32_t begin = 0;
  for (const Runs& run : std::span(runs).first(count)) {
    const uint32_t end = decoded.startOf(code += run.shared + run.length);
    *texts++ = {kept + begin, end - begin};
    begin = end;
  }
  return count;
}

// If most texts of some groups are wanted, those groups are decoded as they lie, and each head
// once.
size_t CompressedTexts::decodeNeighbours(std::span<const uint32_t> positions,
                                         std::string_view* texts, TextArena& arena) const {
  constexpr size_t kGroupsMax = kRoundTexts / kGroupTexts;
  const size_t first_group = positions[0] / kGroupTexts;
  const size_t group_count = std::min(kGroupsMax, groupsFor(size_) - first_group);
  const auto place_of = [&](uint32_t position) { return position - (first_group * kGroupTexts); };
  size_t count = 0;
  while (count < positions.size() && place_of(positions[count]) < group_count * kGroupTexts)
    ++count;
  const uint32_t first_code = group(first_group).start();
  const size_t code_count = group(first_group + group_count).start() - first_code;
  if (count < kRoundTexts * 2 / 5 || code_count > 2 * kRoundCodes) return 0;

  const DecodedCodes decoded(*table_, codes_.subspan(first_code, code_count));
  struct Pieces {
    uint32_t head, shared_bytes, own, own_bytes;
  };
  std::array<Pieces, kRoundTexts> all;
  for (size_t number = 0; number < group_count; ++number) {
    const Group group = this->group(first_group + number);
    const size_t head_code = group.start() - first_code;
    const uint32_t head = decoded.startOf(head_code);
    size_t code = head_code;
    uint32_t own = head;
    for (size_t text = 0; text < kGroupTexts; ++text) {
      const uint32_t end = decoded.startOf(code += group.length(text));
      all[(number * kGroupTexts) + text] = {
          head, decoded.startOf(head_code + group.sharedCount(text)) - head, own, end - own};
      own = end;
    }
  }

  size_t bytes = kCopiedBytes;
  for (const uint32_t position : positions.first(count)) {
    bytes += all[place_of(position)].shared_bytes + all[place_of(position)].own_bytes;
  }
  char* next = arena.allocate(bytes);
  for (const uint32_t position : positions.first(count)) {
    const Pieces pieces = all[place_of(position)];
    copyPadded<kCopiedBytes>(decoded.text() + pieces.head, pieces.shared_bytes, next);
    copyPadded<kCopiedBytes>(decoded.text() + pieces.own, pieces.own_bytes,
                             next + pieces.shared_bytes);
    next += (*texts++ = {next, pieces.shared_bytes + pieces.own_bytes}).size();
  }
  return count;
}

void CompressedTexts::markHolders(const ByteSet& codes, size_t first,
                                  std::span<uint64_t> bits) const {
  constexpr size_t kMarkedCodes = size_t{1} << 14;
  std::ranges::fill(bits, 0);
  const size_t first_group = std::min(first / kGroupTexts, groupsFor(size_));
  const size_t end =
      group(std::min(first_group + (bits.size() * 64 / kGroupTexts), groupsFor(size_))).start();
  std::array<uint64_t, kMarkedCodes / 64> marks;
  size_t number = first_group;
  for (size_t begin = group(number).start(); begin < end; begin += kMarkedCodes) {
    const size_t count = std::min(kMarkedCodes, end - begin);
    codes.mark(codes_.subspan(begin, count), marks.data());
    for (size_t word = 0; word < wordsForBits(count); ++word) {
      for (uint64_t left = marks[word]; left != 0; left &= left - 1) {
        const size_t place = begin + (word * 64) + std::countr_zero(left);
        while (group(number + 1).start() <= place) ++number;
        const size_t head = (number - first_group) * kGroupTexts;
        bits[head / 64] |= group(number).holdersOf(place - group(number).start()) << head % 64;
      }
    }
  }
}

void CompressedTexts::markEmpty(size_t first, std::span<uint64_t> bits) const {
  std::ranges::fill(bits, 0);
  for (size_t head = 0; head < bits.size() * 64 && first + head < size_; head += kGroupTexts) {
    bits[head / 64] |= group((first + head) / kGroupTexts).emptyTexts() << head % 64;
  }
}

}  // namespace gamay

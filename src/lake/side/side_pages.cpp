#include "lake/side/side_pages.h"

#include <absl/strings/match.h>

#include "common/ordered_code.h"
#include "common/value_text.h"
#include "expr/text/word_breaks.h"
#include "segment/dictionary_coding.h"

namespace gamay {

std::string keyOfNumber(uint64_t number) {
  number = __builtin_bswap64(number);
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

uint64_t numberOfKey(std::string_view key) {
  uint64_t number = 0;
  key.copy(reinterpret_cast<char*>(&number), sizeof(number));
  return __builtin_bswap64(number);
}

std::string keyOf(const Value& value) {
  const Physical physical = value.type().physical();
  if (physical == Physical::kText) return std::string(value.as<std::string_view>());
  const int64_t code =
      physical == Physical::kReal ? orderedCode(value.as<double>()) : value.as<int64_t>();
  return keyOfNumber(static_cast<uint64_t>(code) ^ (uint64_t{1} << 63));
}

std::vector<KeyRows> groupByKey(const Vector& values) {
  const DictionaryCoding coding = codeByDictionary(values);
  std::vector<KeyRows> groups(coding.entries.size());
  for (size_t id = 0; id < groups.size(); ++id) groups[id].key = keyOf(coding.entries.valueAt(id));
  for (RowId row = 0; row < values.size(); ++row) {
    if (!values.isNull(row)) groups[coding.ids[row]].rows.push_back(row);
  }
  std::erase_if(groups, [](const KeyRows& group) { return group.rows.empty(); });
  return groups;
}

void putVarint(uint64_t number, ByteWriter& out) {
  for (; number >= 128; number >>= 7) out.put(static_cast<uint8_t>(number | 128));
  out.put(static_cast<uint8_t>(number));
}

uint64_t getVarint(ByteReader& in) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    ByteReader::require(shift < 64, "too long a number");
    const auto byte = in.get<uint8_t>();
    number |= uint64_t{byte & 127U} << shift;
    if (byte < 128) return number;
  }
}

void putShortText(std::string_view text, ByteWriter& out) {
  putVarint(text.size(), out);
  out.putRaw(text);
}

std::string_view getShortText(ByteReader& in) { return in.getRaw(getVarint(in)); }

bool asksForRanges(const ColumnTest& test) { return test.ranges && !test.negated; }

std::vector<KeyRange> keyRangesOf(const ColumnTest& test) {
  std::vector<KeyRange> ranges;
  for (const ValueRange& range : *test.ranges) {
    ranges.push_back({range.low.isNull() ? "" : keyOf(range.low)});
    if (!range.high.isNull()) ranges.back().high = keyOf(range.high);
  }
  return ranges;
}

const SideIndexType& typeOf(SideKind kind) {
  constexpr std::array kTypes = {&kBitmapSide, &kRangeSide, &kBloomSide, &kBloomRangeSide,
                                 &kTextSide};
  return *kTypes.at(static_cast<size_t>(kind));
}

std::string_view nameOf(SideKind kind) {
  return kind == SideKind::kColumn ? "associated" : typeOf(kind).name;
}

SideKind sideIndexFor(std::string_view name, Type type) {
  for (uint8_t number = 0; SideKind{number} != SideKind::kColumn; ++number) {
    const SideKind kind{number};
    if (!absl::EqualsIgnoreCase(name, nameOf(kind))) continue;
    if (type.is_array)
      fail(ErrorCode::kSqlValidation, "a side index needs a column that is no list");
    if (kind == SideKind::kText && type != TypeId::kString && type != TypeId::kJson)
      fail(ErrorCode::kSqlValidation, "a text index needs a STRING or JSON column");
    return kind;
  }
  fail(ErrorCode::kSqlValidation,
       "{} is no kind of index; use bitmap, range, bloom, bloom_range or text",
       quoteForMessage(name));
}

std::string rulesOf(SideKind kind) {
  return kind == SideKind::kText ? fmt::format("{} {}", kWordRulesVersion, unicodeVersion()) : "";
}

}  // namespace gamay

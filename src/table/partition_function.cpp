#include "table/partition_function.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <bit>

#include "common/checksum.h"
#include "common/value_text.h"
#include "expr/murmur.h"
#include "expr/unicode.h"
#include "expr/value_order.h"
#include "table/config_document.h"

namespace gamay {
namespace {

// In the order of PartitionFunction::Kind, and then Murmur's other name.
constexpr std::array<std::string_view, 7> kNames = {
    "Murmur", "Murmur3", "Modulo", "HashCode", "ByteArray", "BoundedColumnValue", "Murmur2"};

// Java's hash of a string, which runs over its UTF-16 units.
uint32_t javaStringHash(std::string_view text) {
  uint32_t hash = 0;
  while (!text.empty()) {
    auto unit = static_cast<uint32_t>(takeCodePoint(text));
    if (unit > 0xFFFF) {
      hash = hash * 31 + 0xD800 + ((unit - 0x10000) >> 10U);
      unit = 0xDC00 + (unit & 0x3FFU);
    }
    hash = hash * 31 + unit;
  }
  return hash;
}

// Java's hash of an array of bytes, which are signed.
uint32_t javaBytesHash(std::string_view bytes) {
  uint32_t hash = 1;
  for (const char byte : bytes) {
    hash = hash * 31 + static_cast<uint32_t>(int32_t{static_cast<int8_t>(byte)});
  }
  return hash;
}

int32_t withoutSignBit(uint32_t hash) { return static_cast<int32_t>(hash & 0x7FFFFFFFU); }

// Of the hash as a signed number. That of the least, which has no opposite, comes out as 0.
int32_t magnitude(uint32_t hash) { return withoutSignBit(hash >> 31U == 0 ? hash : -hash); }

// Through upper case, so that letters with two lower forms, as sigma has, fold together.
std::string foldCase(std::string_view text) {
  std::string upper;
  appendUpperCase(upper, text);
  std::string folded;
  appendLowerCase(folded, upper);
  return folded;
}

}  // namespace

PartitionFunction::PartitionFunction(const ConfigNode& entry) {
  const ConfigNode name = entry["functionName"];
  if (absl::EqualsIgnoreCase(name.text(""), "FNV")) {
    name.refuse("the FNV partition function is not supported; use Murmur or Murmur3");
  }
  const size_t position = name.choice(kNames);
  kind_ = kNames.at(position) == "Murmur2" ? Kind::kMurmur : static_cast<Kind>(position);
  count_ = static_cast<int32_t>(entry["numPartitions"].integer(1, INT32_MAX));

  const ConfigNode settings = entry["functionConfig"];
  if (kind_ == Kind::kMurmur3) readMurmur3Settings(settings);
  if (kind_ == Kind::kBoundedValue) readListedValues(entry);
}

void PartitionFunction::readMurmur3Settings(const ConfigNode& settings) {
  static constexpr std::array<std::string_view, 2> kVariants = {"x86_32", "x64_32"};
  if (const ConfigNode variant = settings["variant"];
      variant.isSet() && variant.choice(kVariants) == 1) {
    variant.refuse("Murmur3's x64_32 variant is not supported; use x86_32");
  }
  if (const ConfigNode seed = settings["seed"]; seed.isSet()) {
    seed_ = static_cast<uint32_t>(seed.integer(INT32_MIN, INT32_MAX));
  }
  settings_checksum_ = seed_;
}

void PartitionFunction::readListedValues(const ConfigNode& entry) {
  const std::string list = entry["functionConfig"]["columnValues"].text();
  const ConfigNode delimiter = entry["functionConfig"]["columnValuesDelimiter"];
  const std::string separators = delimiter.text();
  if (separators.empty() || countCharacters(separators) != separators.size()) {
    delimiter.reject("expected one or more ASCII characters, any of which ends a value");
  }
  int32_t partition = 0;
  for (const std::string_view value :
       absl::StrSplit(list, absl::ByAnyChar(separators), absl::SkipEmpty())) {
    listed_values_.try_emplace(foldCase(value), ++partition);
    settings_checksum_ = checksumOf(fmt::format("{} {}", settings_checksum_, value));
  }
  if (count_ != partition + 1) {
    entry["numPartitions"].reject(fmt::format(
        "there is a partition for each of columnValues and one for the rest; set it to {}",
        partition + 1));
  }
}

std::string_view PartitionFunction::name() const { return kNames.at(static_cast<size_t>(kind_)); }

int32_t PartitionFunction::partitionOf(std::string_view text) const {
  switch (kind_) {
    case Kind::kMurmur:
      return withoutSignBit(kafkaMurmur2(text)) % count_;
    case Kind::kMurmur3:
      return withoutSignBit(murmur3(text, seed_)) % count_;
    case Kind::kHashCode:
      return magnitude(javaStringHash(text)) % count_;
    case Kind::kByteArray:
      return magnitude(javaBytesHash(text)) % count_;
    case Kind::kModulo:
      return static_cast<int32_t>((parseInteger(text).value_or(0) % count_ + count_) % count_);
    case Kind::kBoundedValue:
      break;
  }
  const auto listed = listed_values_.find(foldCase(text));
  return listed == listed_values_.end() ? 0 : listed->second;
}

int32_t PartitionFunction::partitionOf(Type type, int64_t integer) const {
  // Pinot holds these two as numbers, and hashes what it holds.
  const bool is_number = type.id == TypeId::kBoolean || type.id == TypeId::kTimestamp;
  std::string text;
  appendValueText(text, is_number ? TypeId::kLong : type, integer);
  return partitionOf(text);
}

int32_t PartitionFunction::partitionOf(Type type, double real) const {
  std::string text;
  appendValueText(text, type, canonicalReal(real));
  return partitionOf(text);
}

int32_t PartitionFunction::partitionOf(Type type, std::string_view bytes) const {
  if (type.id == TypeId::kString) return partitionOf(bytes);
  std::string text;
  appendValueText(text, type, bytes);
  return partitionOf(text);
}

}  // namespace gamay

#include "upsert/key_version.h"

#include <cstring>

#include "common/bytes.h"
#include "common/ordered_code.h"

namespace gamay {
namespace {

// Starts each comparison value.
enum class Tag : uint8_t { kNull = 0, kInteger = 1, kReal = 2, kText = 3 };

constexpr uint64_t kSignBit = uint64_t{1} << 63;

// Big-endian and unsigned, so that the bytes sort as the numbers do.
void appendValue(std::string& out, int64_t value) {
  const uint64_t bits = __builtin_bswap64(static_cast<uint64_t>(value) ^ kSignBit);
  out.append(reinterpret_cast<const char*>(&bits), sizeof(bits));
}

void appendValue(std::string& out, double value) { appendValue(out, orderedCode(value)); }

void appendValue(std::string& out, std::string_view value) {
  const auto size = static_cast<uint32_t>(value.size());
  out.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(value);
}

Tag tagOf(Physical physical) {
  if (physical == Physical::kText) return Tag::kText;
  return physical == Physical::kReal ? Tag::kReal : Tag::kInteger;
}

struct OrderValue {
  Tag tag = Tag::kNull;
  std::string_view sorted;  // The bytes to compare.
  std::string_view whole;
};

// Takes the first value off `order`.
OrderValue takeValue(std::string_view& order) {
  ByteReader reader(order);
  OrderValue value{reader.getEnum(Tag::kText)};
  size_t size = 1;
  if (value.tag != Tag::kNull) {
    value.sorted =
        reader.getRaw(value.tag == Tag::kText ? reader.get<uint32_t>() : sizeof(int64_t));
    size = value.sorted.data() + value.sorted.size() - order.data();
  }
  value.whole = order.substr(0, size);
  order.remove_prefix(size);
  return value;
}

}  // namespace

void EncodedRows::reset(size_t size) {
  rows_.resize(size);
  for (std::string& row : rows_) row.clear();
}

void EncodedRows::encodeKeys(const BatchView& batch, std::span<const size_t> columns) {
  reset(batch.rows.size);
  for (const size_t column : columns) {
    const Vector& values = *batch.columns[column];
    withPhysicalType(values.type().physical(), [&]<typename T>() {
      for (size_t i = 0; i < rows_.size(); ++i) appendValue(rows_[i], values.at<T>(batch.rows[i]));
    });
  }
}

void EncodedRows::encodeOrders(const BatchView& batch, std::span<const size_t> columns) {
  reset(batch.rows.size);
  for (const size_t column : columns) {
    const Vector& values = *batch.columns[column];
    const Tag tag = tagOf(values.type().physical());
    withPhysicalType(values.type().physical(), [&]<typename T>() {
      for (size_t i = 0; i < rows_.size(); ++i) {
        const bool is_absent = columns.size() > 1 && values.isNull(batch.rows[i]);
        rows_[i].push_back(static_cast<char>(is_absent ? Tag::kNull : tag));
        if (!is_absent) appendValue(rows_[i], values.at<T>(batch.rows[i]));
      }
    });
  }
}

bool isBefore(std::string_view order, std::string_view other) {
  while (!order.empty()) {
    const OrderValue mine = takeValue(order);
    const OrderValue theirs = takeValue(other);
    if (mine.tag != Tag::kNull && theirs.tag != Tag::kNull && mine.sorted < theirs.sorted) {
      return true;
    }
  }
  return false;
}

void fillOrder(std::string_view order, std::string_view earlier, std::string& filled) {
  filled.clear();
  while (!order.empty()) {
    const OrderValue mine = takeValue(order);
    const OrderValue theirs = takeValue(earlier);
    filled.append(mine.tag == Tag::kNull ? theirs.whole : mine.whole);
  }
}

double timeOf(std::string_view order) {
  uint64_t bits = 0;
  if (order.size() <= sizeof(bits)) return kNoTime;
  std::memcpy(&bits, order.data() + 1, sizeof(bits));
  const auto code = static_cast<int64_t>(__builtin_bswap64(bits) ^ kSignBit);
  const auto tag = static_cast<Tag>(order.front());
  if (tag == Tag::kInteger) return static_cast<double>(code);
  return tag == Tag::kReal ? fromOrderedCode<double>(code) : kNoTime;
}

Expiry::Expiry(KeyLifetimes lifetimes, double latest_time) {
  if (lifetimes.any_key > 0) keys_before_ = latest_time - lifetimes.any_key;
  if (lifetimes.deleted_key > 0) tombstones_before_ = latest_time - lifetimes.deleted_key;
  tombstones_before_ = std::max(tombstones_before_, keys_before_);
}

}  // namespace gamay

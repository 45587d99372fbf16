#include "lake/lake_file.h"

#include <algorithm>

#include "common/checksum.h"
#include "common/hash.h"
#include "expr/murmur.h"

namespace gamay {
namespace {

// As the Iceberg specification hashes integers, dates, strings and binaries.
int32_t bucketOf(const Value& value, int32_t count) {
  const bool is_text = value.type().physical() == Physical::kText;
  const int64_t integer = is_text ? 0 : value.as<int64_t>();
  const std::string_view bytes =
      is_text ? value.as<std::string_view>()
              : std::string_view(reinterpret_cast<const char*>(&integer), sizeof(integer));
  return static_cast<int32_t>(murmur3(bytes, 0) & INT32_MAX) % count;
}

bool bucketsAllow(std::span<const HashBucket> buckets, const RowCondition& condition) {
  const auto allows = [&](const RowCondition& term) { return bucketsAllow(buckets, term); };
  if (condition.kind == RowCondition::Kind::kAllOf)
    return std::ranges::all_of(condition.terms, allows);
  if (condition.kind == RowCondition::Kind::kAnyOf)
    return std::ranges::any_of(condition.terms, allows);
  const ColumnTest& test = condition.test;
  return std::ranges::all_of(buckets, [&](const HashBucket& bucket) {
    return bucket.column != test.column || !test.isLookup() ||
           std::ranges::any_of(*test.ranges, [&](const ValueRange& point) {
             return bucketOf(point.low, bucket.count) == bucket.number;
           });
  });
}

}  // namespace

ValueBounds LakeFile::boundsOf(ColumnId column) const {
  if (const auto constant = constants.find(column); constant != constants.end())
    return ValueBounds::of(constant->second);
  const auto found = bounds.find(column);
  return found == bounds.end() ? ValueBounds() : found->second;
}

bool LakeFile::mayPass(const RowCondition& condition) const {
  return condition.mayPass([this](ColumnId column) { return boundsOf(column); }) &&
         (buckets.empty() || bucketsAllow(buckets, condition));
}

uint64_t LakeFile::contentId() const {
  ByteWriter content;
  content.put(stored.id());
  for (const auto& [column, value] : constants) {
    content.put(column);
    content.putValue(value);
  }
  return checksumOf(content.bytes());
}

uint64_t LakeFile::rowsId() const {
  uint64_t id = contentId();
  for (const auto& each : deletes) id += mixBits(each->stored.id());
  return id;
}

}  // namespace gamay

#include "common/histogram.h"

#include <algorithm>
#include <cmath>

#include "common/bytes.h"
#include "common/hash.h"
#include "common/status.h"

namespace gamay {
namespace {

constexpr uint8_t kVersion = 1;
constexpr size_t kSampleValues = 2048;
constexpr size_t kBuckets = 32;
constexpr size_t kMergedBuckets = 128;
constexpr size_t kTextBytesMax = 24;

template <typename T>
std::vector<T> sortedSample(const Vector& values) {
  std::vector<T> sample;
  const size_t wanted = std::min(kSampleValues, values.size());
  for (size_t i = 0; i < wanted; ++i) {
    const size_t row = samplePosition(i, wanted, values.size());
    if (!values.isNull(row)) sample.push_back(values.at<T>(row));
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (wanted < values.size()) {
      T least = std::numeric_limits<T>::max();
      T greatest = std::numeric_limits<T>::lowest();
      Vector scratch;
      const T* numbers = values.flat(scratch).template values<T>();
      const uint8_t* nulls = values.nulls();
      for (size_t row = 0; row < values.size(); ++row) {
        if (nulls != nullptr && nulls[row] != 0) continue;
        least = std::min(least, numbers[row]);
        greatest = std::max(greatest, numbers[row]);
      }
      if (least <= greatest) sample.insert(sample.end(), {least, greatest});
    }
  } else if (values.type() != TypeId::kBigDecimal) {
    for (T& text : sample) text = text.substr(0, kTextBytesMax);
  }
  std::ranges::sort(sample);
  return sample;
}

// How far `value` is on the way from `low` to `high`, between which it lies.
double progress(const Value& low, const Value& high, const Value& value, bool includes_value) {
  const Physical physical = value.type().physical();
  if (physical == Physical::kText) return 0.5;
  double part = 0;
  if (physical == Physical::kReal) {
    part = (value.as<double>() - low.as<double>()) / (high.as<double>() - low.as<double>());
  } else {
    const auto from_low = [&](const Value& to) {
      return static_cast<double>(static_cast<uint64_t>(to.as<int64_t>()) -
                                 static_cast<uint64_t>(low.as<int64_t>()));
    };
    part = (from_low(value) + (includes_value ? 1 : 0)) / (from_low(high) + 1);
  }
  return std::isfinite(part) ? part : 0.5;
}

}  // namespace

size_t samplePosition(size_t i, size_t wanted, size_t count) {
  const size_t first = i * count / wanted;
  return first + (mixBits(i + 1) % (((i + 1) * count / wanted) - first));
}

Histogram Histogram::of(const Vector& values) {
  Histogram histogram;
  withPhysicalType(values.type().physical(), [&]<typename T>() {
    const std::vector<T> sample = sortedSample<T>(values);
    if (sample.empty()) return;
    const size_t buckets = std::min(kBuckets, sample.size());
    for (size_t i = 0; i <= buckets; ++i) {
      histogram.bounds_.push_back(
          Value::of(values.type(), sample[i * (sample.size() - 1) / buckets]));
    }
  });
  return histogram;
}

Histogram Histogram::merge(std::span<const Part> parts) {
  std::vector<const Value*> candidates;
  std::vector<const Part*> filled;
  double total = 0;
  for (const Part& part : parts) {
    if (part.histogram.empty() || part.value_count <= 0) continue;
    filled.push_back(&part);
    total += part.value_count;
    for (const Value& bound : part.histogram.bounds_) candidates.push_back(&bound);
  }
  if (filled.size() <= 1) return filled.empty() ? Histogram() : filled.front()->histogram;
  std::ranges::sort(candidates, [](const Value* a, const Value* b) { return *a < *b; });

  Histogram merged;
  merged.bounds_.push_back(*candidates.front());
  const size_t buckets = std::clamp<size_t>(candidates.size() / 4, 2, kMergedBuckets);
  auto from = candidates.begin();
  for (size_t i = 1; i < buckets; ++i) {
    from = std::partition_point(from, candidates.end() - 1, [&](const Value* candidate) {
      double count = 0;
      for (const Part* part : filled) {
        count += part->value_count * part->histogram.shareBelow(*candidate, true);
      }
      return count < total * static_cast<double>(i) / static_cast<double>(buckets);
    });
    merged.bounds_.push_back(**from);
  }
  merged.bounds_.push_back(*candidates.back());
  return merged;
}

std::string Histogram::encode() const {
  ByteWriter out;
  out.put(kVersion);
  out.put(static_cast<uint32_t>(bounds_.size()));
  for (const Value& bound : bounds_) out.putValue(bound);
  return out.take();
}

Histogram Histogram::decode(std::string_view bytes, Physical physical) {
  ByteReader in(bytes);
  if (const auto version = in.get<uint8_t>(); version > kVersion) {
    fail(ErrorCode::kUnsupported, "a histogram of version {}", version);
  }
  Histogram histogram;
  for (uint32_t left = in.getCount(); left > 0; --left) {
    const Value& bound = histogram.bounds_.emplace_back(in.getValue());
    ByteReader::require(!bound.isNull() && bound.type().physical() == physical &&
                            !(physical == Physical::kReal && std::isnan(bound.as<double>())),
                        "a bound that its column cannot hold");
  }
  ByteReader::require(histogram.bounds_.size() != 1 &&
                          std::is_sorted(histogram.bounds_.begin(), histogram.bounds_.end()),
                      "a histogram out of order");
  return histogram;
}

double Histogram::shareBelow(const Value& value, bool includes_value) const {
  const auto above = includes_value ? std::upper_bound(bounds_.begin(), bounds_.end(), value)
                                    : std::lower_bound(bounds_.begin(), bounds_.end(), value);
  if (above == bounds_.begin()) return 0;
  if (above == bounds_.end()) return 1;
  const auto whole_buckets = static_cast<double>(above - bounds_.begin() - 1);
  return (whole_buckets + progress(above[-1], *above, value, includes_value)) /
         static_cast<double>(bounds_.size() - 1);
}

}  // namespace gamay

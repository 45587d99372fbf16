#include "tasks/clustering/row_dealer.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "cluster/cluster_extremes.h"
#include "common/hash.h"
#include "segment/dictionary_coding.h"
#include "tasks/clustering/cluster_plan.h"
#include "tasks/clustering/curves.h"
#include "tasks/row_copy.h"
#include "tasks/row_times.h"

namespace gamay {
namespace {

constexpr uint64_t kSampleRowsMax = 1 << 18;
constexpr size_t kOutputsMax = 256;
// Rows at the same point are told apart by so many arbitrary bits, so that they can be divided.
constexpr int kTieBits = 16;
// An output has from this share of the rows that it should, to twice that.
constexpr double kSizeShareMin = 0.7;

class ColumnRanks {
 public:
  // `sample` must outlive it.
  explicit ColumnRanks(const Vector& sample)
      : coding_(codeByDictionary(sample)), ranks_(coding_.entries.size() + 1) {
    for (const int64_t id : coding_.ids) ++ranks_[id];
    // Each takes the middle of the ranks of its rows.
    uint64_t before = 0;
    for (uint32_t& rank : ranks_) {
      const uint64_t count = rank;
      rank = static_cast<uint32_t>(((2 * before + count) << kCoordinateBits) /
                                   (2 * sample.size() + 1));
      before += count;
    }
  }

  // They go to every `stride`th of `out`.
  void rank(const Vector& values, uint32_t* out, size_t stride) const {
    withPhysicalType(values.type().physical(), [&]<typename T>() {
      const std::span entries(coding_.entries.values<T>(), coding_.entries.size());
      for (size_t row = 0; row < values.size(); ++row)
        out[row * stride] =
            ranks_[std::ranges::lower_bound(entries, values.at<T>(row)) - entries.begin()];
    });
  }

 private:
  const DictionaryCoding coding_;
  std::vector<uint32_t> ranks_;
};

class CurveKeys {
 public:
  CurveKeys(const ClusteringConfig& clustering, ClusterInputs inputs,
            std::span<const std::vector<RowId>> sample, size_t depth)
      : clustering_(clustering), inputs_(inputs) {
    if (clustering.layout == ClusteringConfig::Layout::kHash) return;
    for (const ColumnReference& column : clustering.columns)
      columns_.push_back(columnIdFor(column.name));
    // The first column is cut most often, so each takes its turn at that.
    if (clustering.layout != ClusteringConfig::Layout::kRange)
      std::ranges::rotate(columns_,
                          columns_.begin() + static_cast<ptrdiff_t>(depth % columns_.size()));
    for (const ColumnId id : columns_) {
      Vector& values = samples_.emplace_back(inputs.front()->findColumn(id)->type());
      for (size_t input = 0; input < inputs.size(); ++input) {
        forEachBatch(sample[input], [&](std::span<const RowId> rows) {
          values.append(read(input, id, rows), Selection::first(rows.size()));
        });
      }
      ranks_.emplace_back(values);
    }
  }

  // For at most a batch of rows.
  void append(size_t input, std::span<const RowId> rows, std::vector<CurvePlace>& keys) const {
    std::vector<int64_t> hashes;
    if (columns_.empty()) hashRows(clustering_, *inputs_[input], rows, hashes);
    const size_t width = columns_.size();
    std::vector<uint32_t> points(rows.size() * width);
    for (size_t i = 0; i < width; ++i)
      ranks_[i].rank(read(input, columns_[i], rows), &points[i], width);
    for (size_t i = 0; i < rows.size(); ++i) {
      const CurvePlace place =
          columns_.empty()
              ? static_cast<uint64_t>(hashes[i]) ^ (uint64_t{1} << 63)
              : placeOnCurve(clustering_.layout, std::span(points).subspan(i * width, width));
      keys.push_back(place << kTieBits | mixBits((input << 32) + rows[i]) >> (64 - kTieBits));
    }
  }

 private:
  Vector read(size_t input, ColumnId id, std::span<const RowId> rows) const {
    const Column& column = *inputs_[input]->findColumn(id);
    Vector values(column.type());
    column.read(rows, /*with_nulls=*/false, values);
    return values;
  }

  const ClusteringConfig& clustering_;
  const ClusterInputs inputs_;
  std::vector<ColumnId> columns_;
  std::deque<Vector> samples_;
  std::deque<ColumnRanks> ranks_;
};

// Cuts where the curve leaves the largest cell, so that an output's rows span little.
void addCuts(std::span<const CurvePlace> sorted, size_t count_min, std::vector<CurvePlace>& cuts) {
  if (sorted.size() < 2 * count_min) return;
  size_t best = sorted.size() / 2;
  const auto leap_at = [&](size_t at) { return sorted[at - 1] ^ sorted[at]; };
  for (size_t at = count_min; at + count_min <= sorted.size(); ++at) {
    if (leap_at(at) > leap_at(best)) best = at;
  }
  addCuts(sorted.first(best), count_min, cuts);
  cuts.push_back(sorted[best]);
  addCuts(sorted.subspan(best), count_min, cuts);
}

// `append_keys` gives those of a batch. An output begins at each of `cuts`.
template <typename Key>
DealtRows deal(const TaskAttempt& attempt, ClusterInputs inputs, const std::vector<Key>& cuts,
               const auto& append_keys) {
  DealtRows dealt{.output_count = cuts.size() + 1};
  std::vector<Key> keys;
  for (size_t input = 0; input < inputs.size(); ++input) {
    std::vector<uint8_t>& outputs = dealt.outputs.emplace_back();
    outputs.reserve(inputs[input]->rowCount());
    forEachBatch(inputs[input]->rowCount(), [&](std::span<const RowId> rows) {
      attempt.checkLease();
      keys.clear();
      append_keys(input, rows, keys);
      for (const Key& key : keys)
        outputs.push_back(static_cast<uint8_t>(std::ranges::upper_bound(cuts, key) - cuts.begin()));
    });
  }
  return dealt;
}

}  // namespace

DealtRows dealAlongCurve(const TaskAttempt& attempt, const ClusteringConfig& clustering,
                         ClusterInputs inputs, size_t depth) {
  uint64_t row_count = 0;
  for (const auto& input : inputs) row_count += input->rowCount();
  if (row_count == 0) return {};
  std::vector<std::vector<RowId>> sample(inputs.size());
  for (size_t input = 0; input < inputs.size(); ++input) {
    for (RowId row = 0; row < inputs[input]->rowCount(); ++row) {
      if (mixBits(~((input << 32) + row)) % row_count < kSampleRowsMax)
        sample[input].push_back(row);
    }
  }
  const CurveKeys curve(clustering, inputs, sample, depth);
  std::vector<CurvePlace> keys;
  for (size_t input = 0; input < inputs.size(); ++input) {
    forEachBatch(sample[input],
                 [&](std::span<const RowId> rows) { curve.append(input, rows, keys); });
  }
  std::ranges::sort(keys);

  const double output_count =
      static_cast<double>(row_count) / static_cast<double>(clustering.rows_per_segment);
  const double keys_per_output =
      static_cast<double>(keys.size()) / std::min<double>(output_count, kClusterOutputsMax);
  std::vector<CurvePlace> cuts;
  addCuts(keys, static_cast<size_t>(std::ceil(keys_per_output * kSizeShareMin)), cuts);
  DealtRows dealt = deal(attempt, inputs, cuts, std::bind_front(&CurveKeys::append, &curve));
  dealt.is_coarse = output_count > kClusterOutputsMax;
  return dealt;
}

DealtRows dealByTime(const TaskAttempt& attempt, const ClusteringConfig& clustering,
                     ClusterInputs inputs) {
  const TableDefinition& table = *attempt.table().definition;
  const Field& field = table.schema.fields[table.schema.find(table.config.time_column).value()];
  Vector times(field.type);
  std::vector<std::optional<int64_t>> instants;
  const auto append_buckets = [&](size_t input, std::span<const RowId> rows,
                                  std::vector<int64_t>& buckets) {
    inputs[input]->findColumn(columnIdFor(field.name))->read(rows, /*with_nulls=*/false, times);
    readInstants(times, field.format, instants);
    for (const std::optional<int64_t>& instant : instants)
      buckets.push_back(timeBucketOf(clustering, instant));
  };
  std::set<int64_t> seen;
  for (size_t input = 0; input < inputs.size(); ++input) {
    forEachBatch(inputs[input]->rowCount(), [&](std::span<const RowId> rows) {
      std::vector<int64_t> buckets;
      append_buckets(input, rows, buckets);
      seen.insert(buckets.begin(), buckets.end());
    });
  }
  const std::vector<int64_t> all(seen.begin(), seen.end());
  const size_t step = (all.size() / kOutputsMax) + 1;
  std::vector<int64_t> cuts;
  for (size_t i = step; i < all.size(); i += step) cuts.push_back(all[i]);
  DealtRows dealt = deal(attempt, inputs, cuts, append_buckets);
  dealt.is_coarse = step > 1;
  return dealt;
}

}  // namespace gamay

#include "upsert/row_judge.h"

#include <algorithm>

namespace gamay {

const EncodedRows& RowJudge::keysOf(const BatchView& batch) {
  keys_.encodeKeys(batch, rules_.key_columns);
  return keys_;
}

const Verdicts& RowJudge::judge(const BatchView& batch,
                                std::span<const std::optional<KeyVersion>> found,
                                const VersionedSegments& segments) {
  orders_.encodeOrders(batch, rules_.comparison_columns);
  verdicts_.positions.clear();
  verdicts_.rows.clear();
  verdicts_.steps.clear();
  verdicts_.bases.clear();
  if (rules_.mode == UpsertMode::kDedup) {
    judgeDuplicates(batch, found, segments);
  } else {
    judgeUpserts(batch, found, segments);
  }
  return verdicts_;
}

// The index may name a row that was deleted with its segment, or a tombstone that was compacted.
std::optional<KeyVersion> RowJudge::latestOf(size_t position,
                                             const std::optional<KeyVersion>& found,
                                             const VersionedSegments& segments) const {
  if (std::optional<KeyVersion> own = log_.find(keys_[position])) return own;
  if (!found) return std::nullopt;
  const auto segment = segments.find(found->row.sequence);
  return segment != segments.end() && segment->second.isLatest(found->row.arrival) ? found
                                                                                   : std::nullopt;
}

bool RowJudge::isDelete(const BatchView& batch, size_t position) const {
  if (!rules_.delete_column) return false;
  const Vector& marks = *batch.columns[*rules_.delete_column];
  return !marks.isNull(batch.rows[position]) && marks.at<int64_t>(batch.rows[position]) != 0;
}

void RowJudge::judgeUpserts(const BatchView& batch,
                            std::span<const std::optional<KeyVersion>> found,
                            const VersionedSegments& segments) {
  // As in Pinot, keys are forgotten only as a segment ends.
  const Expiry expiry(rules_.lifetimes, timeBefore(segments));
  const RowRef first{log_.sequence(), log_.end()};
  for (size_t i = 0; i < keys_.size(); ++i) {
    const std::optional<KeyVersion> latest = latestOf(i, found[i], segments);
    KeyLog::Entry entry{keys_[i], orders_[i], isDelete(batch, i)};
    if (!latest || (latest->row.sequence != first.sequence && expiry.covers(*latest))) {
      log_.add(entry);
      keep(batch, i, {});
      continue;
    }
    if (isBefore(entry.order, latest->order)) {
      if (rules_.drops_out_of_order) continue;
      log_.skip();
      keep(batch, i, {.is_out_of_order = true});
      continue;
    }

    MergeStep step{.merges_values = !entry.is_tombstone && !latest->is_tombstone};
    if (latest->row >= first) {
      step.base = MergeStep::Base::kMerged;
      step.base_index = latest->row.arrival - first.arrival;
    } else {
      step.base = MergeStep::Base::kStored;
      step.base_index = static_cast<uint32_t>(verdicts_.bases.size());
      verdicts_.bases.push_back(latest->row);
    }
    if (rules_.comparison_columns.size() > 1) {
      fillOrder(entry.order, latest->order, filled_order_);
      entry.order = filled_order_;
    }
    entry.replaced = latest->row;
    log_.add(entry);
    keep(batch, i, step);
  }
}

void RowJudge::judgeDuplicates(const BatchView& batch,
                               std::span<const std::optional<KeyVersion>> found,
                               const VersionedSegments& segments) {
  latest_time_ = std::max(latest_time_, timeBefore(segments));
  for (size_t i = 0; i < keys_.size(); ++i) {
    const double time = std::max(latest_time_, timeOf(orders_[i]));
    const std::optional<KeyVersion> latest = latestOf(i, found[i], segments);
    if (latest && !Expiry(rules_.lifetimes, time).covers(*latest)) continue;
    latest_time_ = time;
    log_.add({keys_[i], orders_[i]});
    keep(batch, i, {});
  }
}

void RowJudge::keep(const BatchView& batch, size_t position, MergeStep step) {
  verdicts_.positions.push_back(static_cast<uint32_t>(position));
  verdicts_.rows.push_back(batch.rows[position]);
  verdicts_.steps.push_back(step);
}

double timeBefore(const VersionedSegments& segments) {
  return segments.size() < 2 ? kNoTime : std::next(segments.rbegin())->second.latest_time;
}

}  // namespace gamay

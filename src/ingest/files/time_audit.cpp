#include "ingest/files/time_audit.h"

#include <algorithm>

#include "common/value_text.h"
#include "ingest/column_writer.h"

namespace gamay {
namespace {

// Epoch seconds up to 2071 are, as milliseconds, below this.
constexpr int64_t kCoarseMillisMax = kPlausibleMillis.max / 1000;

}  // namespace

TimeAudit::TimeAudit(const Schema& schema, const TableConfig& config, const Clock& clock) {
  if (config.retention.rows) retained_from_ = clock.nowMillis() - config.retention.rows->count();
  for (size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    const bool is_table_time = schema.find(config.time_column) == i;
    const bool counts_units = field.type == TypeId::kTimestamp ||
                              (field.role == FieldRole::kDateTime && field.type == TypeId::kLong &&
                               !field.format.hasPattern());
    if (is_table_time || counts_units) {
      columns_.push_back(
          {i, field, is_table_time, InstantCache(field.format), {.column = field.name}});
    }
  }
}

void TimeAudit::add(const BatchView& batch) {
  for (Column& column : columns_) {
    const Vector& times = *batch.columns[column.position];
    if (isPlainlySound(column, times)) continue;
    for (size_t i = 0; i < batch.rows.size; ++i) {
      if (!times.isNull(batch.rows[i])) check(column, times, batch.rows[i]);
    }
  }
}

bool TimeAudit::isPlainlySound(Column& column, const Vector& times) const {
  if (times.type().physical() != Physical::kInteger || times.dictionary() != nullptr ||
      times.size() == 0 || !column.field.format.sortsByTime(times.type())) {
    return false;
  }
  const auto [min, max] = std::ranges::minmax(std::span(times.values<int64_t>(), times.size()));
  const int64_t earliest = column.instants.toMillis(min).value_or(0);
  if (!column.is_table_time) return earliest > kCoarseMillisMax;
  return earliest >= std::max(kPlausibleMillis.min, retained_from_) &&
         column.instants.toMillis(max).value_or(INT64_MAX) <= kPlausibleMillis.max;
}

void TimeAudit::check(Column& column, const Vector& times, size_t row) const {
  const std::optional<int64_t> millis =
      times.type().physical() == Physical::kInteger
          ? column.instants.toMillis(times.at<int64_t>(row))
          : column.instants.toMillis(times.at<std::string_view>(row));
  const bool is_plausible =
      millis &&
      (column.is_table_time ? *millis >= kPlausibleMillis.min && *millis <= kPlausibleMillis.max
                            : *millis <= 0 || *millis > kCoarseMillisMax);
  DoubtfulTimes& found = column.found;
  if (is_plausible) {
    if (column.is_table_time && *millis < retained_from_) ++found.past_retention;
  } else if (found.implausible++ == 0) {
    const bool is_number = times.type().physical() == Physical::kInteger;
    found.first_implausible = is_number ? fmt::to_string(times.at<int64_t>(row))
                                        : quoteForMessage(times.at<std::string_view>(row));
    if (millis)
      appendIsoInstant(found.first_implausible.append(", which is "), *millis,
                       std::chrono::milliseconds(1));
  }
}

std::vector<DoubtfulTimes> TimeAudit::findings() const {
  std::vector<DoubtfulTimes> findings;
  for (const Column& column : columns_) {
    if (column.found.implausible > 0 || column.found.past_retention > 0)
      findings.push_back(column.found);
  }
  return findings;
}

}  // namespace gamay

#include "ingest/row_merger.h"

#include <algorithm>

#include "ingest/metric_states.h"
#include "table/ingestion_config.h"

namespace gamay {
namespace {

constexpr RowId kNotStored = UINT32_MAX;

template <typename T>
void appendBytesOf(std::string& key, T number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof(T));
}

void appendKeyValue(std::string& key, const Vector& values, size_t row) {
  if (values.type().is_array) {
    const uint32_t* offsets = values.offsets();
    appendBytesOf(key, offsets[row + 1] - offsets[row]);
    for (uint32_t i = offsets[row]; i < offsets[row + 1]; ++i) {
      appendKeyValue(key, values.elements(), i);
    }
  } else if (values.type().physical() == Physical::kText) {
    const auto text = values.at<std::string_view>(row);
    appendBytesOf(key, static_cast<uint32_t>(text.size()));
    key += text;
  } else if (values.type().physical() == Physical::kReal) {
    appendBytesOf(key, values.at<double>(row));
  } else {
    appendBytesOf(key, values.at<int64_t>(row));
  }
}

}  // namespace

RowMerger::RowMerger(const Schema& schema, const TableConfig& config) {
  for (const Aggregation& aggregation : planAggregations(schema, *config.ingestion)) {
    const Field& field = schema.fields[aggregation.column];
    metrics_.push_back(
        {aggregation.column, makeMetricStates(aggregation, field), Vector(field.type)});
  }
  for (size_t column = 0; column < schema.fields.size(); ++column) {
    if (schema.fields[column].role == FieldRole::kMetric) continue;
    key_columns_.push_back(column);
    key_values_.emplace_back(schema.fields[column].type);
  }
  result_.rows.columns.resize(schema.fields.size());
}

RowMerger::~RowMerger() = default;

const MergedRows& RowMerger::merge(const BatchView& rows) {
  numberKeys(rows);
  for (Metric& metric : metrics_) metric.states->load(*rows.columns[metric.column], rows.rows);
  touched_groups_.clear();
  touching_rows_.clear();
  result_.retired.clear();
  groups_.resize(rows.rows.size);
  foldRows(rows.rows.size);
  for (size_t i = 0; i < rows.rows.size; ++i) {
    RowId& stored_row = stored_row_of_[groups_[i]];
    if (stored_row != kNotStored && stored_row >= stored_count_) continue;
    if (stored_row != kNotStored) result_.retired.push_back(stored_row);
    stored_row = stored_count_ + static_cast<RowId>(touched_groups_.size());
    touched_groups_.push(groups_[i]);
    touching_rows_.push(rows.rows[i]);
  }
  stored_count_ += static_cast<RowId>(touched_groups_.size());
  writeTouchedGroups(rows);
  return result_;
}

void RowMerger::numberKeys(const BatchView& rows) {
  key_texts_.clear();
  std::string key;
  for (size_t i = 0; i < rows.rows.size; ++i) {
    key.clear();
    for (const size_t column : key_columns_) {
      const bool is_null = rows.columns[column]->isNull(rows.rows[i]);
      key += is_null ? '0' : '1';
      if (!is_null) appendKeyValue(key, *rows.columns[column], rows.rows[i]);
    }
    key_texts_.push(std::string_view(key));
  }
  keys_.intern(key_texts_, rows.rows.size, key_numbers_.resize(rows.rows.size));
}

uint32_t RowMerger::addGroup() {
  stored_row_of_.push(kNotStored);
  return static_cast<uint32_t>(stored_row_of_.size() - 1);
}

// A metric at a time, and in runs that end before a row which would make a sum overflow.
void RowMerger::foldRows(size_t count) {
  for (size_t first = 0; first < count;) {
    for (size_t i = first; i < count; ++i) {
      if (key_numbers_[i] == group_of_key_.size()) group_of_key_.push(addGroup());
      groups_[i] = group_of_key_[key_numbers_[i]];
    }
    size_t end = count;
    for (Metric& metric : metrics_) {
      metric.states->grow(rowCount());
      end = metric.states->findOverflow(groups_.data(), first, end);
    }
    for (Metric& metric : metrics_) metric.states->fold(groups_.data(), first, end);
    if (end < count) group_of_key_[key_numbers_[end]] = addGroup();
    first = end;
  }
}

void RowMerger::writeTouchedGroups(const BatchView& rows) {
  result_.rows.rows = Selection::first(touched_groups_.size());
  for (size_t i = 0; i < key_columns_.size(); ++i) {
    key_values_[i].gather(*rows.columns[key_columns_[i]], Selection::of(touching_rows_));
    result_.rows.columns[key_columns_[i]] = &key_values_[i];
  }
  for (Metric& metric : metrics_) {
    metric.results.clear();
    metric.states->write(touched_groups_, metric.results);
    result_.rows.columns[metric.column] = &metric.results;
  }
}

size_t RowMerger::memoryBytes() const {
  size_t bytes = keys_.memoryBytes() + group_of_key_.memoryBytes() + stored_row_of_.memoryBytes();
  for (const Metric& metric : metrics_) bytes += metric.states->memoryBytes();
  return bytes;
}

}  // namespace gamay

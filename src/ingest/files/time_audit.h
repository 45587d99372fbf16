// Finds the times in a file that load, but are probably not what its user meant.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/batch.h"
#include "common/clock.h"
#include "ingest/instant_cache.h"
#include "table/table_config.h"

namespace gamay {

struct DoubtfulTimes {
  std::string column;
  // Outside 1971..2071 in the table's time column. Other columns may hold any date, so there only
  // the first weeks of 1970 count, where numbers of too coarse a unit end up.
  uint64_t implausible = 0;
  std::string first_implausible;  // The value, and the time that it stands for.
  uint64_t past_retention = 0;    // Of the others.
};

class TimeAudit {
 public:
  // `schema` must outlive the audit.
  TimeAudit(const Schema& schema, const TableConfig& config, const Clock& clock);

  // `batch` has the schema's columns.
  void add(const BatchView& batch);
  // For the columns that have any.
  std::vector<DoubtfulTimes> findings() const;

 private:
  struct Column {
    size_t position;
    const Field& field;
    bool is_table_time;
    InstantCache instants;
    DoubtfulTimes found;
  };

  bool isPlainlySound(Column& column, const Vector& times) const;
  void check(Column& column, const Vector& times, size_t row) const;

  std::vector<Column> columns_;
  int64_t retained_from_ = INT64_MIN;
};

}  // namespace gamay

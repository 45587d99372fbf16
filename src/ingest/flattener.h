// Turns nested records into flat rows: one for each combination of the elements of their unnested
// lists. A list that is empty or missing gives one row of nulls.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/batch.h"
#include "expr/json/json_document.h"
#include "ingest/column_deriver.h"
#include "ingest/flattening_plan.h"

namespace gamay {

// For one thread.
class Flattener {
 public:
  // A record that would give more is a fault. A run stops after the record that reaches either.
  static constexpr size_t kRowsMax = 100'000;
  static constexpr size_t kBytesMax = size_t{64} << 20;

  struct Rows {
    BatchView rows;  // The plan's outputs.
    Selection record_of;
    size_t records_end = 0;
  };

  // `plan` and `clock` must outlive it.
  Flattener(const FlatteningPlan& plan, const TableConfig& config, const Clock& clock);

  // `records` has the plan's record_fields. Passes over those in `faults`, and adds to them. The
  // result is valid until the next call, and while `records` is.
  Rows run(const BatchView& records, size_t first, RowFaults& faults);

  // Of the outputs that are not top-level.
  std::span<ColumnWriter> writers() { return writers_; }
  ConversionCounts counts() const;
  // Whether any record so far had that path inside another.
  bool hasSeen(size_t path) const { return seen_[path]; }

 private:
  struct Place {
    const JsonNode* node = nullptr;
    JsonDocument* document = nullptr;
  };

  void flatten(uint32_t record);
  void parseField(size_t path);
  void enter(size_t path, Place place);
  void enterMembers(size_t path, Place place);
  void undoTo(size_t mark);
  void unnest(size_t level);
  void addRow();
  void addOutput(const FlatteningPlan::Output& output, ColumnWriter& writer);
  void addList(Place list, ColumnWriter& writer);
  void addValue(Place value, ColumnWriter& writer);

  const FlatteningPlan& plan_;
  const bool continue_on_error_;
  std::vector<ColumnWriter> writers_;
  std::vector<const FlatteningPlan::Output*> written_;  // By writer.
  std::vector<Vector> gathered_;                        // By output.
  std::vector<std::optional<JsonDocument>> documents_;  // By path, as are the next two.
  std::vector<bool> seen_;
  std::vector<Place> places_;
  std::vector<std::pair<size_t, Place>> earlier_places_;  // To go back to, after an element.
  ValueCopier copier_;
  std::string scratch_;
  Buffer<uint32_t> record_of_;

  // Of the record at hand.
  const BatchView* records_ = nullptr;
  uint32_t record_ = 0;
  size_t first_row_ = 0;
  size_t repeated_bytes_ = 0;  // Those of its top-level fields, which each of its rows has.
  size_t bytes_ = 0;
};

}  // namespace gamay

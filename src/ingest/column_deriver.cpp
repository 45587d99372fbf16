#include "ingest/column_deriver.h"

namespace gamay {

ColumnDeriver::ColumnDeriver(const Transform& transform, const Field& field,
                             const TableConfig& config, const Clock& clock)
    : transform_(transform),
      continue_on_error_(config.continue_on_error),
      writer_(field, config, clock) {
  bind();
}

void ColumnDeriver::bind() {
  evaluator_.reset();
  expression_ = bindRowExpression(transform_.function, transform_.signature);
  evaluator_ = makeEvaluator(expression_.expr, expression_.parameters);
}

const Vector& ColumnDeriver::derive(const BatchView& inputs, const Vector* given, RowFaults& faults,
                                    const uint8_t* dropped) {
  if (expression_.reads_clock) bind();
  const auto is_given = [&](uint32_t row) { return given != nullptr && !given->isNull(row); };
  const auto is_dropped = [&](uint32_t row) { return dropped != nullptr && dropped[row] != 0; };
  wanted_rows_.clear();
  for (uint32_t row = 0; row < inputs.rows.size; ++row) {
    if (!is_given(row) && !is_dropped(row)) wanted_rows_.push(row);
  }
  BatchView wanted = inputs;
  if (wanted_rows_.size() < inputs.rows.size) wanted.rows = Selection::of(wanted_rows_);
  // If some row fails, each is evaluated alone to find which.
  const Vector* results = nullptr;
  if (!wanted_rows_.empty()) {
    std::ignore = catchFailure([&] { results = &evaluator_->evaluate(wanted); });
  }

  writer_.clear();
  size_t next_result = 0;
  for (uint32_t row = 0; row < inputs.rows.size; ++row) {
    try {
      if (is_dropped(row)) {
        writer_.endFaultyRow();
      } else if (is_given(row)) {
        addRow(*given, given->type(), row);
      } else if (results != nullptr) {
        addRow(*results, expression_.expr.type, next_result++);
      } else {
        wanted.rows = {&row, 1};
        addRow(evaluator_->evaluate(wanted), expression_.expr.type, 0);
      }
    } catch (const Failure& failure) {
      writer_.truncate(row);
      if (continue_on_error_) {
        writer_.endRow();
        ++failed_count_;
      } else {
        writer_.endFaultyRow();
        faults.try_emplace(row, fmt::format("{} = {}: {}", writer_.field().name,
                                            transform_.function, failure.status().message()));
      }
    }
  }
  return writer_.vector();
}

void ColumnDeriver::addRow(const Vector& values, Type type, size_t row) {
  copier_.add(values, type, row, writer_);
  writer_.endRow();
}

ConversionCounts ColumnDeriver::counts() const {
  ConversionCounts counts = writer_.counts();
  counts.unfit += failed_count_;
  return counts;
}

}  // namespace gamay

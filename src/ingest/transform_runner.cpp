#include "ingest/transform_runner.h"

#include <algorithm>

#include "ingest/row_writer.h"

namespace gamay {
namespace {

bool isAllNull(const Vector* values, size_t rows) {
  return values == nullptr || (values->nulls() != nullptr &&
                               std::count(values->nulls(), values->nulls() + rows, 0) == 0);
}

}  // namespace

TableConfig withoutTimeRules(const TableConfig& config) {
  TableConfig result = config;
  result.time_column.clear();
  return result;
}

TransformRunner::TransformRunner(const TransformPlan& plan, const TableConfig& config,
                                 const Clock& clock)
    : plan_(plan) {
  const TableConfig timeless = withoutTimeRules(config);
  for (const Transform& transform : plan.transforms) {
    const bool is_time_step = derivers_.size() == plan.time_step;
    derivers_.push_back(std::make_unique<ColumnDeriver>(transform, plan.fields[transform.output],
                                                        is_time_step ? config : timeless, clock));
  }
}

BatchView TransformRunner::run(const BatchView& source, RowFaults& faults) {
  const size_t rows = source.rows.size;
  has_dropped_ = false;
  fields_.assign(plan_.fields.size(), nullptr);
  for (size_t i = 0; i < plan_.read.size(); ++i) fields_[plan_.read[i]] = source.columns[i];

  for (size_t step = 0; step < derivers_.size(); ++step) {
    const Transform& transform = plan_.transforms[step];
    BatchView inputs{.rows = source.rows};
    for (const size_t input : transform.inputs) inputs.columns.push_back(fields_[input]);
    const Vector*& output = fields_[transform.output];
    if (transform.is_copy && step != plan_.time_step && isAllNull(output, rows)) {
      output = inputs.columns.front();
    } else {
      output = &derivers_[step]->derive(inputs, output, faults, dropped());
    }
    if (step == plan_.filter) noteVerdicts(*output, rows);
  }

  BatchView result{.rows = source.rows};
  result.columns.reserve(plan_.columns.size());
  for (const size_t field : plan_.columns) result.columns.push_back(fields_[field]);
  return result;
}

// A null holds false.
void TransformRunner::noteVerdicts(const Vector& verdicts, size_t rows) {
  uint8_t* dropped = dropped_.resize(rows);
  for (size_t row = 0; row < rows; ++row) dropped[row] = verdicts.at<int64_t>(row) != 0 ? 1 : 0;
  has_dropped_ = std::ranges::count(dropped_, 1) > 0;
}

ConversionCounts TransformRunner::counts() const {
  ConversionCounts total;
  for (const auto& deriver : derivers_) addCounts(total, deriver->counts());
  return total;
}

}  // namespace gamay

#include "ingest/row_pipeline.h"

namespace gamay {
namespace {

// A derived time that the source lacks is to be computed, not taken from the clock.
TableConfig configForSource(TableConfig config, const Schema& schema, const TransformPlan& plan) {
  const std::optional<size_t> time = schema.find(config.time_column);
  if (time && plan.findTransformOf(*time) != nullptr) config.time_column.clear();
  return config;
}

}  // namespace

RowPipeline::RowPipeline(const Schema& schema, const TableConfig& config, const Clock& clock,
                         RowSource /*source*/)
    : column_count_(schema.fields.size()),
      plan_(valueOrFail(planTransforms(schema, config))),
      source_(Schema{.fields = plan_.fields}, configForSource(config, schema, plan_), clock) {
  for (const Transform& transform : plan_.transforms) {
    derivers_.push_back(
        std::make_unique<ColumnDeriver>(transform, plan_.fields[transform.output], config, clock));
  }
}

const PipelineRows& RowPipeline::run() {
  BatchView& batch = result_.rows;
  batch = source_.view();
  result_.record_of = batch.rows;
  result_.records_end = batch.rows.size;
  result_.faults.clear();
  for (size_t i = 0; i < derivers_.size(); ++i) {
    const Transform& transform = plan_.transforms[i];
    BatchView inputs{.rows = batch.rows};
    for (const size_t input : transform.inputs) inputs.columns.push_back(batch.columns[input]);
    const Vector*& column = batch.columns[transform.output];
    column = &derivers_[i]->derive(inputs, column, result_.faults);
  }
  batch.columns.resize(column_count_);
  if (result_.faults.empty()) return result_;

  sound_rows_.clear();
  for (uint32_t row = 0; row < batch.rows.size; ++row) {
    if (!result_.faults.contains(row)) sound_rows_.push(row);
  }
  batch.rows = Selection::of(sound_rows_);
  return result_;
}

ConversionCounts RowPipeline::counts() const {
  ConversionCounts total = source_.counts();
  for (const auto& deriver : derivers_) addCounts(total, deriver->counts());
  return total;
}

}  // namespace gamay

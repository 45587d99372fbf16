#include "ingest/row_pipeline.h"

#include <algorithm>
#include <set>

#include "ingest/flattener.h"
#include "ingest/pipeline_plan.h"
#include "ingest/transform_runner.h"

namespace gamay {
namespace {

Schema fieldsReadBy(const TransformPlan& plan) {
  Schema schema;
  for (const size_t field : plan.read) schema.fields.push_back(plan.fields[field]);
  return schema;
}

// The names of the fields that the filter's verdict may depend on.
std::set<std::string> fieldsReadUpToFilter(const RowPipelinePlan& plan, size_t filter) {
  std::set<std::string> names;
  const auto note_inputs = [&](const Transform& step) {
    for (const RowField& input : step.signature) names.insert(input.name);
  };
  std::ranges::for_each(plan.records.transforms, note_inputs);
  std::ranges::for_each(std::span(plan.rows.transforms).first(filter + 1), note_inputs);
  if (!plan.flattening) return names;
  for (const FlatteningPlan::Output& output : plan.flattening->outputs) {
    if (!names.contains(output.field.name)) continue;
    for (const size_t path : output.paths) names.insert(plan.flattening->record_fields[path].name);
  }
  return names;
}

// By field, given which of those that it reads are there.
std::vector<bool> suppliedFields(const TransformPlan& plan, const std::vector<bool>& present) {
  std::vector<bool> supplied(plan.fields.size(), true);
  for (size_t i = 0; i < plan.read.size(); ++i) {
    supplied[plan.read[i]] = present[i] || plan.findTransformOf(plan.read[i]) != nullptr;
  }
  return supplied;
}

}  // namespace

class RowPipeline::State {
 public:
  State(const Schema& schema, const TableConfig& config, const Clock& clock, RowSource source)
      : plan_(planPipeline(schema, config, source)),
        source_(fieldsReadBy(plan_.first()),
                plan_.rows.time_step ? withoutTimeRules(config) : config, clock),
        record_steps_(plan_.records, config, clock),
        row_steps_(plan_.rows, config, clock) {
    if (plan_.flattening) flattener_.emplace(*plan_.flattening, withoutTimeRules(config), clock);
    markDerivedSourceColumns();
    if (plan_.rows.filter) deferFaultsPastFilter(*plan_.rows.filter);
  }

  RowWriter& source() { return source_; }

  const PipelineRows& run(size_t first) {
    result_.faults.clear();
    row_faults_.clear();
    result_.rows = row_steps_.run(flatRows(first), row_faults_);
    if (plan_.rows.filter) noteDeferredFaults();
    for (const auto& [row, cause] : row_faults_)
      result_.faults.emplace(result_.record_of[row], cause);
    if (!result_.faults.empty() || row_steps_.dropped() != nullptr) selectRows();
    return result_;
  }

  ConversionCounts counts() const {
    ConversionCounts total = source_.counts();
    addCounts(total, record_steps_.counts());
    if (flattener_) addCounts(total, flattener_->counts());
    addCounts(total, row_steps_.counts());
    total.rows_filtered = filtered_count_;
    return total;
  }

  std::vector<std::string> missingFields(const std::vector<bool>& present) const {
    std::vector<std::string> names;
    const auto list = [&](const TransformPlan& plan, const std::vector<bool>& supplied,
                          size_t from) {
      for (size_t field = from; field < supplied.size(); ++field) {
        if (!supplied[field]) names.push_back(plan.fields[field].name);
      }
    };
    std::vector<bool> supplied = suppliedFields(plan_.first(), present);
    if (plan_.flattening && flattener_) {
      list(plan_.records, supplied, plan_.records.columns.size());
      const auto is_found = [&](size_t path) {
        return supplied[plan_.records.columns[path]] || flattener_->hasSeen(path);
      };
      std::vector<bool> found;
      for (const FlatteningPlan::Output& output : plan_.flattening->outputs) {
        found.push_back(std::ranges::any_of(output.paths, is_found));
      }
      supplied = suppliedFields(plan_.rows, found);
    }
    list(plan_.rows, supplied, 0);
    return names;
  }

 private:
  void markDerivedSourceColumns() {
    for (ColumnWriter& column : source_.columns()) {
      for (const TransformPlan* plan : {&plan_.records, &plan_.rows}) {
        const auto is_derived = [&](size_t field) {
          return plan->fields[field].name == column.field().name &&
                 plan->findTransformOf(field) != nullptr;
        };
        if (std::ranges::any_of(plan->read, is_derived)) column.markDerived();
      }
    }
  }

  // Values are converted as they are read, but one that does not fit is no fault in a row that the
  // filter drops.
  void deferFaultsPastFilter(size_t filter) {
    const std::set<std::string> needed = fieldsReadUpToFilter(plan_, filter);
    for (const std::span<ColumnWriter> writers : {source_.columns(), flattenedWriters()}) {
      for (ColumnWriter& writer : writers) {
        if (!needed.contains(writer.field().name)) writer.deferFaults();
      }
    }
  }

  std::span<ColumnWriter> flattenedWriters() {
    return flattener_ ? flattener_->writers() : std::span<ColumnWriter>();
  }

  BatchView flatRows(size_t first) {
    if (!flattener_) {
      result_.records_end = source_.rowCount();
      result_.record_of = Selection::first(result_.records_end);
      return source_.view();
    }
    if (first == 0) {
      record_faults_.clear();
      records_ = record_steps_.run(source_.view(), record_faults_);
    }
    Flattener::Rows flat = flattener_->run(records_, first, record_faults_);
    result_.records_end = flat.records_end;
    result_.record_of = flat.record_of;
    result_.faults.insert(record_faults_.lower_bound(static_cast<uint32_t>(first)),
                          record_faults_.lower_bound(static_cast<uint32_t>(flat.records_end)));
    return std::move(flat.rows);
  }

  void noteDeferredFaults() {
    const uint8_t* dropped = row_steps_.dropped();
    const auto note = [&](std::span<ColumnWriter> writers, Selection position_of) {
      for (const ColumnWriter& writer : writers) {
        const RowFaults& faults = writer.deferredFaults();
        for (uint32_t row = 0; !faults.empty() && row < position_of.size; ++row) {
          const auto fault = faults.find(position_of[row]);
          if (fault == faults.end() || (dropped != nullptr && dropped[row] != 0)) continue;
          result_.faults.emplace(result_.record_of[row], fault->second);
        }
      }
    };
    note(source_.columns(), result_.record_of);
    note(flattenedWriters(), result_.rows.rows);
  }

  void selectRows() {
    const uint8_t* dropped = row_steps_.dropped();
    kept_rows_.clear();
    for (uint32_t row = 0; row < result_.record_of.size; ++row) {
      if (result_.faults.contains(result_.record_of[row])) continue;
      if (dropped != nullptr && dropped[row] != 0) {
        ++filtered_count_;
      } else {
        kept_rows_.push(row);
      }
    }
    result_.rows.rows = Selection::of(kept_rows_);
  }

  const RowPipelinePlan plan_;
  RowWriter source_;
  TransformRunner record_steps_;
  std::optional<Flattener> flattener_;
  TransformRunner row_steps_;
  uint64_t filtered_count_ = 0;

  BatchView records_;
  RowFaults record_faults_;
  RowFaults row_faults_;
  Buffer<uint32_t> kept_rows_;
  PipelineRows result_;
};

RowPipeline::RowPipeline(const Schema& schema, const TableConfig& config, const Clock& clock,
                         RowSource source)
    : state_(std::make_unique<State>(schema, config, clock, source)) {}

RowPipeline::~RowPipeline() = default;

RowWriter& RowPipeline::source() { return state_->source(); }

const PipelineRows& RowPipeline::run(size_t first) { return state_->run(first); }

ConversionCounts RowPipeline::counts() const { return state_->counts(); }

std::vector<std::string> RowPipeline::missingFields(const std::vector<bool>& present) const {
  return state_->missingFields(present);
}

}  // namespace gamay

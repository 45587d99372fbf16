#include "ingest/pipeline_plan.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/aggregation_plan.h"
#include "ingest/step_planner.h"
#include "table/ingestion_config.h"

namespace gamay {
namespace {

using Transforms = std::vector<TransformConfig>;

Transforms::const_iterator findTransformOf(const Transforms& transforms, std::string_view column) {
  return std::ranges::find_if(transforms, [&](const TransformConfig& transform) {
    return absl::EqualsIgnoreCase(transform.column, column);
  });
}

// The config's, and then the schema's own.
Transforms transformsOf(const Schema& schema, const TableConfig& config) {
  Transforms transforms = config.transforms;
  for (const Field& field : schema.fields) {
    if (field.transform.empty() || findTransformOf(transforms, field.name) != transforms.end()) {
      continue;
    }
    transforms.push_back({field.name, field.transform, "the transformFunction of " + field.name});
  }
  return transforms;
}

// Moves a transform, if the field has one, and those whose results it reads.
void moveTransform(const std::string& field, Transforms& from, Transforms& to) {
  const auto found = findTransformOf(from, field);
  if (found == from.end()) return;
  to.push_back(*found);
  from.erase(found);
  for (const RowField& mention : fieldsMentionedBy(to.back()))
    moveTransform(mention.name, from, to);
}

Transforms takeTransformsThatFeedUnnesting(const ComplexTypeConfig& complex, Transforms& from) {
  Transforms early;
  for (const std::string& path : complex.fields_to_unnest) {
    for (const std::string& field : pathsLeadingTo(path, complex.delimiter)) {
      moveTransform(field, from, early);
    }
  }
  return early;
}

// One that nothing reads is most likely a misspelt column.
void requireEachIsUsed(const Schema& schema, const Steps& steps,
                       const std::vector<Aggregation>& aggregations) {
  std::vector<std::string> read;
  const auto note_inputs = [&](const TransformConfig& step) {
    for (RowField& mention : fieldsMentionedBy(step)) read.push_back(std::move(mention.name));
  };
  std::ranges::for_each(steps.transforms, note_inputs);
  if (steps.filter) note_inputs(*steps.filter);
  for (const Aggregation& aggregation : aggregations) {
    if (aggregation.input) note_inputs(*aggregation.input);
  }
  for (const TransformConfig& transform : steps.transforms) {
    const auto is_output = [&](const std::string& name) {
      return absl::EqualsIgnoreCase(name, transform.column);
    };
    if (schema.find(transform.column) || std::ranges::any_of(read, is_output)) continue;
    fail(ErrorCode::kInvalidArgument, "{}: the schema {} has no column {}; add it there first",
         transform.key, schema.name, quoteForMessage(transform.column));
  }
}

}  // namespace

RowPipelinePlan planPipeline(const Schema& schema, const TableConfig& config, RowSource source) {
  static const IngestionConfig kNoSettings;
  const IngestionConfig& ingestion = config.ingestion ? *config.ingestion : kNoSettings;
  const std::optional<ComplexTypeConfig>& complex = ingestion.complex_types;

  Steps early{.precedes_flattening = true};
  Steps late{.transforms = transformsOf(schema, config),
             .filter = ingestion.filter,
             .time_column = schema.find(config.time_column),
             .follows_flattening = complex.has_value()};
  for (const bool is_early : {true, false}) {
    for (const EnricherConfig& enricher : ingestion.enrichers) {
      if (enricher.precedes_flattening != is_early) continue;
      (is_early && complex ? early : late).enrichers.push_back(enricher.fields);
    }
  }
  if (complex) early.transforms = takeTransformsThatFeedUnnesting(*complex, late.transforms);
  const std::vector<Aggregation> aggregations = planAggregations(schema, ingestion);
  requireEachIsUsed(schema, late, aggregations);
  if (ingestion.aggregates && source == RowSource::kStream) late.aggregations = aggregations;

  RowPipelinePlan plan{.rows = planSteps(schema.fields, late)};
  if (!complex) return plan;
  std::vector<Field> flat_fields;
  flat_fields.reserve(plan.rows.read.size());
  for (const size_t field : plan.rows.read) flat_fields.push_back(plan.rows.fields[field]);
  plan.flattening = planFlattening(*complex, flat_fields);
  plan.records = planSteps(plan.flattening->record_fields, early);
  return plan;
}

}  // namespace gamay

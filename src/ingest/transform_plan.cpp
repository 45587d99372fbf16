#include "ingest/transform_plan.h"

#include <algorithm>

#include "ingest/messages/message_parser.h"
#include "ingest/pipeline_plan.h"

namespace gamay {

const Transform* TransformPlan::findTransformOf(size_t field) const {
  const auto found = std::ranges::find(transforms, field, &Transform::output);
  return found == transforms.end() ? nullptr : &*found;
}

Result<TransformPlan> planTransforms(const Schema& schema, const TableConfig& config) {
  return catchFailure([&] { return planPipeline(schema, config, RowSource::kStream).rows; });
}

Status checkTable(const TableConfig& config, const Schema& schema) {
  GAMAY_RETURN_IF_ERROR(checkTableAgainstSchema(config, schema));
  if (config.stream) GAMAY_RETURN_IF_ERROR(checkMessageFormats(*config.stream));
  return planTransforms(schema, config).status();
}

}  // namespace gamay

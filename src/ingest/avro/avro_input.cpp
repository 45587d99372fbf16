#include "ingest/avro/avro_input.h"

#include "common/status.h"

namespace gamay {

void AvroInput::skip(const AvroType& type, int depth) {
  const AvroType& actual = readBranch(type);
  switch (actual.kind) {
    case AvroKind::kNull:
    case AvroKind::kUnion:
      break;
    case AvroKind::kBoolean:
      readBoolean();
      break;
    case AvroKind::kInt:
    case AvroKind::kLong:
    case AvroKind::kDate:
    case AvroKind::kTimeOfDay:
    case AvroKind::kInstant:
      readLong();
      break;
    case AvroKind::kFloat:
      readRaw(sizeof(float));
      break;
    case AvroKind::kDouble:
      readRaw(sizeof(double));
      break;
    case AvroKind::kEnum:
      readSymbol(actual);
      break;
    case AvroKind::kString:
    case AvroKind::kBytes:
    case AvroKind::kDecimal:
    case AvroKind::kBigDecimal:
    case AvroKind::kUuid:
    case AvroKind::kDuration:
      readBytes(actual);
      break;
    case AvroKind::kRecord:
      checkDepth(depth);
      expectValues(actual.children.size());
      for (const AvroType* field : actual.children) skip(*field, depth + 1);
      break;
    case AvroKind::kArray:
    case AvroKind::kMap:
      checkDepth(depth);
      forEachItem([&] {
        if (actual.kind == AvroKind::kMap) readSized();
        skip(*actual.children.front(), depth + 1);
      });
  }
}

void AvroInput::checkDepth(int depth) {
  if (depth > kAvroDepthMax) {
    fail(ErrorCode::kInvalidArgument, "a value is nested more than {} deep", kAvroDepthMax);
  }
}

void AvroInput::failAsDamaged(std::string_view cause) {
  fail(ErrorCode::kInvalidArgument, "the Avro data is damaged, or of another schema: {}", cause);
}

void AvroInput::failAsShort() { failAsDamaged("it ends in the middle of a value"); }

}  // namespace gamay

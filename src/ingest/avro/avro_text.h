// Avro's values as text. Each function reads one value, and throws as AvroInput does.
#pragma once

#include <string>

#include "ingest/avro/avro_input.h"

namespace gamay {

// All the digits of a kDecimal or a kBigDecimal: "-12.50".
void appendAvroDecimal(std::string& out, const AvroType& type, AvroInput& input);

// Any value as JSON, with logical types as in ingest/logical_text.h. A union is its branch's value.
void appendAvroJson(std::string& out, const AvroType& type, AvroInput& input, int depth);

}  // namespace gamay

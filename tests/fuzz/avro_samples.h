// Avro with a value of each kind, for the targets that read it.
#pragma once

#include "unit/ingest/avro_bytes.h"

namespace gamay::fuzz {

inline constexpr std::string_view kSampleAvroSchema = R"({"type": "record", "name": "R", "fields": [
  {"name": "i", "type": ["null", "int"]},
  {"name": "s", "type": {"type": "enum", "name": "E", "symbols": ["a", "b"]}},
  {"name": "big", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
  {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-micros"}},
  {"name": "tags", "type": {"type": "array", "items": "string"}},
  {"name": "j", "type": {"type": "map", "values": ["R", {"type": "fixed", "name": "F", "size": 1}]}},
  {"name": "f", "type": "float"}]})";

inline std::string sampleAvroRecord() {
  return avroLong(1) + avroLong(7) + avroLong(1) + avroBytes("\x01\x02") +
         avroLong(1'700'000'000'000'000) + avroLong(1) + avroBytes("x") + avroLong(0) +
         avroLong(1) + avroBytes("k") + avroLong(1) + "F" + avroLong(0) + "\x01\x01\x01\x40";
}

inline std::string avroFileOf(std::string_view schema, std::string_view record) {
  const std::string marker(16, '#');
  return "Obj\x01" + avroLong(1) + avroBytes("avro.schema") + avroBytes(schema) + avroLong(0) +
         marker + avroLong(1) + avroBytes(record) + marker;
}

}  // namespace gamay::fuzz

// Avro's container files: a header with the schema, and then blocks of records.
#pragma once

#include <vector>

#include "ingest/avro/avro_value.h"
#include "ingest/files/file_reader.h"
#include "ingest/files/file_survey.h"
#include "storage/input_file.h"

namespace gamay {

// As the readers of file_reader.h. It holds one block at a time.
std::vector<bool> readAvro(const InputFile& file, RowWriter& rows, const FlushRows& flush);

// Each is valid during its visit. Throws a Failure.
void forEachAvroRecord(const InputFile& file, const std::function<void(const AvroValue&)>& visit);

// The fields of the file's schema, under their own names. Throws a Failure.
std::vector<SurveyedColumn> surveyAvro(const InputFile& file);

}  // namespace gamay

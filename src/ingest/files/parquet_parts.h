// What loading a Parquet file and querying one in place have in common.
#pragma once

#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <vector>

namespace gamay {

parquet::ReaderProperties parquetFileProperties();
parquet::ArrowReaderProperties parquetArrowProperties();

// Arrow's writers note which of Arrow's many layouts each column had, and its reader would restore
// those. Parquet's own types say all that matters, and decode to the layouts that are copied
// fastest.
void forgetArrowSchema(parquet::FileMetaData& metadata);

void collectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves);

int64_t startOf(const parquet::ColumnChunkMetaData& chunk);
// A writer may give up its dictionary midway, and each of the other values would need hashing.
bool isAllDictionaryIds(const parquet::ColumnChunkMetaData& chunk);

}  // namespace gamay

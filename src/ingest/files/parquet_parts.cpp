#include "ingest/files/parquet_parts.h"

#include <arrow/memory_pool.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

namespace gamay {

parquet::ReaderProperties parquetFileProperties() {
  parquet::ReaderProperties properties(arrow::system_memory_pool());
  properties.set_page_checksum_verification(true);
  return properties;
}

parquet::ArrowReaderProperties parquetArrowProperties() {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  // In nanoseconds, the default, dates after 2262 would wrap around.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

void collectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const parquet::arrow::SchemaField& child : field.children) collectLeaves(child, leaves);
}

int64_t startOf(const parquet::ColumnChunkMetaData& chunk) {
  const bool has_dictionary = chunk.has_dictionary_page() && chunk.dictionary_page_offset() > 0;
  return has_dictionary ? std::min(chunk.dictionary_page_offset(), chunk.data_page_offset())
                        : chunk.data_page_offset();
}

bool isAllDictionaryIds(const parquet::ColumnChunkMetaData& chunk) {
  using parquet::Encoding;
  constexpr int64_t kDictionaryBytesMax = int64_t{4} << 20;
  const auto holds_values = [](const parquet::PageEncodingStats& pages) {
    return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
           pages.encoding != Encoding::RLE_DICTIONARY &&
           pages.encoding != Encoding::PLAIN_DICTIONARY;
  };
  const int64_t dictionary_bytes = chunk.data_page_offset() - startOf(chunk);
  if (dictionary_bytes <= 0 || dictionary_bytes > kDictionaryBytesMax) return false;
  return chunk.encoding_stats().empty()
             ? std::ranges::count(chunk.encodings(), Encoding::PLAIN) == 0
             : std::ranges::none_of(chunk.encoding_stats(), holds_values);
}

void forgetArrowSchema(parquet::FileMetaData& metadata) {
  if (const auto entries =
          std::const_pointer_cast<arrow::KeyValueMetadata>(metadata.key_value_metadata())) {
    std::ignore = entries->Delete("ARROW:schema");
  }
}

}  // namespace gamay

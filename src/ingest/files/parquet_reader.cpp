#include <arrow/record_batch.h>
#include <arrow/type_traits.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>

#include "ingest/files/arrow_rows.h"
#include "ingest/files/byte_stream.h"
#include "ingest/files/parquet_parts.h"

namespace gamay {
namespace {

using arrow::io::ReadRange;
using parquet::arrow::SchemaField;

// Skipping fewer bytes than this is not worth another request.
constexpr int64_t kGapBytesMax = int64_t{256} << 10;
constexpr int64_t kStreamBufferBytesMin = int64_t{64} << 10;
// Arrow copies a column's dictionary into each batch, so batches are long.
constexpr int64_t kDecodedRowsMax = 16 * kBatchRows;
constexpr int64_t kDecodedBytes = int64_t{8} << 20;

// How to read the wanted columns of one row group.
struct GroupPlan {
  std::vector<ReadRange> ranges;
  int64_t stream_buffer_bytes = 0;  // For each column, if the group is too large to hold.
  int64_t batch_rows = kBatchRows;
  std::vector<int> dictionary_leaves;
};

class ParquetFile {
 public:
  explicit ParquetFile(const InputFile& file)
      : input_(std::make_shared<ArrowInput>(file, "Parquet")) {
    input_->guard([&] {
      metadata_ = parquet::ReadMetaData(input_);
      forgetArrowSchema(*metadata_);
      whole_ = open({});
    });
  }

  std::vector<bool> read(RowWriter& writer, const FlushRows& flush) {
    std::vector<std::string> names;
    for (const SchemaField& field : fields()) names.push_back(field.field->name());
    const WantedColumns wanted(names, writer);
    ArrowRows rows(wanted, *input_, writer, flush);
    std::vector<int> leaves;
    for (const size_t position : wanted.positions) collectLeaves(fields()[position], leaves);

    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      std::unique_ptr<parquet::arrow::FileReader> reader;
      const auto batches = input_->guard([&] {
        const GroupPlan plan = planGroup(*metadata_->RowGroup(group), leaves);
        input_->expect(plan.ranges);
        reader = open(plan);
        return input_->require(reader->GetRecordBatchReader({group}, leaves));
      });
      rows.add(*batches);
    }
    input_->requireRowCount(metadata_->num_rows(), rows.rowCount());
    return wanted.present();
  }

  std::vector<SurveyedColumn> survey() const {
    return input_->guard([&] {
      std::shared_ptr<arrow::Schema> schema;
      input_->require(whole_->GetSchema(&schema));
      std::vector<SurveyedColumn> columns = surveyArrowSchema(*schema);
      for (size_t i = 0; i < columns.size(); ++i) {
        if (fields()[i].is_leaf()) columns[i].has_nulls &= mayHaveNulls(fields()[i].column_index);
      }
      return columns;
    });
  }

 private:
  const std::vector<SchemaField>& fields() const { return whole_->manifest().schema_fields; }

  std::unique_ptr<parquet::arrow::FileReader> open(const GroupPlan& plan) const {
    parquet::ReaderProperties file_properties = parquetFileProperties();
    if (plan.stream_buffer_bytes > 0) {
      file_properties.enable_buffered_stream();
      file_properties.set_buffer_size(plan.stream_buffer_bytes);
    }
    parquet::ArrowReaderProperties properties = parquetArrowProperties();
    properties.set_batch_size(plan.batch_rows);
    for (const int leaf : plan.dictionary_leaves) properties.set_read_dictionary(leaf, true);

    parquet::arrow::FileReaderBuilder builder;
    input_->require(builder.Open(input_, file_properties, metadata_));
    return input_->require(
        builder.memory_pool(file_properties.memory_pool())->properties(properties)->Build());
  }

  GroupPlan planGroup(const parquet::RowGroupMetaData& group,
                      const std::vector<int>& leaves) const {
    GroupPlan plan;
    const auto file_bytes = static_cast<int64_t>(input_->size());
    int64_t stored_bytes = 0;
    double decoded_bytes = 1;
    for (const int leaf : leaves) {
      const std::unique_ptr<parquet::ColumnChunkMetaData> chunk = group.ColumnChunk(leaf);
      const ReadRange range{startOf(*chunk), chunk->total_compressed_size()};
      if (range.offset < 0 || range.length < 0 || range.length > file_bytes - range.offset) {
        input_->failAsUnreadable("a column lies past its end");
      }
      if (plan.ranges.empty()) plan.ranges.push_back({range.offset, 0});
      ReadRange& last = plan.ranges.back();
      const int64_t gap = range.offset - (last.offset + last.length);
      if (gap >= 0 && gap <= kGapBytesMax) {
        last.length += gap + range.length;
        stored_bytes += gap;
      } else {
        plan.ranges.push_back(range);
      }
      stored_bytes += range.length;
      decoded_bytes += std::abs(static_cast<double>(chunk->total_uncompressed_size()));
      const SchemaField& field = *input_->require(fieldOfLeaf(leaf));
      const bool is_plain_column = whole_->manifest().GetParent(&field) == nullptr &&
                                   arrow::is_binary_like(field.field->type()->id());
      if (is_plain_column && isAllDictionaryIds(*chunk)) plan.dictionary_leaves.push_back(leaf);
    }
    if (stored_bytes > ArrowInput::kExpectedBytesMax) {
      plan.ranges.clear();
      plan.stream_buffer_bytes = std::clamp<int64_t>(
          ArrowInput::kExpectedBytesMax / std::ssize(leaves), kStreamBufferBytesMin, kReadBytes);
    }
    // Encoded values may take no room at all, so each counts for its decoded width as well.
    const double row_bytes =
        (decoded_bytes / std::max<double>(static_cast<double>(group.num_rows()), 1)) +
        static_cast<double>(leaves.size() * sizeof(int64_t));
    const auto rows =
        static_cast<int64_t>(std::clamp<double>(kDecodedBytes / row_bytes, 1, kDecodedRowsMax));
    plan.batch_rows = rows > int64_t{kBatchRows} ? rows - (rows % int64_t{kBatchRows}) : rows;
    return plan;
  }

  arrow::Result<const SchemaField*> fieldOfLeaf(int leaf) const {
    const SchemaField* field = nullptr;
    ARROW_RETURN_NOT_OK(whole_->manifest().GetColumnField(leaf, &field));
    return field;
  }

  bool mayHaveNulls(int leaf) const {
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const auto statistics = metadata_->RowGroup(group)->ColumnChunk(leaf)->statistics();
      if (!statistics || !statistics->HasNullCount() || statistics->null_count() > 0) return true;
    }
    return false;
  }

  std::shared_ptr<ArrowInput> input_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  std::unique_ptr<parquet::arrow::FileReader> whole_;  // For the schema. Each group has its own.
};

}  // namespace

std::vector<bool> readParquet(const InputFile& file, RowWriter& rows, const FlushRows& flush) {
  return ParquetFile(file).read(rows, flush);
}

std::vector<SurveyedColumn> surveyParquet(const InputFile& file) {
  return ParquetFile(file).survey();
}

}  // namespace gamay

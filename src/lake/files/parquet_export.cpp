#include "lake/files/parquet_export.h"

#include <arrow/builder.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "common/big_decimal.h"
#include "common/column_id.h"
#include "common/value_text.h"

namespace gamay {
namespace {

constexpr uint64_t kGroupBytesMax = 64 << 20;
constexpr int32_t kDecimalDigits = 18;

class Output final : public arrow::io::OutputStream {
 public:
  explicit Output(WritableFile& file) : file_(file) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    if (status_.ok())
      status_ = file_.append({static_cast<const char*>(data), static_cast<size_t>(size)});
    size_ += size;
    return status_.ok() ? arrow::Status() : arrow::Status::IOError(status_.message());
  }
  arrow::Result<int64_t> Tell() const override { return size_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  WritableFile& file_;
  int64_t size_ = 0;
  Status status_;
};

void require(const arrow::Status& status) {
  if (!status.ok()) fail(ErrorCode::kIoError, "cannot write Parquet: {}", status.message());
}

template <typename T>
T require(arrow::Result<T> result) {
  require(result.status());
  return *std::move(result);
}

std::shared_ptr<arrow::DataType> arrowTypeOf(Type type) {
  if (type.is_array) return arrow::list(arrowTypeOf(type.element()));
  switch (type.id) {
    case TypeId::kBoolean:
      return arrow::boolean();
    case TypeId::kInt:
      return arrow::int32();
    case TypeId::kLong:
      return arrow::int64();
    case TypeId::kFloat:
      return arrow::float32();
    case TypeId::kDouble:
      return arrow::float64();
    case TypeId::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MILLI, "UTC");
    case TypeId::kDate:
      return arrow::date32();
    case TypeId::kDecimal:
      return arrow::decimal128(kDecimalDigits, type.scale);
    case TypeId::kBytes:
      return arrow::binary();
    default:
      return arrow::utf8();
  }
}

void appendRows(const Vector& values, size_t begin, size_t end, arrow::ArrayBuilder& builder) {
  const auto each = [&]<typename Builder>(Builder& typed, const auto& append) {
    for (size_t row = begin; row < end; ++row)
      require(values.isNull(row) ? typed.AppendNull() : append(typed, row));
  };
  const auto copy = [&]<typename Builder, typename T>(T /*form*/, Builder& typed) {
    each(typed, [&](Builder& out, size_t row) { return out.Append(values.at<T>(row)); });
  };
  if (values.type().is_array) {
    return each(static_cast<arrow::ListBuilder&>(builder), [&](auto& lists, size_t row) {
      require(lists.Append());
      appendRows(values.elements(), values.offsets()[row], values.offsets()[row + 1],
                 *lists.value_builder());
      return arrow::Status();
    });
  }
  switch (values.type().id) {
    case TypeId::kUnknown:
      return require(builder.AppendNulls(static_cast<int64_t>(end - begin)));
    case TypeId::kBoolean:
      return each(static_cast<arrow::BooleanBuilder&>(builder),
                  [&](auto& out, size_t row) { return out.Append(values.at<int64_t>(row) != 0); });
    case TypeId::kInt:
      return copy(int64_t(), static_cast<arrow::Int32Builder&>(builder));
    case TypeId::kLong:
      return copy(int64_t(), static_cast<arrow::Int64Builder&>(builder));
    case TypeId::kFloat:
      return copy(0.0, static_cast<arrow::FloatBuilder&>(builder));
    case TypeId::kDouble:
      return copy(0.0, static_cast<arrow::DoubleBuilder&>(builder));
    case TypeId::kTimestamp:
      return copy(int64_t(), static_cast<arrow::TimestampBuilder&>(builder));
    case TypeId::kDate:
      return copy(int64_t(), static_cast<arrow::Date32Builder&>(builder));
    case TypeId::kDecimal:
      return each(static_cast<arrow::Decimal128Builder&>(builder), [&](auto& out, size_t row) {
        return out.Append(arrow::Decimal128(values.at<int64_t>(row)));
      });
    case TypeId::kBigDecimal:
      return each(static_cast<arrow::BinaryBuilder&>(builder), [&](auto& out, size_t row) {
        return out.Append(BigDecimal::decode(values.at<std::string_view>(row)).toString());
      });
    default:
      return copy(std::string_view(), static_cast<arrow::BinaryBuilder&>(builder));
  }
}

}  // namespace

struct ParquetExport::Parts {
  std::shared_ptr<arrow::Schema> schema;
  std::shared_ptr<Output> output;
  std::unique_ptr<parquet::arrow::FileWriter> writer;
  uint64_t held_bytes = 0;  // Before they were encoded.
};

ParquetExport::ParquetExport(std::span<const std::string> names, std::span<const Type> types,
                             WritableFile& output)
    : parts_(std::make_unique<Parts>()) {
  arrow::FieldVector fields;
  std::set<ColumnId> seen;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!seen.insert(columnIdFor(names[i])).second) {
      fail(ErrorCode::kSqlValidation, "two columns are called {}: give one an alias",
           quoteForMessage(names[i]));
    }
    fields.push_back(arrow::field(names[i], arrowTypeOf(types[i])));
  }
  parts_->schema = arrow::schema(std::move(fields));
  parts_->output = std::make_shared<Output>(output);
  parquet::WriterProperties::Builder properties;
  properties.memory_pool(arrow::system_memory_pool())
      ->compression(arrow::Compression::ZSTD)
      ->enable_store_decimal_as_integer()
      ->enable_write_page_index();
  parts_->writer = require(parquet::arrow::FileWriter::Open(
      *parts_->schema, arrow::system_memory_pool(), parts_->output, properties.build()));
}

ParquetExport::~ParquetExport() = default;

void ParquetExport::add(const Batch& rows) {
  if (rows.row_count == 0) return;
  arrow::ArrayVector arrays;
  for (const Vector& values : rows.columns) {
    const auto builder =
        require(arrow::MakeBuilder(arrowTypeOf(values.type()), arrow::system_memory_pool()));
    appendRows(values, 0, rows.row_count, *builder);
    arrays.push_back(require(builder->Finish()));
  }
  if (parts_->held_bytes >= kGroupBytesMax) {
    require(parts_->writer->NewBufferedRowGroup());
    parts_->held_bytes = 0;
  }
  require(parts_->writer->WriteRecordBatch(*arrow::RecordBatch::Make(
      parts_->schema, static_cast<int64_t>(rows.row_count), std::move(arrays))));
  parts_->held_bytes += rows.memoryBytes();
}

uint64_t ParquetExport::bytes() const {
  return require(parts_->output->Tell()) + parts_->held_bytes;
}

void ParquetExport::finish() { require(parts_->writer->Close()); }

}  // namespace gamay

// Decodes the commonest columns of Parquet straight into vectors, without Arrow's arrays between.
#pragma once

#include <parquet/column_reader.h>

#include <optional>

#include "lake/files/file_outline.h"

namespace gamay {

class ParquetLeaf {
 public:
  // Nothing unless the column is in no list, and can be read so as `wanted`. `column` must outlive
  // the result.
  static std::optional<ParquetLeaf> of(const parquet::ColumnDescriptor& column, Type stored,
                                       Type wanted);

  // From the bytes of a statistic. Null if they tell nothing.
  Value boundOf(std::string_view bytes) const;

  // `pages` have the rows of `runs`, in turn. The result may borrow from `owner`.
  // Throws a Failure, or whatever the library does.
  Vector read(std::unique_ptr<parquet::PageReader> pages, bool is_all_ids,
              std::span<const RowRun> runs, const Field& field, Vector& owner) const;

 private:
  ParquetLeaf(const parquet::ColumnDescriptor& column, Type type) : column_(&column), type_(type) {}

  const parquet::ColumnDescriptor* column_;
  Type type_;
  int64_t units_per_value_ = 1;  // Of a timestamp, in a millisecond.
};

}  // namespace gamay

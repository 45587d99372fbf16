// Writes a query's result as a Parquet file.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/batch.h"
#include "storage/file_system.h"

namespace gamay {

// A BIG_DECIMAL is written as text, since its column has no one scale. For one thread. Its
// functions throw a Failure.
class ParquetExport {
 public:
  // `output` must outlive it.
  ParquetExport(std::span<const std::string> names, std::span<const Type> types,
                WritableFile& output);
  ~ParquetExport();

  void add(const Batch& rows);
  // With the rows that it still holds.
  uint64_t bytes() const;
  void finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gamay

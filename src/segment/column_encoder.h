// Chooses how to store a column from what it holds, and makes its sections.
#pragma once

#include <map>
#include <string>

#include "common/vector.h"
#include "segment/dictionary_coding.h"
#include "segment/segment_file.h"
#include "segment/segment_spec.h"

namespace gamay {

struct EncodedColumn {
  ColumnInfo info;
  Encoding encoding{};
  std::map<SectionKind, std::string> sections;

  void addTo(SegmentFileWriter& writer) && {
    writer.addColumn(std::move(info), encoding, std::move(sections));
  }
};

// `rows` is the whole column, in its final order.
EncodedColumn encodeColumn(const Vector& rows, const ColumnSpec& spec);
// For a cache: no slower to scan and much quicker to make, but larger, and with no statistics.
EncodedColumn encodeColumnQuickly(const Vector& rows);

// Whether encodeColumn() could have given a column of `row_count` rows the encoding that it has.
bool encodingSuits(const ColumnInfo& stored, size_t row_count, const ColumnSpec& spec);
// Adds the indexes of `spec` to `column`. `rows` is all of it, as its sealed form reads.
void indexSealedColumn(const Vector& rows, const ColumnSpec& spec, EncodedColumn& column);

// The names of the hidden columns that are computed from `column`, and stored after it.
std::vector<std::string_view> truncatedTimesOf(const ColumnSpec& column, const SegmentSpec& spec);
EncodedColumn encodeTruncatedTime(const Vector& times, std::string_view name);

// For each of `values`, an integer that sorts as it does.
Buffer<int64_t> sortCodes(const Vector& values);

}  // namespace gamay

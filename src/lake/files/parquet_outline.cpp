#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/page_index.h>
#include <parquet/statistics.h>

#include "common/bits.h"
#include "common/value_text.h"
#include "ingest/files/arrow_rows.h"
#include "ingest/files/parquet_parts.h"
#include "lake/files/parquet_leaf.h"
#include "lake/files/value_collector.h"

namespace gamay {
namespace {

using parquet::arrow::SchemaField;
using Shape = LakeField::Shape;

constexpr uint64_t kFirstTailBytes = 8 << 10;
constexpr size_t kTrailerBytes = 8;
constexpr int64_t kStreamBufferBytes = 256 << 10;

std::optional<int32_t> idOf(const arrow::Field& field) {
  const std::string id =
      field.metadata() ? field.metadata()->Get("PARQUET:field_id").ValueOr("") : "";
  const std::optional<int64_t> number = parseInteger(id);
  return number >= 0 ? std::optional(static_cast<int32_t>(*number)) : std::nullopt;
}

ByteRange rangeOf(int64_t offset, int64_t size) {
  return {static_cast<uint64_t>(offset), static_cast<uint64_t>(size)};
}

ByteRange rangeOf(const parquet::ColumnChunkMetaData& chunk) {
  return rangeOf(startOf(chunk), chunk.total_compressed_size());
}

class ParquetOutline final : public FileOutline {
 public:
  explicit ParquetOutline(std::string_view footer) {
    auto size = static_cast<uint32_t>(footer.size());
    metadata_ = parquet::FileMetaData::Make(footer.data(), &size, parquetFileProperties());
    if (metadata_->is_encryption_algorithm_set()) refuseEncryption();
    forgetArrowSchema(*metadata_);
    PARQUET_THROW_NOT_OK(parquet::arrow::SchemaManifest::Make(
        metadata_->schema(), nullptr, parquetArrowProperties(), &manifest_));
    for (const SchemaField& field : manifest_.schema_fields) fields_.push_back(describe(field, 0));
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      if (addPiece(metadata_->RowGroup(group)->num_rows())) groups_.push_back(group);
    }
  }

  [[noreturn]] static void refuseEncryption() {
    fail(ErrorCode::kUnsupported, "encrypted Parquet files are not supported");
  }

  ValueBounds boundsOf(size_t piece, const FieldPath& stored, Type type) const override {
    const std::optional<ParquetLeaf> leaf = leafOf(stored, type);
    if (!leaf) return {};
    const auto statistics = chunkOf(piece, stored)->statistics();
    if (!statistics) return {};
    ValueBounds bounds;
    if (statistics->HasMinMax())
      bounds = {leaf->boundOf(statistics->EncodeMin()), leaf->boundOf(statistics->EncodeMax())};
    if (!statistics->HasNullCount()) return bounds;
    // A NaN reads as null.
    bounds.may_have_nulls = statistics->null_count() != 0 || type.physical() == Physical::kReal;
    bounds.may_have_values = statistics->null_count() != pieces()[piece].row_count;
    return bounds;
  }

  uint64_t bytesOf(size_t piece, const FieldPath& stored) const override {
    uint64_t bytes = 0;
    for (const int leaf : leavesOf(stored))
      bytes += std::max<int64_t>(0, chunkAt(piece, leaf)->total_uncompressed_size());
    return bytes;
  }

  std::vector<ByteRange> pageIndexOf(size_t piece, const FieldPath& stored) const override {
    if (stored.back()->shape != Shape::kPrimitive) return {};
    const auto chunk = chunkOf(piece, stored);
    std::vector<ByteRange> ranges;
    for (const auto& place : {chunk->GetOffsetIndexLocation(), chunk->GetColumnIndexLocation()}) {
      if (!place) break;
      ranges.push_back(rangeOf(place->offset, place->length));
    }
    return ranges;
  }

  std::optional<LiveRows> markPages(size_t piece, const FieldPath& stored, Type type,
                                    const ColumnTest& test, RemoteFile& file) const override {
    const std::optional<ParquetLeaf> leaf = leafOf(stored, type);
    const std::vector<ByteRange> places = pageIndexOf(piece, stored);
    if (!leaf || places.size() < 2) return std::nullopt;
    const std::vector<Page> pages = pagesOf(piece, file.view(places[0]));
    const std::string_view bytes = file.view(places[1]);
    const auto index = parquet::ColumnIndex::Make(descriptorOf(stored), bytes.data(), bytes.size(),
                                                  parquetFileProperties());
    if (!index || index->null_pages().size() != pages.size()) return std::nullopt;

    LiveRows rows(wordsForBits(pieces()[piece].row_count));
    const bool is_real = type.physical() == Physical::kReal;
    for (size_t i = 0; i < pages.size(); ++i) {
      ValueBounds bounds{.may_have_values = !index->null_pages()[i]};
      if (bounds.may_have_values) {
        bounds.min = leaf->boundOf(index->encoded_min_values().at(i));
        bounds.max = leaf->boundOf(index->encoded_max_values().at(i));
        bounds.may_have_nulls =
            is_real || !index->has_null_counts() || index->null_counts().at(i) != 0;
      }
      if (test.mayPass(bounds)) markRun(rows, pages[i].rows.begin, pages[i].rows.end);
    }
    return rows;
  }

  ColumnRead planRead(size_t piece, const FieldPath& stored, const Field& field,
                      const LiveRows* wanted, RemoteFile& file) const override {
    const RowId row_count = pieces()[piece].row_count;
    if (wanted != nullptr && leafOf(stored, field.type)) {
      ColumnRead few = planPages(piece, stored, *wanted, file);
      size_t count = 0;
      for (const RowRun& run : few.runs) count += run.end - run.begin;
      if (areFew(count, row_count)) return few;
    }
    ColumnRead whole{.runs = {{0, row_count}}};
    for (const int leaf : leavesOf(stored)) whole.ranges.push_back(rangeOf(*chunkAt(piece, leaf)));
    return whole;
  }

 private:
  struct Page {
    ByteRange bytes;
    RowRun rows;
  };

  LakeField describe(const SchemaField& source, int depth) {
    ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
    LakeField field{.name = source.field->name(),
                    .id = idOf(*source.field),
                    .number = static_cast<uint32_t>(sources_.size())};
    sources_.push_back(&source);
    if (source.is_leaf()) {
      field.type = typeToHoldArrow(*source.field->type());
      return field;
    }
    const arrow::Type::type kind = source.field->type()->id();
    field.shape = kind == arrow::Type::MAP    ? Shape::kMap
                  : kind == arrow::Type::LIST ? Shape::kList
                                              : Shape::kStruct;
    // Arrow gives a map one child, which has the key and the value.
    for (const SchemaField& child :
         field.shape == Shape::kMap ? source.children.at(0).children : source.children)
      field.children.push_back(describe(child, depth + 1));
    ByteReader::require(field.shape == Shape::kStruct ||
                            field.children.size() == (field.shape == Shape::kMap ? 2 : 1),
                        "a list or map without its fields");
    return field;
  }

  std::vector<int> leavesOf(const FieldPath& stored) const {
    std::vector<int> leaves;
    collectLeaves(*sources_[stored.back()->number], leaves);
    return leaves;
  }
  const parquet::ColumnDescriptor& descriptorOf(const FieldPath& stored) const {
    return *metadata_->schema()->Column(sources_[stored.back()->number]->column_index);
  }
  std::unique_ptr<parquet::ColumnChunkMetaData> chunkAt(size_t piece, int leaf) const {
    return metadata_->RowGroup(groups_[piece])->ColumnChunk(leaf);
  }
  std::unique_ptr<parquet::ColumnChunkMetaData> chunkOf(size_t piece,
                                                        const FieldPath& stored) const {
    return chunkAt(piece, sources_[stored.back()->number]->column_index);
  }
  std::optional<ParquetLeaf> leafOf(const FieldPath& stored, Type type) const {
    if (stored.back()->shape != Shape::kPrimitive) return std::nullopt;
    return ParquetLeaf::of(descriptorOf(stored), stored.back()->type, type);
  }

  std::vector<Page> pagesOf(size_t piece, std::string_view offset_index) const {
    const auto index = parquet::OffsetIndex::Make(offset_index.data(), offset_index.size(),
                                                  parquetFileProperties());
    const RowId row_count = pieces()[piece].row_count;
    std::vector<Page> pages;
    for (const parquet::PageLocation& page : index->page_locations()) {
      const int64_t first = page.first_row_index;
      ByteReader::require(
          pages.empty() ? first == 0 : first >= pages.back().rows.begin && first <= row_count,
          "pages out of order");
      if (!pages.empty()) pages.back().rows.end = static_cast<RowId>(first);
      pages.push_back({rangeOf(page.offset, page.compressed_page_size),
                       {static_cast<RowId>(first), row_count}});
    }
    ByteReader::require(!pages.empty(), "a column with no page");
    return pages;
  }

  // Without an index of the pages, it can only stop early, and so fetches as it goes.
  ColumnRead planPages(size_t piece, const FieldPath& stored, const LiveRows& wanted,
                       RemoteFile& file) const {
    const std::vector<ByteRange> places = pageIndexOf(piece, stored);
    if (places.empty()) return {.runs = {{0, endOfRows(wanted)}}};
    const std::vector<Page> pages = pagesOf(piece, file.view(places[0]));
    const uint64_t start = rangeOf(*chunkOf(piece, stored)).offset;
    ColumnRead plan{.ranges = {{start, pages.front().bytes.offset - start}}};  // Any dictionary.
    for (const auto& [bytes, rows] : pages) {
      bool is_wanted = false;
      for (RowId row = rows.begin; row < rows.end && !is_wanted; ++row) {
        if (wanted[row / 64] == 0) row |= 63;
        is_wanted = testBit(wanted.data(), row);
      }
      if (!is_wanted) continue;
      plan.ranges.push_back(bytes);
      plan.runs.push_back(rows);
    }
    return plan;
  }

  Vector readStored(size_t piece, const FieldPath& stored, const Field& field,
                    const ColumnRead& plan, RemoteFile& file, Vector& owner) const override {
    const auto input = std::make_shared<ArrowInput>(file, "Parquet");
    return input->guard([&] {
      const std::optional<ParquetLeaf> leaf = leafOf(stored, field.type);
      if (!leaf) return readThroughArrow(piece, stored, field, input);
      const auto chunk = chunkOf(piece, stored);
      parquet::ReaderProperties properties = parquetFileProperties();
      std::shared_ptr<parquet::ArrowInputStream> stream;
      std::string joined;
      if (plan.ranges.empty()) {
        properties.enable_buffered_stream();
        properties.set_buffer_size(kStreamBufferBytes);
        stream = properties.GetStream(input, startOf(*chunk), chunk->total_compressed_size());
      } else {
        std::string_view bytes = file.view(plan.ranges.front());
        if (plan.ranges.size() > 1) {
          for (const ByteRange& range : plan.ranges) joined += file.view(range);
          bytes = joined;
        }
        stream = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
      }
      return leaf->read(parquet::PageReader::Open(stream, chunk->num_values(), chunk->compression(),
                                                  properties, descriptorOf(stored)),
                        isAllDictionaryIds(*chunk), plan.runs, field, owner);
    });
  }

  Vector readThroughArrow(size_t piece, const FieldPath& stored, const Field& field,
                          const std::shared_ptr<ArrowInput>& input) const {
    parquet::arrow::FileReaderBuilder builder;
    input->require(builder.Open(input, parquetFileProperties(), metadata_));
    parquet::ArrowReaderProperties properties = parquetArrowProperties();
    properties.set_batch_size(4 * kBatchRows);
    const auto reader = input->require(
        builder.memory_pool(arrow::system_memory_pool())->properties(properties)->Build());
    const auto batches =
        input->require(reader->GetRecordBatchReader({groups_[piece]}, leavesOf(stored)));

    ValueCollector collector(field);
    ArrowColumn copier(collector.writer());
    while (const auto batch = input->require(batches->Next())) {
      input->require(batch->ValidateFull());
      // Each struct on the way has only the one field that was read.
      std::shared_ptr<arrow::Array> array = batch->column(0);
      for (size_t depth = 1; depth < stored.size(); ++depth) {
        if (array->type_id() != arrow::Type::STRUCT)
          fail(ErrorCode::kUnsupported, "the type {} is not supported", array->type()->name());
        array = input->require(static_cast<const arrow::StructArray&>(*array).GetFlattenedField(0));
      }
      if (field.type.is_array) {
        const auto& lists = static_cast<const arrow::ListArray&>(*array);
        for (int64_t row = 0; row < lists.length(); ++row)
          collector.addList(lists.IsNull(row) ? std::nullopt
                                              : std::optional(lists.value_length(row)));
        array = input->require(lists.Flatten());
      }
      copier.start(array);
      copier.add(0, array->length());
      collector.flush();
    }
    return std::move(collector).finish();
  }

  std::shared_ptr<parquet::FileMetaData> metadata_;
  parquet::arrow::SchemaManifest manifest_;
  std::vector<const SchemaField*> sources_;  // By LakeField::number.
  std::vector<int> groups_;                  // By piece.
};

}  // namespace

SizedOutline readParquetOutline(RemoteFile& file) {
  const std::string_view tail = file.tail(kFirstTailBytes);
  if (tail.ends_with("PARE")) ParquetOutline::refuseEncryption();
  if (tail.size() < kTrailerBytes || !tail.ends_with("PAR1"))
    fail(ErrorCode::kCorrupt, "it is no Parquet file, or it is cut short");
  const uint64_t size = ByteReader(tail.substr(tail.size() - kTrailerBytes)).get<uint32_t>();
  ByteReader::require(size + kTrailerBytes <= file.size(), "a footer larger than the file");
  // Thrift's objects are several times their encoding.
  return {std::make_shared<ParquetOutline>(file.tail(size + kTrailerBytes).substr(0, size)),
          10 * size};
}

}  // namespace gamay

#include "common/value_text.h"
#include "ingest/files/orc_column.h"
#include "ingest/files/orc_input.h"
#include "lake/files/file_outline.h"
#include "lake/files/stored_numbers.h"
#include "lake/files/value_collector.h"

namespace gamay {
namespace {

using Shape = LakeField::Shape;

// ORC records only what a stream takes once it is compressed.
constexpr uint64_t kUsualCompression = 4;
constexpr size_t kBytesPerStripeColumn = 256;

ValueBounds boundsIn(const orc::ColumnStatistics& statistics, Type type, uint64_t row_count) {
  const uint64_t count = statistics.getNumberOfValues();
  ValueBounds bounds{.may_have_nulls = count != row_count || type.physical() == Physical::kReal};
  const auto take = [&]<typename Statistics>(const Statistics* own, auto value_of) {
    if (own == nullptr || count == 0 || !own->hasMinimum() || !own->hasMaximum()) return;
    bounds.min = value_of(own->getMinimum());
    bounds.max = value_of(own->getMaximum());
  };
  const auto integer = [&](int64_t number) { return Value::of(type, number); };
  if (type == TypeId::kInt || type == TypeId::kLong) {
    take(dynamic_cast<const orc::IntegerColumnStatistics*>(&statistics), integer);
  } else if (type == TypeId::kDate) {
    take(dynamic_cast<const orc::DateColumnStatistics*>(&statistics), integer);
  } else if (type == TypeId::kString) {
    take(dynamic_cast<const orc::StringColumnStatistics*>(&statistics),
         [&](std::string_view text) { return Value::of(type, text); });
  } else if (const auto* reals = dynamic_cast<const orc::DoubleColumnStatistics*>(&statistics)) {
    // A NaN spoils the extremes, and shows in the sum.
    if (type.physical() == Physical::kReal && reals->hasSum() && !std::isnan(reals->getSum()))
      take(reals, [&](double real) { return storedReal(type, real); });
  }
  return bounds;
}

class OrcOutline final : public FileOutline {
 public:
  explicit OrcOutline(RemoteFile& file) {
    const OpenedOrc opened(file);
    const orc::Reader& reader = *opened.reader;
    ByteReader::require(reader.getType().getKind() == orc::STRUCT, "rows that have no columns");
    tail_ = reader.getSerializedFileTail();
    fields_ = describe(reader.getType(), "", 0).children;

    std::vector<ByteRange> footers;
    for (uint64_t i = 0; i < reader.getNumberOfStripes(); ++i) {
      const auto stripe = reader.getStripe(i);
      footers.push_back({stripe->getOffset() + stripe->getIndexLength() + stripe->getDataLength(),
                         stripe->getFooterLength()});
    }
    file.prefetch(footers);
    opened.input.guard([&] {
      for (uint64_t i = 0; i < footers.size(); ++i) addStripe(reader, i, footers[i]);
    });
  }

  size_t memoryBytes() const {
    return tail_.size() + ((stripes_.size() + 1) * types_.size() * kBytesPerStripeColumn);
  }

  ValueBounds boundsOf(size_t piece, const FieldPath& stored, Type type) const override {
    const Type own = stored.back()->type;
    if (own != type && !(own == TypeId::kInt && type == TypeId::kLong)) return {};
    ValueBounds bounds = stripes_[piece].bounds[stored.back()->number];
    for (Value* end : {&bounds.min, &bounds.max}) {
      if (own != type && !end->isNull()) *end = Value::of(type, end->as<int64_t>());
    }
    return bounds;
  }

  uint64_t bytesOf(size_t piece, const FieldPath& stored) const override {
    uint64_t bytes = 0;
    for (const ByteRange& range : rangesOf(piece, stored)) bytes += range.size;
    return bytes * kUsualCompression;
  }

  ColumnRead planRead(size_t piece, const FieldPath& stored, const Field& /*field*/,
                      const LiveRows* /*wanted*/, RemoteFile& /*file*/) const override {
    return {rangesOf(piece, stored), {{0, pieces()[piece].row_count}}};
  }

 private:
  struct Stripe {
    ByteRange whole;
    ByteRange footer;
    std::vector<std::pair<uint64_t, ByteRange>> streams;  // With their columns.
    std::vector<ValueBounds> bounds;                      // By column.
  };

  LakeField describe(const orc::Type& type, std::string name, int depth) {
    static const std::string kIdKey = "iceberg.id";
    ByteReader::require(depth < kLakeFieldDepthMax, "fields that are nested too deeply");
    LakeField field{.name = std::move(name), .number = static_cast<uint32_t>(type.getColumnId())};
    if (type.hasAttributeKey(kIdKey)) field.id = parseInteger(type.getAttributeValue(kIdKey));
    if (type.getKind() == orc::STRUCT) field.shape = Shape::kStruct;
    if (type.getKind() == orc::LIST) field.shape = Shape::kList;
    if (type.getKind() == orc::MAP) field.shape = Shape::kMap;
    if (field.shape == Shape::kPrimitive) field.type = typeToHoldOrc(type);
    types_.resize(std::max<size_t>(types_.size(), type.getMaximumColumnId() + 1));
    types_[field.number] = {type.getKind() == orc::UNION ? Type() : field.type,
                            type.getMaximumColumnId()};
    for (uint64_t i = 0; field.shape != Shape::kPrimitive && i < type.getSubtypeCount(); ++i) {
      field.children.push_back(describe(*type.getSubtype(i),
                                        field.shape == Shape::kStruct ? type.getFieldName(i) : "",
                                        depth + 1));
    }
    return field;
  }

  void addStripe(const orc::Reader& reader, uint64_t number, ByteRange footer) {
    const auto source = reader.getStripe(number);
    if (!addPiece(source->getNumberOfRows())) return;
    Stripe& stripe =
        stripes_.emplace_back(ByteRange{source->getOffset(), source->getLength()}, footer);
    for (uint64_t i = 0; i < source->getNumberOfStreams(); ++i) {
      const auto stream = source->getStreamInformation(i);
      if (stream->getOffset() < source->getOffset() + source->getIndexLength()) continue;
      stripe.streams.emplace_back(stream->getColumnId(),
                                  ByteRange{stream->getOffset(), stream->getLength()});
    }
    stripe.bounds.resize(types_.size());
    if (!reader.hasCorrectStatistics() || number >= reader.getNumberOfStripeStatistics()) return;
    const auto statistics = reader.getStripeStatistics(number, /*includeRowIndex=*/false);
    for (uint32_t i = 0; i < std::min<size_t>(types_.size(), statistics->getNumberOfColumns());
         ++i) {
      if (types_[i].type == TypeId::kUnknown) continue;
      stripe.bounds[i] =
          boundsIn(*statistics->getColumnStatistics(i), types_[i].type, source->getNumberOfRows());
    }
  }

  // The structs around a field have streams too, for their nulls.
  std::vector<ByteRange> rangesOf(size_t piece, const FieldPath& stored) const {
    const uint32_t first = stored.back()->number;
    std::vector<ByteRange> ranges = {stripes_[piece].footer};
    for (const auto& [column, range] : stripes_[piece].streams) {
      if (column == 0 || (column >= first && column <= types_[first].last_column) ||
          std::ranges::count(stored, column, &LakeField::number) > 0) {
        ranges.push_back(range);
      }
    }
    return ranges;
  }

  Vector readStored(size_t piece, const FieldPath& stored, const Field& field,
                    const ColumnRead& /*plan*/, RemoteFile& file,
                    Vector& /*owner*/) const override {
    const OpenedOrc opened(file, tail_);
    return opened.input.guard([&] {
      const ByteRange stripe = stripes_[piece].whole;
      const auto rows = opened.reader->createRowReader(
          orc::RowReaderOptions().range(stripe.offset, 1).includeTypes({stored.back()->number}));
      const auto whole = rows->createRowBatch(kBatchRows);
      ValueCollector collector(field);
      while (rows->next(*whole)) {
        const orc::Type* type = &rows->getSelectedType();
        const orc::ColumnVectorBatch* batch = whole.get();
        size_t count = whole->numElements;
        ByteReader::require(isSoundOrcBatch(*type, *batch, count), "a damaged stripe");
        // Each struct on the way has only the one field that was read.
        for (size_t depth = 0; depth < stored.size(); ++depth) {
          type = type->getSubtype(0);
          batch = static_cast<const orc::StructVectorBatch*>(batch)->fields.at(0);
        }
        if (field.type.is_array) {
          const auto& lists = static_cast<const orc::ListVectorBatch&>(*batch);
          for (size_t row = 0; row < count; ++row) {
            const bool is_null = lists.hasNulls && lists.notNull[row] == 0;
            collector.addList(is_null ? std::nullopt
                                      : std::optional(lists.offsets[row + 1] - lists.offsets[row]));
          }
          std::tie(type, batch, count) =
              std::tuple(type->getSubtype(0), lists.elements.get(), lists.offsets[count]);
        }
        addOrcColumn(*type, *batch, count, collector.writer());
        collector.flush();
      }
      return std::move(collector).finish();
    });
  }

  struct ColumnType {
    Type type;                 // Unknown where its statistics are of no use.
    uint64_t last_column = 0;  // Of those within it.
  };

  std::string tail_;
  std::vector<ColumnType> types_;  // By column.
  std::vector<Stripe> stripes_;    // By piece.
};

}  // namespace

SizedOutline readOrcOutline(RemoteFile& file) {
  const auto outline = std::make_shared<OrcOutline>(file);
  return {outline, outline->memoryBytes()};
}

}  // namespace gamay

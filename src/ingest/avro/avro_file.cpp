#include "ingest/avro/avro_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/limits.h"
#include "common/value_text.h"
#include "ingest/avro/avro_codec.h"
#include "ingest/avro/avro_row_decoder.h"
#include "ingest/files/byte_stream.h"

namespace gamay {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kMarkerBytes = 16;
constexpr size_t kBlockHeadBytesMax = 20;  // Two longs.
constexpr size_t kHeaderBytesMax = size_t{8} << 20;
constexpr size_t kBatchBytesMax = size_t{16} << 20;

[[noreturn]] void failAsUnreadable(std::string_view cause) {
  fail(ErrorCode::kInvalidArgument, "not a readable Avro file: {}", cause);
}

struct Block {
  uint64_t record_count = 0;
  std::string_view bytes;
};

// Cuts a file into its header and its blocks.
class Container {
 public:
  explicit Container(const InputFile& file) : size_(file.size()), window_(rawStreamOf(file)) {
    const std::string_view bytes = peek(kHeaderBytesMax);
    if (!bytes.starts_with(kMagic)) failAsUnreadable("it does not start as one; check the format");
    AvroInput input(bytes.substr(kMagic.size()));
    if (!catchFailure([&] { readHeader(input); }).ok()) {
      failAsUnreadable(
          fmt::format("its header is cut short, damaged or over {} MiB", kHeaderBytesMax >> 20));
    }
    consume(bytes.size() - input.bytesLeft());
  }

  const std::string& schema() const { return schema_; }
  const std::string& codec() const { return codec_; }

  // Valid until the next call.
  std::optional<Block> next() {
    if (position_ == size_) return std::nullopt;
    const auto require = [start = position_](bool is_sound, std::string_view fault) {
      if (!is_sound) failAsUnreadable(fmt::format("the block at byte {} {}", start, fault));
    };
    require(size_ - position_ > kMarkerBytes, "is cut short");
    const std::string_view head = peek(kBlockHeadBytesMax);
    AvroInput input(head);
    const auto record_count = static_cast<uint64_t>(input.readLong());
    const auto size = static_cast<uint64_t>(input.readLong());
    consume(head.size() - input.bytesLeft());
    require(limits::decompressed_size.allows(size),
            "is damaged or " + limits::decompressed_size.excess());
    require(size + kMarkerBytes <= size_ - position_, "is cut short");
    const std::string_view bytes = peek(size + kMarkerBytes);
    require(bytes.ends_with(marker_), "is damaged: it does not end with the file's marker");
    consume(bytes.size());
    return Block{record_count, bytes.substr(0, size)};
  }

 private:
  void readHeader(AvroInput& input) {
    input.forEachItem([&] {
      const std::string_view key = input.readSized();
      const std::string_view value = input.readSized();
      if (key == "avro.schema") schema_ = value;
      if (key == "avro.codec") codec_ = value;
    });
    marker_ = input.readRaw(kMarkerBytes);
  }

  // That many bytes, or all that are left.
  std::string_view peek(size_t count) {
    window_.extendTo(count);
    return window_.bytes().substr(0, count);
  }

  void consume(size_t count) {
    window_.consume(count);
    position_ += count;
  }

  const uint64_t size_;
  ByteWindow window_;
  uint64_t position_ = 0;
  std::string schema_;
  std::string codec_ = "null";
  std::string marker_;  // Ends each block.
};

// Has no branch but this one and perhaps null, if it is a union.
const AvroType* onlyBranch(const AvroType& type) {
  if (type.kind != AvroKind::kUnion) return &type;
  const auto has_values = [](const AvroType* branch) { return branch->kind != AvroKind::kNull; };
  if (std::ranges::count_if(type.children, has_values) != 1) return nullptr;
  return *std::ranges::find_if(type.children, has_values);
}

TypeId typeOfValues(const AvroType& type) {
  switch (type.kind) {
    case AvroKind::kBoolean:
      return TypeId::kBoolean;
    case AvroKind::kInt:
      return TypeId::kInt;
    case AvroKind::kLong:
      return TypeId::kLong;
    case AvroKind::kFloat:
      return TypeId::kFloat;
    case AvroKind::kDouble:
      return TypeId::kDouble;
    case AvroKind::kBytes:
      return TypeId::kBytes;
    case AvroKind::kDecimal:
    case AvroKind::kBigDecimal:
      return TypeId::kBigDecimal;
    case AvroKind::kDate:
      return TypeId::kDate;
    case AvroKind::kInstant:
      return TypeId::kTimestamp;
    case AvroKind::kDuration:
    case AvroKind::kRecord:
    case AvroKind::kArray:
    case AvroKind::kMap:
      return TypeId::kJson;
    case AvroKind::kUnion:
      return onlyBranch(type) == nullptr ? TypeId::kString : typeOfValues(*onlyBranch(type));
    default:
      return TypeId::kString;
  }
}

SurveyedColumn surveyField(const std::string& name, const AvroType& field) {
  SurveyedColumn column{.name = name, .type = typeOfValues(field)};
  const AvroType* const only = onlyBranch(field);
  if (only != nullptr && only->kind == AvroKind::kArray) {
    column.type = typeToHoldListOf(typeOfValues(*only->children.front()));
  }
  const auto is_null = [](const AvroType* type) { return type->kind == AvroKind::kNull; };
  column.has_nulls = field.kind == AvroKind::kUnion ? std::ranges::any_of(field.children, is_null)
                                                    : is_null(&field);
  return column;
}

}  // namespace

std::vector<bool> readAvro(const InputFile& file, RowWriter& rows, const FlushRows& flush) {
  Container container(file);
  const AvroSchema schema(container.schema());
  AvroCodec codec(container.codec());
  AvroRowDecoder decoder(schema, rows);
  if (std::ranges::count(decoder.columnsPresent(), true) == 0) {
    const std::string names = fmt::to_string(fmt::join(schema.root().names, ", "));
    failForLackOfColumns(rows, fmt::format("it has {}", quoteForMessage(names)));
  }

  uint64_t row = 1;
  size_t batch_bytes = 0;
  const auto read_block = [&](const Block& block) {
    AvroInput input(codec.decompress(block.bytes));
    input.expectValues(block.record_count);
    for (const uint64_t end = row + block.record_count; row < end; ++row) {
      const size_t bytes_before = input.bytesLeft();
      decoder.addValues(input);
      rows.endRow();
      batch_bytes += bytes_before - input.bytesLeft();
      if (rows.rowCount() == kBatchRows || batch_bytes >= kBatchBytesMax) {
        flush();
        batch_bytes = 0;
      }
    }
    if (input.bytesLeft() > 0) AvroInput::failAsDamaged("a block holds more than its records");
  };
  while (const std::optional<Block> block = container.next()) {
    const Status status = catchFailure([&] { read_block(*block); });
    if (!status.ok()) failIfError(status.withContext(fmt::format("row {}", row)));
  }
  return decoder.columnsPresent();
}

void forEachAvroRecord(const InputFile& file, const std::function<void(const AvroValue&)>& visit) {
  Container container(file);
  const AvroSchema schema(container.schema());
  AvroCodec codec(container.codec());
  while (const std::optional<Block> block = container.next()) {
    AvroInput input(codec.decompress(block->bytes));
    input.expectValues(block->record_count);
    for (uint64_t i = 0; i < block->record_count; ++i) visit(AvroValue::read(schema.root(), input));
    if (input.bytesLeft() > 0) AvroInput::failAsDamaged("a block holds more than its records");
  }
}

std::vector<SurveyedColumn> surveyAvro(const InputFile& file) {
  const AvroSchema schema(Container(file).schema());
  const AvroType* const record = onlyBranch(schema.root());
  if (record == nullptr) {
    fail(ErrorCode::kUnsupported, "the file holds several kinds of record; write a schema for it");
  }
  std::vector<SurveyedColumn> columns;
  columns.reserve(record->names.size());
  for (size_t i = 0; i < record->names.size(); ++i) {
    columns.push_back(surveyField(record->names[i], *record->children[i]));
  }
  return columns;
}

}  // namespace gamay

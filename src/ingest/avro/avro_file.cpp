#include "ingest/avro/avro_file.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/avro/avro_codec.h"
#include "ingest/avro/avro_row_decoder.h"

namespace gamay {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kMarkerBytes = 16;
constexpr size_t kBlockHeadBytesMax = 20;  // Two longs.
constexpr size_t kReadBytes = size_t{8} << 20;
constexpr size_t kBatchBytesMax = size_t{16} << 20;

[[noreturn]] void failAsUnreadable(std::string_view cause) {
  fail(ErrorCode::kInvalidArgument, "not a readable Avro file: {}", cause);
}

// Reads a file from start to end, in few and large reads.
class Window {
 public:
  explicit Window(const InputFile& file) : file_(file) {}

  uint64_t position() const { return start_ + skipped_; }
  uint64_t bytesLeft() const { return file_.size() - position(); }

  // The next `size` bytes, or all that are left. Valid until the next peek().
  std::string_view peek(size_t size) {
    size = std::min<uint64_t>(size, bytesLeft());
    if (skipped_ + size > bytes_.size()) {
      bytes_.erase(0, skipped_);
      start_ += std::exchange(skipped_, 0);
      const size_t kept = bytes_.size();
      bytes_.resize(std::min<uint64_t>(std::max(size, kReadBytes), bytesLeft()));
      failIfError(file_.read(start_ + kept, std::span(bytes_).subspan(kept)));
    }
    return std::string_view(bytes_).substr(skipped_, size);
  }
  // Over bytes that were peeked at.
  void skip(size_t size) { skipped_ += size; }

 private:
  const InputFile& file_;
  std::string bytes_;
  uint64_t start_ = 0;  // Of bytes_ in the file.
  size_t skipped_ = 0;
};

struct Header {
  std::string schema;
  std::string codec = "null";
  std::string marker;  // Ends each block.
};

Header readHeader(Window& window) {
  const std::string_view bytes = window.peek(kReadBytes);
  if (!bytes.starts_with(kMagic)) failAsUnreadable("it does not start as one; check the format");
  AvroInput input(bytes.substr(kMagic.size()));
  Header header;
  const Status status = catchFailure([&] {
    input.forEachItem([&] {
      const std::string_view key = input.readSized();
      const std::string_view value = input.readSized();
      if (key == "avro.schema") header.schema = value;
      if (key == "avro.codec") header.codec = value;
    });
    header.marker = input.readRaw(kMarkerBytes);
  });
  if (!status.ok()) {
    failAsUnreadable(
        fmt::format("its header is cut short, damaged or over {} MiB", kReadBytes >> 20));
  }
  window.skip(bytes.size() - input.bytesLeft());
  return header;
}

struct Block {
  uint64_t record_count = 0;
  std::string_view bytes;
};

Block readBlock(Window& window, std::string_view marker) {
  const uint64_t position = window.position();
  const auto require = [&](bool is_sound, std::string_view fault) {
    if (!is_sound) failAsUnreadable(fmt::format("the block at byte {} {}", position, fault));
  };
  require(window.bytesLeft() > kMarkerBytes, "is cut short");
  const std::string_view head = window.peek(kBlockHeadBytesMax);
  AvroInput input(head);
  const auto record_count = static_cast<uint64_t>(input.readLong());
  const auto size = static_cast<uint64_t>(input.readLong());
  window.skip(head.size() - input.bytesLeft());
  require(size <= kAvroBlockBytesMax,
          fmt::format("is damaged or over {} MiB", kAvroBlockBytesMax >> 20));
  require(size + kMarkerBytes <= window.bytesLeft(), "is cut short");
  const std::string_view bytes = window.peek(size + kMarkerBytes);
  require(bytes.ends_with(marker), "is damaged: it does not end with the file's marker");
  window.skip(bytes.size());
  return {record_count, bytes.substr(0, size)};
}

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
    const Type element = typeOfValues(*only->children.front());
    if (element != TypeId::kJson && element != TypeId::kBigDecimal) column.type = element.array();
  }
  if (column.type == TypeId::kTimestamp) column.time_format = "TIMESTAMP";
  const auto is_null = [](const AvroType* type) { return type->kind == AvroKind::kNull; };
  column.has_nulls = field.kind == AvroKind::kUnion ? std::ranges::any_of(field.children, is_null)
                                                    : is_null(&field);
  return column;
}

}  // namespace

std::vector<bool> readAvro(const InputFile& file, RowWriter& rows, const FlushRows& flush) {
  Window window(file);
  const Header header = readHeader(window);
  const AvroSchema schema(header.schema);
  AvroCodec codec(header.codec);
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
  while (window.bytesLeft() > 0) {
    const Block block = readBlock(window, header.marker);
    const Status status = catchFailure([&] { read_block(block); });
    if (!status.ok()) failIfError(status.withContext(fmt::format("row {}", row)));
  }
  return decoder.columnsPresent();
}

std::vector<SurveyedColumn> surveyAvro(const InputFile& file) {
  Window window(file);
  const AvroSchema schema(readHeader(window).schema);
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

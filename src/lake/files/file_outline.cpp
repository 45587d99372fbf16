#include "lake/files/file_outline.h"

#include "ingest/logical_text.h"
#include "lake/files/json_reshaping.h"

namespace gamay {
namespace {

// Early writers of Iceberg left UUIDs unmarked.
Vector uuidsOf(const Vector& bytes, const Field& field) {
  Vector texts(field.type);
  std::string text;
  for (size_t row = 0; row < bytes.size(); ++row) {
    if (bytes.isNull(row)) {
      texts.pushValue(field.default_value);
      texts.markLastNull();
      continue;
    }
    const auto uuid = bytes.at<std::string_view>(row);
    ByteReader::require(uuid.size() == kUuidBytes, "a UUID of another size");
    text.clear();
    appendUuid(text, std::span(uuid).first<kUuidBytes>());
    texts.push(text);
  }
  return texts;
}

}  // namespace

bool FileOutline::addPiece(uint64_t row_count) {
  if (row_count > kSegmentValuesMax)
    fail(ErrorCode::kUnsupported, "a row group has over {} rows", kSegmentValuesMax);
  if (row_count == 0) return false;
  pieces_.push_back({row_count_, static_cast<RowId>(row_count)});
  row_count_ += row_count;
  return true;
}

Vector FileOutline::read(size_t piece, const FieldPath& stored, const LakeColumn& column,
                         const ColumnRead& plan, RemoteFile& file, Vector& owner) const {
  const LakeField& source = column.source();
  const bool is_bare_uuid =
      source.form == LakeField::Form::kUuid && stored.back()->type == TypeId::kBytes;
  Vector values = readStored(piece, stored,
                             is_bare_uuid ? plainField(source.name, TypeId::kBytes) : column.field,
                             plan, file, owner);
  ByteReader::require(values.size() == plan.runs.back().end, "a column with a wrong count of rows");
  if (is_bare_uuid) return uuidsOf(values, column.field);
  if (column.field.type == TypeId::kJson && !hasSameNames(*stored.back(), source))
    return reshapeJson(values, *stored.back(), source);
  return values;
}

CacheKey keyOfOutline(const CacheKey& file, FileLayout layout) {
  return file.with(CacheKey::Part::kOutline).with(static_cast<uint64_t>(layout));
}

std::shared_ptr<const FileOutline> outlineOf(const LakeAccess& access, const StoredFile& file) {
  const CacheKey key = keyOfOutline(access.keyOf(file), file.layout);
  if (auto known = access.memory().find<FileOutline>(key)) return known;
  return namingFile(file.location, [&] {
    RemoteFile bytes = access.open(file);
    auto [outline, memory_bytes] =
        (file.layout == FileLayout::kOrc ? readOrcOutline : readParquetOutline)(bytes);
    return access.memory().keep(key, std::move(outline), memory_bytes);
  });
}

void withColumnsOf(const LakeAccess& access, const StoredFile& file, const FileOutline& outline,
                   size_t piece, std::span<const LakeColumn* const> columns,
                   const std::map<ColumnId, Value>& constants, const VisitColumns& visit) {
  RemoteFile bytes = access.open(file);
  std::vector<Vector> owners(columns.size());
  std::vector<Vector> values;
  for (const LakeColumn* column : columns) {
    const FieldPath stored = column->findIn(outline.fields());
    if (stored.empty()) {
      const auto constant = constants.find(column->id);
      Vector& same = values.emplace_back(column->field.type);
      while (same.size() < outline.pieces()[piece].row_count)
        constant == constants.end() ? same.pushNull() : same.pushValue(constant->second);
      continue;
    }
    const ColumnRead plan = outline.planRead(piece, stored, column->field, nullptr, bytes);
    bytes.prefetch(plan.ranges);
    values.push_back(outline.read(piece, stored, *column, plan, bytes, owners[values.size()]));
  }
  visit(values);
}

void forEachPieceOf(const LakeAccess& access, const StoredFile& file,
                    std::span<const LakeColumn* const> columns, const VisitColumns& visit) {
  const std::shared_ptr<const FileOutline> outline = outlineOf(access, file);
  namingFile(file.location, [&] {
    for (size_t piece = 0; piece < outline->pieces().size(); ++piece)
      withColumnsOf(access, file, *outline, piece, columns, {}, visit);
  });
}

}  // namespace gamay

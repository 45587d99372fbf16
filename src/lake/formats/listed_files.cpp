#include "lake/formats/listed_files.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "common/value_text.h"
#include "lake/files/file_outline.h"
#include "lake/files/stored_numbers.h"

namespace gamay {
namespace {

using Shape = LakeField::Shape;
using Outlines = std::vector<std::shared_ptr<const FileOutline>>;

constexpr size_t kFootersMax = 1000;

// Ids are dropped, since nothing makes them agree from file to file.
void addFields(std::span<const LakeField> own, bool by_position, std::vector<LakeField>& all) {
  for (size_t i = 0; i < own.size(); ++i) {
    const LakeField& field = own[i];
    const auto has_its_name = [&](const LakeField& each) {
      return absl::EqualsIgnoreCase(each.name, field.name);
    };
    const size_t at = by_position ? i : std::ranges::find_if(all, has_its_name) - all.begin();
    if (at == all.size()) all.push_back({.name = field.name});
    LakeField& known = all[at];
    if (known.shape == Shape::kPrimitive && known.type == TypeId::kUnknown)
      known.shape = field.shape;
    // Where they cannot agree, reading the file says so.
    if (known.shape != field.shape) continue;
    if (widensTo(known.type, field.type)) known.type = field.type;
    addFields(field.children, field.shape != Shape::kStruct, known.children);
  }
}

// Of all the files, or of a sample. A damaged one is left to fail the queries that need it.
Outlines readOutlines(const LakeAccess& access, std::span<const LakeFile> files, bool needs_one) {
  Outlines outlines(files.size());
  const size_t count = std::min(files.size(), kFootersMax);
  std::vector<Status> faults(count);
  access.fetcher.forEach(count, [&](size_t i) {
    const size_t at = files.size() - 1 - (i * files.size() / count);
    faults[i] = catchFailure([&] { outlines[at] = outlineOf(access, files[at].stored); });
    if (faults[i].code() != ErrorCode::kCorrupt) failIfError(faults[i]);
  });
  if (needs_one && count > 0 && std::ranges::none_of(faults, &Status::ok))
    failIfError(faults.front());
  return outlines;
}

ValueBounds boundsOfAllPieces(const FileOutline& outline, const LakeColumn& column) {
  const Result<FieldPath> stored = catchFailure([&] { return column.findIn(outline.fields()); });
  if (!stored.ok()) return {};
  if (stored->empty()) return {.may_have_values = false};
  ValueBounds all{.may_have_nulls = false, .may_have_values = false};
  for (size_t piece = 0; piece < outline.pieces().size(); ++piece) {
    ValueBounds own = outline.boundsOf(piece, *stored, column.field.type);
    all.may_have_nulls = all.may_have_nulls || own.may_have_nulls;
    if (!own.may_have_values) continue;
    const bool is_first = !std::exchange(all.may_have_values, true);
    if (is_first || own.min < all.min) all.min = std::move(own.min);
    if (is_first || own.max.isNull() || (!all.max.isNull() && all.max < own.max))
      all.max = std::move(own.max);
  }
  return all;
}

std::string versionOf(const ListedTable& table) {
  ByteWriter content;
  for (const LakeFile& file : table.files) content.put(file.contentId());
  for (const std::vector<LakeField>& fields : {table.fields, table.partition_fields}) {
    if (!fields.empty()) content.put(LakeSchema(fields, false).fingerprint());
  }
  return fmt::format("{:x}", checksumOf(content.bytes()));
}

}  // namespace

SharedSnapshot describeListedFiles(const SnapshotRequest& request, ListedTable table) {
  LakeSnapshot snapshot{table.location, versionOf(table)};
  if (request.isAnsweredBy(snapshot.version)) return request.previous;
  const bool needs_fields = table.fields.empty();
  if (needs_fields && table.files.empty()) {
    if (!request.previous)
      fail(ErrorCode::kNotFound, "{} has no data file to take the columns from", table.location);
    snapshot.schema = request.previous->schema;
    return std::make_shared<const LakeSnapshot>(std::move(snapshot));
  }

  const Outlines outlines = readOutlines(request.access, table.files, needs_fields);
  double rows = 1;
  double bytes = 1;
  for (size_t i = 0; i < outlines.size(); ++i) {
    if (!outlines[i]) continue;
    if (needs_fields) addFields(outlines[i]->fields(), /*by_position=*/false, table.fields);
    rows += static_cast<double>(outlines[i]->rowCount());
    bytes += static_cast<double>(table.files[i].stored.size_bytes);
  }
  for (const std::string& key : table.stored_partition_columns)
    std::ranges::stable_partition(table.fields,
                                  [&](const LakeField& each) { return each.name != key; });
  for (LakeField& key : table.partition_fields) {
    std::erase_if(table.fields, [&](const LakeField& each) {
      return absl::EqualsIgnoreCase(each.name, key.name);
    });
    table.fields.push_back(std::move(key));
  }
  snapshot.schema =
      std::make_shared<const LakeSchema>(std::move(table.fields), request.lists_as_json);

  for (size_t i = 0; i < outlines.size(); ++i) {
    LakeFile& file = table.files[i];
    file.is_count_exact = outlines[i] != nullptr;
    file.row_count =
        outlines[i]
            ? outlines[i]->rowCount()
            : 1 + static_cast<uint64_t>(static_cast<double>(file.stored.size_bytes) * rows / bytes);
    for (const LakeColumn& column : snapshot.schema->columns()) {
      if (outlines[i] && column.hasOrder() && !file.constants.contains(column.id))
        file.bounds[column.id] = namingFile(
            file.stored.location, [&] { return boundsOfAllPieces(*outlines[i], column); });
    }
    snapshot.files.push_back(std::make_shared<const LakeFile>(std::move(file)));
  }
  return std::make_shared<const LakeSnapshot>(std::move(snapshot));
}

bool isHiddenFile(std::string_view folder, std::string_view location) {
  for (size_t at = folder.size(); at < location.size(); at = location.find('/', at + 1)) {
    const std::string_view name = location.substr(at + 1, location.find('/', at + 1) - at - 1);
    // A partition's column may begin so.
    if (name.starts_with('.') || (name.starts_with('_') && !absl::StrContains(name, '=')))
      return true;
  }
  return location.ends_with("_$folder$");
}

Value partitionValueOf(const LakeField& field, std::optional<std::string_view> text) {
  if (!text) return Value::null(field.type);
  if (field.type == TypeId::kBytes) return Value::of(field.type, *text);
  const bool lacks_offset =
      field.type == TypeId::kTimestamp && text->find_last_of("Z+-") < sizeof("yyyy-MM-");
  std::string spelling(*text);
  if (lacks_offset) {
    std::ranges::replace(spelling, ' ', 'T');
    spelling += absl::StrContains(spelling, 'T') ? "Z" : "T00:00Z";
  }
  const Result<Value> value = parseValue(field.type, spelling);
  failIfError(
      value.status().withContext(fmt::format("partition column {}", quoteForMessage(field.name))));
  return field.type.physical() == Physical::kReal ? storedReal(field.type, value->as<double>())
                                                  : *value;
}

}  // namespace gamay

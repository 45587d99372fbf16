#include "cluster/view_parts.h"

#include <absl/strings/escaping.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <unordered_map>

#include "cluster/dimension_version.h"
#include "common/bytes.h"
#include "common/checksum.h"
#include "common/hash.h"
#include "common/view_database.h"

namespace gamay {
namespace {

constexpr const char* kMarkKey = "view";
constexpr uint8_t kMarkVersion = 1;

bool isRead(const TableState& table, const SegmentRecord& record) {
  return record.phase == SegmentPhase::kDurable && record.file && table.isVisible(record);
}

PartMark readMark(std::string_view bytes, uint32_t row_count) {
  ByteReader in(bytes);
  ByteReader::require(in.get<uint8_t>() == kMarkVersion && in.get<uint32_t>() == row_count,
                      "another mark");
  PartMark mark{.part = in.get<uint64_t>(),
                .segment_count = in.get<uint32_t>(),
                .dimensions_version = in.get<uint64_t>()};
  const std::string_view facts = in.getText();
  for (size_t bit = 0; bit < std::min(facts.size() * 8, mark.facts.bits.size()); ++bit) {
    mark.facts.bits[bit] = ((facts[bit / 8] >> (bit % 8)) & 1) != 0;
  }
  for (uint32_t left = in.getCount(); left > 0; --left) {
    mark.covered.push_back({.identity = in.get<uint64_t>(), .live_rows = in.get<uint64_t>()});
  }
  return mark;
}

}  // namespace

std::string storageNameOf(const ViewShape& shape) {
  return fmt::format("{}.v{}", kViewDatabase, idText(shape.signature));
}

bool isStorageName(std::string_view name) {
  return absl::ConsumePrefix(&name, kViewDatabase) && absl::ConsumePrefix(&name, ".v") &&
         parseTableId(name).has_value();
}

std::vector<FactSegment> factSegmentsOf(const TableState& table) {
  const uint64_t reading =
      mixBits(static_cast<uint64_t>(table.definition->id)) + derivationsOf(*table.definition);
  std::vector<FactSegment> segments;
  for (const auto& [name, segment] : table.segments) {
    const SegmentRecord& record = segment->record;
    if (isRead(table, record)) {
      segments.push_back(
          {&table, segment.get(), mixBits(reading + checksumOf(name)) + record.file->checksum});
    }
  }
  return segments;
}

uint64_t versionOfAll(std::span<const TableState* const> dimensions) {
  uint64_t version = 0;
  for (const TableState* table : dimensions)
    version = mixBits(version + static_cast<uint64_t>(dimensionVersionOf(*table)));
  return version;
}

void PartMark::putOn(SegmentFile& file) const {
  std::string fact_bytes;
  for (size_t bit = 0; bit < facts.bits.size(); ++bit) {
    if (!facts.bits[bit]) continue;
    fact_bytes.resize((bit / 8) + 1);
    fact_bytes.back() = static_cast<char>(fact_bytes.back() | (1 << (bit % 8)));
  }
  ByteWriter out;
  out.put(kMarkVersion);
  out.put(file.row_count);
  out.put(part);
  out.put(segment_count);
  out.put(dimensions_version);
  out.putText(fact_bytes);
  out.put(static_cast<uint32_t>(covered.size()));
  for (const Covered& each : covered) {
    out.put(each.identity);
    out.put(each.live_rows);
  }
  file.marks[kMarkKey] = absl::Base64Escape(out.bytes());
}

std::optional<PartMark> PartMark::of(const SegmentFile& file) {
  const auto found = file.marks.find(kMarkKey);
  std::string bytes;
  if (found == file.marks.end() || !absl::Base64Unescape(found->second, &bytes))
    return std::nullopt;
  Result<PartMark> mark = catchFailure([&] { return readMark(bytes, file.row_count); });
  return mark.ok() ? std::optional(*std::move(mark)) : std::nullopt;
}

std::vector<ViewPart> partsOf(const TableState& storage, std::span<const FactSegment> facts,
                              uint64_t dimensions_version) {
  std::vector<ViewPart> parts;
  std::unordered_map<uint64_t, size_t> positions;
  for (const auto& [name, segment] : storage.segments) {
    if (!isRead(storage, segment->record)) continue;
    PartMark mark = PartMark::of(*segment->record.file).value_or(PartMark());
    const auto [position, is_new] = positions.try_emplace(mark.part, parts.size());
    ViewPart& part = is_new ? parts.emplace_back(std::move(mark)) : parts[position->second];
    part.segments.push_back(segment.get());
    part.row_count += segment->record.file->row_count;
  }

  std::unordered_map<uint64_t, FactSegment> uncovered;
  for (const FactSegment& fact : facts) uncovered.emplace(fact.identity, fact);
  const auto is_uncovered = [&](const PartMark::Covered& each) {
    return uncovered.contains(each.identity);
  };
  for (ViewPart& part : parts) {
    const PartMark& mark = part.mark;
    if (mark.segment_count != part.segments.size() ||
        mark.dimensions_version != dimensions_version ||
        !std::ranges::all_of(mark.covered, is_uncovered)) {
      continue;
    }
    for (const PartMark::Covered& each : mark.covered) {
      part.facts.push_back(uncovered.extract(each.identity).mapped());
      part.fact_row_count += part.facts.back().segment->record.file->row_count;
    }
  }
  return parts;
}

}  // namespace gamay

#include "lake/lake_read.h"

#include <algorithm>
#include <unordered_map>

namespace gamay {
namespace {

constexpr uint32_t kVersion = 1;

void putStored(const StoredFile& file, ByteWriter& out) {
  out.putText(file.location);
  out.put(file.size_bytes);
  out.putText(file.tag);
  out.put(file.modified_ms);
  out.put(file.layout);
}

StoredFile getStored(ByteReader& in) {
  return {std::string(in.getText()), in.get<uint64_t>(), std::string(in.getText()),
          in.get<int64_t>(), in.getEnum(FileLayout::kOrc)};
}

void putEach(const auto& items, ByteWriter& out, const auto& put) {
  out.put(static_cast<uint32_t>(items.size()));
  for (const auto& item : items) put(item);
}

void getEach(ByteReader& in, const auto& get) {
  for (uint32_t left = in.getCount(); left > 0; --left) get();
}

ColumnId getColumn(ByteReader& in) { return ColumnId{in.get<uint64_t>()}; }

// Many data files share a delete file, so each is written where it is first met.
class SegmentEncoder {
 public:
  SegmentEncoder(std::span<const ColumnId> columns, ByteWriter& out)
      : columns_(columns), out_(out) {}

  void operator()(const std::shared_ptr<const LakeSegment>& segment) const {
    const LakeFile& file = *segment->file;
    putStored(file.stored, out_);
    out_.put(file.row_count);
    out_.put(file.is_count_exact);
    putEach(file.constants, out_, [&](const auto& constant) {
      out_.put(constant.first);
      out_.putValue(constant.second);
    });
    for (const ColumnId column : columns_) {
      const ValueBounds bounds = file.boundsOf(column);
      out_.putValue(bounds.min);
      out_.putValue(bounds.max);
      out_.put(bounds.may_have_nulls);
      out_.put(bounds.may_have_values);
    }
    putEach(file.buckets, out_, [&](const HashBucket& bucket) {
      out_.put(bucket.column);
      out_.put(bucket.count);
      out_.put(bucket.number);
    });
    putEach(file.deletes, out_, [&](const auto& each) { putDelete(*each); });
    putEach(segment->sides, out_, [&](const SideFile& side) {
      out_.put(side.kind);
      out_.put(side.column);
      out_.put(side.file.table);
      out_.putText(side.file.name);
      out_.put(side.file.size_bytes);
      out_.put(side.file.checksum);
    });
  }

 private:
  void putDelete(const DeleteFile& file) const {
    const auto [entry, is_new] =
        numbers_.try_emplace(&file, static_cast<uint32_t>(numbers_.size()));
    out_.put(entry->second);
    if (!is_new) return;
    putStored(file.stored, out_);
    out_.put(file.keys != nullptr);
    if (file.keys) file.keys->write(out_);
  }

  const std::span<const ColumnId> columns_;
  ByteWriter& out_;
  mutable std::unordered_map<const DeleteFile*, uint32_t> numbers_;
};

LakeSegment getSegment(ByteReader& in, std::span<const ColumnId> columns,
                       std::vector<std::shared_ptr<const DeleteFile>>& deletes) {
  LakeFile file{getStored(in), in.get<uint64_t>(), in.get<bool>()};
  getEach(in, [&] { file.constants.insert({getColumn(in), in.getValue()}); });
  for (const ColumnId column : columns)
    file.bounds[column] = {in.getValue(), in.getValue(), in.get<bool>(), in.get<bool>()};
  getEach(in, [&] {
    file.buckets.push_back({getColumn(in), in.get<int32_t>(), in.get<int32_t>()});
    ByteReader::require(file.buckets.back().count > 0, "a hash with no bucket");
  });
  getEach(in, [&] {
    const auto number = in.get<uint32_t>();
    ByteReader::require(number <= deletes.size(), "an unknown delete file");
    if (number == deletes.size()) {
      deletes.push_back(std::make_shared<const DeleteFile>(
          DeleteFile{getStored(in), in.get<bool>() ? LakeSchema::read(in) : nullptr}));
    }
    file.deletes.push_back(deletes[number]);
  });
  LakeSegment segment{std::make_shared<const LakeFile>(std::move(file))};
  getEach(in, [&] {
    segment.sides.push_back(
        {in.getEnum(SideKind::kColumn),
         getColumn(in),
         {in.get<uint64_t>(), std::string(in.getText()), in.get<uint64_t>(), in.get<uint64_t>()}});
  });
  return segment;
}

}  // namespace

std::string LakeRead::encode() const {
  ByteWriter out;
  out.put(kVersion);
  out.put(source_id);
  schema->write(out);
  putEach(columns, out, [&](ColumnId column) { out.put(column); });
  putEach(segments, out, SegmentEncoder(columns, out));
  return out.take();
}

LakeRead LakeRead::decode(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.get<uint32_t>() != kVersion)
    fail(ErrorCode::kUnsupported, "a newer node has described these lake files; upgrade this one");
  LakeRead read{in.get<uint64_t>(), LakeSchema::read(in)};
  getEach(in, [&] { read.columns.push_back(getColumn(in)); });
  std::vector<std::shared_ptr<const DeleteFile>> deletes;
  getEach(in, [&] {
    read.segments.push_back(
        std::make_shared<const LakeSegment>(getSegment(in, read.columns, deletes)));
  });
  return read;
}

}  // namespace gamay

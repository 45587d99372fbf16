// A lake table with one of its metadata files replaced. No store but the scratch folder is allowed.
#include <absl/strings/str_replace.h>

#include "fuzz/avro_samples.h"
#include "fuzz/fuzz_target.h"
#include "lake/catalogs/hive_types.h"
#include "lake/formats/snapshot_request.h"
#include "lake/lake_read.h"
#include "support/fake_file_system.h"

namespace gamay::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::string_view kIcebergMetadata = R"j({"format-version": 2, "location": "$ROOT/iceberg",
  "current-schema-id": 0, "schemas": [{"schema-id": 0, "type": "struct", "fields": [
    {"id": 1, "name": "n", "type": "long"}, {"id": 2, "name": "at", "type": "timestamptz"},
    {"id": 3, "name": "d", "type": "decimal(9, 2)"}, {"id": 4, "name": "s", "type": {"type": "struct",
     "fields": [{"id": 5, "name": "l", "type": {"type": "list", "element-id": 6, "element": "string"}}]}}]}],
  "default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": [
    {"source-id": 1, "transform": "truncate[10]"}, {"source-id": 2, "transform": "month"}]}],
  "properties": {"schema.name-mapping.default": "[{\"field-id\": 1, \"names\": [\"n\"]}]"},
  "current-snapshot-id": 7, "refs": {"main": {"snapshot-id": 7}},
  "snapshots": [{"snapshot-id": 7, "timestamp-ms": 5, "manifest-list": "$ROOT/iceberg/list.avro"}]})j";

constexpr std::string_view kManifestListSchema = R"({"type": "record", "name": "M", "fields": [
  {"name": "manifest_path", "type": "string"}, {"name": "manifest_length", "type": "long"},
  {"name": "partition_spec_id", "type": "int"}]})";

constexpr std::string_view kManifestSchema = R"({"type": "record", "name": "E", "fields": [
  {"name": "status", "type": "int"}, {"name": "data_file", "type": {"type": "record", "name": "F", "fields": [
    {"name": "content", "type": "int"}, {"name": "file_path", "type": "string"},
    {"name": "file_format", "type": "string"}, {"name": "partition", "type": {"type": "record",
     "name": "P", "fields": [{"name": "n", "type": ["null", "long"]}, {"name": "m", "type": "long"}]}},
    {"name": "record_count", "type": "long"}, {"name": "file_size_in_bytes", "type": "long"},
    {"name": "equality_ids", "type": {"type": "array", "items": "int"}},
    {"name": "lower_bounds", "type": {"type": "array", "items": {"type": "record", "name": "B",
     "fields": [{"name": "key", "type": "int"}, {"name": "value", "type": "bytes"}]}}}]}}]})";

constexpr std::string_view kDeltaCommit =
    R"({"protocol": {"minReaderVersion": 3, "readerFeatures": ["timestampNtz"]}})"
    "\n"
    R"j({"metaData": {"id": "a", "format": {"provider": "parquet"}, "configuration": {}, )j"
    R"j("partitionColumns": ["p"], "schemaString": "{\"type\": \"struct\", \"fields\": [)j"
    R"j({\"name\": \"p\", \"type\": \"date\"}, {\"name\": \"d\", \"type\": \"decimal(9,2)\"}, )j"
    R"j({\"name\": \"at\", \"type\": \"timestamp\"}, )j"
    R"j({\"name\": \"l\", \"type\": {\"type\": \"array\", \"elementType\": \"string\"}}]}"}})j"
    "\n"
    R"({"add": {"path": "a%20b.parquet", "size": 9, "modificationTime": 5, )"
    R"("partitionValues": {"p": "2024-02-29"}, )"
    R"("stats": "{\"numRecords\": 2, \"minValues\": {\"d\": 1.5}, \"nullCount\": {\"d\": 0}, )"
    R"(\"maxValues\": {\"at\": \"2024-02-29T10:00:00.000Z\"}}"}})"
    "\n"
    R"({"remove": {"path": "c.parquet"}})";

std::string sampleManifest() {
  return avroFileOf(kManifestSchema, avroLong(1) + avroLong(0) + avroBytes("/data/a.parquet") +
                                         avroBytes("PARQUET") + avroLong(1) + avroLong(10) +
                                         avroLong(600) + avroLong(2) + avroLong(99) + avroLong(1) +
                                         avroLong(1) + avroLong(0) + avroLong(1) + avroLong(3) +
                                         avroBytes("\x01\x02") + avroLong(0));
}

std::string rooted(std::string_view text) {
  return absl::StrReplaceAll(text, {{"$ROOT", scratchFolder()}});
}

template <typename Read>
void readSnapshot(const Read& read) {
  struct Rig {
    MemoryBudget memory{size_t{64} << 20U};
    FakeFileSystem files;
    ChunkCache cache{memory, {}, files, "/cache", 0};
    Fetcher fetcher{cache, {.allowed = {scratchFolder()}}};
    uint64_t source_id = 0;  // Each input has its own, so that none finds another's in the cache.
  };
  static auto* const kRig = new Rig;
  const auto store = kRig->fetcher.storeFor({});
  const LakeAccess access{kRig->fetcher, *store, ++kRig->source_id};
  read(SnapshotRequest{access});
}

void readIcebergTable(std::string_view metadata, std::string_view manifest) {
  writeScratchFile("iceberg/manifest.avro", manifest);
  writeScratchFile(
      "iceberg/list.avro",
      avroFileOf(kManifestListSchema, avroBytes(rooted("$ROOT/iceberg/manifest.avro")) +
                                          avroLong(std::ssize(manifest)) + avroLong(0)));
  readSnapshot([&](const SnapshotRequest& request) { readIcebergFrom(request, rooted(metadata)); });
}

void readDeltaTable(std::string_view commit) {
  writeScratchFile("delta/_delta_log/00000000000000000000.json", commit);
  readSnapshot([](const SnapshotRequest& request) { readDelta(request, rooted("$ROOT/delta")); });
}

// A table with no data file has no schema, so this one is refused once its timeline has been read.
void readHudiTable(std::string_view input) {
  const auto [properties, commit] = splitParts<2>(input);
  writeScratchFile("hudi/.hoodie/hoodie.properties", properties);
  writeScratchFile("hudi/.hoodie/20240229100000000.replacecommit", commit);
  const Status outcome = catchFailure([] {
    readSnapshot([](const SnapshotRequest& request) { readHudi(request, rooted("$ROOT/hudi")); });
  });
  if (outcome.code() != ErrorCode::kNotFound) failIfError(outcome);
}

constexpr std::array<void (*)(std::string_view), 5> kParsers = {
    [](std::string_view metadata) { readIcebergTable(metadata, sampleManifest()); },
    [](std::string_view manifest) { readIcebergTable(kIcebergMetadata, manifest); },
    readDeltaTable,
    readHudiTable,
    [](std::string_view type) { fieldOfHiveType("c", type); },
};

void parse(std::string_view input) {
  const size_t choice = takeChoice(input, kParsers.size());
  kParsers[choice](input);
}

std::vector<std::string> seeds() {
  return {withChoice(0, kIcebergMetadata), withChoice(1, sampleManifest()),
          withChoice(2, kDeltaCommit),
          withChoice(3, joinParts({"hoodie.table.version=6\nhoodie.table.type=COPY_ON_WRITE\n",
                                   R"({"partitionToReplaceFileIds": {"p=1": ["f-0"]}})"})),
          withChoice(4, "map<varchar(3),array<struct<a:int,b:decimal(10,2)>>>")};
}

}  // namespace

const FuzzTarget kLakeMetadata{"lake_metadata", parse, seeds};

}  // namespace gamay::fuzz

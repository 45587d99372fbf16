#include "minion/minion.h"

#include <absl/cleanup/cleanup.h>

#include "cluster/segment_summary.h"
#include "common/checksum.h"
#include "index/index_type.h"
#include "ingest/job/build_settings.h"
#include "ingest/job/requested_file.h"
#include "ingest/transform_plan.h"
#include "segment/sealed_segment.h"
#include "storage/scratch_file.h"

namespace gamay {
namespace {

TableDefinition tableOf(const BuildSegmentRequest& request) {
  TableDefinition table{
      .id = request.table.value_or(TableId()),
      .config = valueOrFail(parseStoredTableConfig(request.table_config_json, indexSyntaxes())),
      .schema = valueOrFail(parseSchema(request.schema_json))};
  failIfError(checkTable(table.config, table.schema));
  return table;
}

// Methods throw a Failure.
class RequestedBuild {
 public:
  RequestedBuild(const BuildSegmentRequest& request, DeepStore& deep_store,
                 const ReadPermissions& permissions)
      : request_(request), deep_store_(deep_store), permissions_(permissions) {}

  BuildSegmentReply run(const Clock& clock) && {
    const std::unique_ptr<InputFile> input = openInput();
    const SegmentNameSpec names{.postfix = request_.segment_name_postfix, .with_file_id = false};
    SegmentNamer namer(names, table_.schema, table_.config,
                       {.fingerprint = checksumOf(request_.segment_name_postfix)});
    const Result<DataFileSummary> summary = buildSegmentsFromFile(
        {.schema = table_.schema,
         .config = table_.config,
         .file = *input,
         .reader = settings_.reader,
         .part_bytes = request_.table ? settings_.part_bytes : SIZE_MAX,
         .store =
             [&](const FilePart& part, const WritePart& write) {
               return catchFailure([&] { store(valueOrFail(namer.name(part)).name, write); });
             }},
        clock);
    if (!summary.ok()) discardAndFail(summary.status());

    reply_.warnings = summary->warnings();
    for (const IgnoredKey& key : settings_.reader.ignored) {
      reply_.warnings.push_back(
          fmt::format("batchConfigMapStr: {} is ignored: {}", key.path.substr(1), key.reason));
    }
    return std::move(reply_);
  }

 private:
  std::unique_ptr<InputFile> openInput() {
    if (!request_.input_uri.empty()) {
      auto file = openRequestedFile(request_.input_uri, files_, permissions_);
      failIfError(file.status().withContext("sourceURIStr"));
      return *std::move(file);
    }
    if (request_.stored_input.empty()) return inputOfBytes(request_.content);
    failIfError(deep_store_.fetch(table_.id, request_.stored_input, fetched_));
    return inputOfBytes(valueOrFail(fetched_.bytes()));
  }

  void store(const std::string& name, const WritePart& write) {
    ScratchFile file;
    const SegmentInfo info = valueOrFail(write(name, file));
    const std::string_view bytes = valueOrFail(file.bytes());
    if (!request_.table) {
      if (!reply_.bytes.empty()) fail(ErrorCode::kInvalidArgument, "it is too large; split it");
      reply_.bytes = bytes;
      return;
    }
    const auto segment = valueOrFail(SealedSegment::open(bytes, nullptr));
    const SegmentRecord& record = reply_.segments.emplace_back(SegmentRecord{
        .name = name,
        .file = describeSegmentFile(newSegmentFileName(name), info, *segment, table_)});
    failIfError(deep_store_.put(table_.id, record.file->name, bytes));
  }

  // The janitor takes any that cannot be removed now.
  [[noreturn]] void discardAndFail(const Status& status) {
    for (const SegmentRecord& segment : reply_.segments) {
      std::ignore = deep_store_.remove(table_.id, segment.file->name);
    }
    throw Failure(request_.file_name.empty() ? status : status.withContext(request_.file_name));
  }

  const BuildSegmentRequest& request_;
  DeepStore& deep_store_;
  const ReadPermissions& permissions_;
  const TableDefinition table_ = tableOf(request_);
  const BuildSettings settings_ = readRequestConfig(request_.batch_config);
  FileStore files_{settings_.s3, &permissions_};
  ScratchFile fetched_;
  BuildSegmentReply reply_;
};

}  // namespace

Result<BuildSegmentReply> Minion::buildSegment(const BuildSegmentRequest& request) {
  build_slots_.acquire();
  const absl::Cleanup release = [this] { build_slots_.release(); };
  return catchFailure(
      [&] { return RequestedBuild(request, deep_store_, permissions_).run(clock_); });
}

}  // namespace gamay

#include "cli/segment_commands.h"

#include "cli/ingestion_job_command.h"
#include "cli/printing.h"
#include "ingest/job/job_spec.h"

namespace gamay {
namespace {

std::string locationOf(const std::string& text, std::string_view flag) {
  Result<std::string> location = resolveLocation(text);
  failIfError(location.status().withContext(flag));
  return *std::move(location);
}

ReaderOptions readerOf(const CreateSegmentOptions& options) {
  std::map<std::string, std::string> properties;
  if (const std::string& file = options.reader_config_file; !file.empty()) {
    const std::string json = valueOrFail(readLocalFile(file));
    failIfError(catchFailure([&] {
                  properties = ConfigDocument(json).root().textMap();
                }).withContext(file));
  }
  ReaderOptions reader = valueOrFail(parseReaderOptions(options.format, properties));
  warnOfIgnoredKeys(options.reader_config_file, reader.ignored);
  return reader;
}

}  // namespace

Status runCreateSegment(const CreateSegmentOptions& options) {
  return catchFailure([&] {
    const ReaderOptions reader = readerOf(options);
    // As in Pinot, a file is known by its extension, which that of a compression may follow.
    const std::string pattern =
        fmt::format(R"(regex:(?is).*\.{}l?(\.(gz|zst|bz2|lz4|snappy))?)", nameOf(reader.format));
    failIfError(runJobWithProgress(
        {.builds = true,
         .build = {.input = {.location = locationOf(options.data_dir, "-dataDir"),
                             .include = valueOrFail(PathPattern::parse(pattern))},
                   .reader = reader},
         .parallelism = options.thread_count,
         .output_location = locationOf(options.out_dir, "-outDir"),
         .overwrite_output = options.overwrite,
         .schema_location = locationOf(options.schema_file, "-schemaFile"),
         .table_config_location = locationOf(options.config_file, "-tableConfigFile")}));
  });
}

Status runUploadSegment(const UploadSegmentOptions& options) {
  return catchFailure([&] {
    const ControllerOptions& controller = options.controller;
    const std::string table = TableName::parse(options.table_name).bare;
    failIfError(checkObjectName(table).withContext("-tableName"));
    failIfError(
        runJobWithProgress({.pushes = true,
                            .output_location = locationOf(options.segment_dir, "-segmentDir"),
                            .table_name = table,
                            .controller_urls = {fmt::format("{}://{}:{}", controller.protocol,
                                                            controller.host, controller.port)},
                            .auth_token = controller.credentials.token()}));
  });
}

}  // namespace gamay

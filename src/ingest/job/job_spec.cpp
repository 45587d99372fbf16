#include "ingest/job/job_spec.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "ingest/job/controller_client.h"
#include "ingest/job/yaml_template.h"
#include "table/config_document.h"
#include "table/table_name.h"

namespace gamay {
namespace {

constexpr int64_t kParallelismMax = 1024;
constexpr int64_t kPushAttemptsMax = 100;
constexpr int64_t kRetryMillisMax = 3'600'000;

std::string readPath(const ConfigNode& node) { return node.require(resolveLocation(node.text())); }

void checkFramework(const ConfigNode& root) {
  const ConfigNode framework = root["executionFrameworkSpec"];
  if (const ConfigNode name = framework["name"];
      !absl::EqualsIgnoreCase(name.text("standalone"), "standalone")) {
    name.refuse(fmt::format("{} is not supported; use standalone", name.text()));
  }
  for (const std::string_view step : {"Generation", "TarPush", "UriPush", "MetadataPush"}) {
    checkBuiltInClass(framework[fmt::format("segment{}JobRunnerClassName", step)]);
  }
}

void readFileSystems(const ConfigNode& root, JobSpec& job) {
  for (const ConfigNode& file_system : root["pinotFSSpecs"].items()) {
    const std::string scheme = file_system["scheme"].text("");
    const bool is_s3 = scheme == "s3" || scheme == "s3a";
    if (!is_s3 && scheme != "file") {
      file_system.ignore("only local files and S3 are read");
      continue;
    }
    checkBuiltInClass(file_system["className"]);
    if (is_s3) job.build.s3 = readS3Properties({file_system["configs"]});
  }
}

void readJobType(const ConfigNode& node, JobSpec& job) {
  static constexpr std::array<std::string_view, 7> kTypes = {"SegmentCreation",
                                                             "SegmentTarPush",
                                                             "SegmentUriPush",
                                                             "SegmentMetadataPush",
                                                             "SegmentCreationAndTarPush",
                                                             "SegmentCreationAndUriPush",
                                                             "SegmentCreationAndMetadataPush"};
  const std::string_view type = kTypes.at(node.choice(kTypes));
  job.builds = type.starts_with("SegmentCreation");
  job.pushes = type.ends_with("Push");
  if (type.ends_with("UriPush")) job.push.mode = PushMode::kUri;
  if (type.ends_with("MetadataPush")) job.push.mode = PushMode::kMetadata;
}

void readBuildSettings(const ConfigNode& root, JobSpec& job) {
  const ConfigNode reader = root["recordReaderSpec"];
  const ConfigNode names = root["segmentNameGeneratorSpec"];
  checkBuiltInClass(reader["className"]);
  checkBuiltInClass(reader["configClassName"]);
  job.build.input = readInputFiles(root);
  job.build.reader = readReaderOptions(reader["dataFormat"], {reader["configs"]});
  job.build.names = readSegmentNameSpec(names["type"], {names["configs"]});
  job.build.part_bytes = readPartBytes(root);
  job.overwrite_output = root["overwriteOutput"].flag(false);
  job.parallelism = root["segmentCreationJobParallelism"].integer(0, kParallelismMax, 0);
}

std::map<std::string, std::string> batchConfigOf(const ConfigNode& root, const JobSpec& job) {
  std::map<std::string, std::string> config = {
      {"inputDirURI", uriOfLocation(job.build.input.location)}};
  const auto copy = [&](std::string_view key, const ConfigNode& node) {
    if (node) config[std::string(key)] = node.text();
  };
  const auto copy_all = [&](std::string_view prefix, const auto& values) {
    for (const auto& [name, value] : values) config[fmt::format("{}{}", prefix, name)] = value;
  };
  for (const std::string_view key : {"searchRecursively", "includeFileNamePattern",
                                     "excludeFileNamePattern", "segmentPartMegabytes"}) {
    copy(key, root[key]);
  }
  const ConfigNode names = root["segmentNameGeneratorSpec"];
  copy("inputFormat", root["recordReaderSpec"]["dataFormat"]);
  copy(kNameGeneratorKey, names["type"]);
  copy_all(kReaderPrefix, root["recordReaderSpec"]["configs"].textMap());
  copy_all(kNameGeneratorPrefix, names["configs"].textMap());
  copy_all(kInputFileSystemPrefix, job.build.s3);
  return config;
}

void readPush(const ConfigNode& node, JobSpec& job) {
  PushSpec& push = job.push;
  push.attempts = std::max<int64_t>(node["pushAttempts"].integer(0, kPushAttemptsMax, 1), 1);
  push.retry_interval =
      std::chrono::milliseconds(node["pushRetryIntervalMillis"].integer(0, kRetryMillisMax, 1000));
  if (const int64_t given = node["pushParallelism"].integer(0, kParallelismMax, 0); given > 0) {
    push.parallelism = given;
  }
  push.pattern = readPattern(node["pushFileNamePattern"]);
  push.uri_prefix = node["segmentUriPrefix"].text("");
  push.uri_suffix = node["segmentUriSuffix"].text("");
  for (const std::string_view key : {"copyToDeepStoreForMetadataPush", "preferMetadataTarGz"}) {
    node[key].ignore("the controller always copies a segment into the deep store");
  }
}

std::string readLocation(const ConfigNode& node, const JobOverrides& overrides) {
  if (!node.isSet()) return "";
  std::string text = node.text();
  if (!isHttpUrl(text)) return readPath(node);
  if (!overrides.controller_url) return text;
  return fmt::format("{}{}", absl::StripSuffix(*overrides.controller_url, "/"),
                     splitUrl(text).target);
}

void readTableAndControllers(const ConfigNode& root, const JobOverrides& overrides, JobSpec& job) {
  const ConfigNode table = root["tableSpec"];
  job.table_name = TableName::parse(table["tableName"].text()).bare;
  failIfError(checkObjectName(job.table_name).withContext(table["tableName"].key()));
  job.schema_location = readLocation(table["schemaURI"], overrides);
  job.table_config_location = readLocation(table["tableConfigURI"], overrides);

  const ConfigNode clusters = root["pinotClusterSpecs"];
  for (const ConfigNode& cluster : clusters.items()) {
    job.controller_urls.push_back(cluster["controllerURI"].text());
  }
  if (overrides.controller_url) job.controller_urls = {*overrides.controller_url};
  const bool needs_controller =
      job.pushes || job.schema_location.empty() || job.table_config_location.empty();
  if (job.controller_urls.empty() && needs_controller) {
    clusters.reject(
        "the job needs a controller; add `- controllerURI: URL` here, or pass -controllerURI");
  }
  job.auth_token = root["authToken"].text("");
}

JobSpec readJobSpec(const ConfigNode& root, const JobOverrides& overrides) {
  JobSpec job;
  checkFramework(root);
  readFileSystems(root, job);
  readJobType(root["jobType"], job);
  if (job.builds) {
    readBuildSettings(root, job);
  } else {
    for (const std::string_view key :
         {"inputDirURI", "searchRecursively", "includeFileNamePattern", "excludeFileNamePattern",
          "recordReaderSpec", "segmentNameGeneratorSpec", "overwriteOutput", "segmentPartMegabytes",
          "segmentCreationJobParallelism"}) {
      root[key].ignore("this job builds no segments");
    }
  }
  if (const ConfigNode output = root["outputDirURI"];
      output || !job.builds || !job.pushes || job.push.mode != PushMode::kTar) {
    job.output_location = readPath(output);
  }
  job.clean_up_output = root["cleanUpOutputDir"].flag(false);
  readTableAndControllers(root, overrides, job);
  readPush(root["pushJobSpec"], job);
  return job;
}

}  // namespace

Result<JobSpec> parseJobSpec(std::string_view yaml, const JobOverrides& overrides) {
  GAMAY_ASSIGN_OR_RETURN(const std::string json, renderYamlAsJson(yaml, overrides.values));
  return catchFailure([&] {
    ConfigDocument document(json);
    JobSpec job = readJobSpec(document.root(), overrides);
    job.ignored = document.ignoredKeys();
    if (job.builds) job.batch_config = batchConfigOf(document.root(), job);
    return job;
  });
}

}  // namespace gamay

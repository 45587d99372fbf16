// A batch ingestion job, from Pinot's YAML.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/job/build_settings.h"

namespace gamay {

enum class PushMode : uint8_t { kTar, kUri, kMetadata };

struct PushSpec {
  PushMode mode = PushMode::kTar;  // The other two ask the controller to fetch each archive.
  int64_t attempts = 1;
  std::chrono::milliseconds retry_interval{1000};
  size_t parallelism = 2;
  std::optional<PathPattern> pattern;  // Which archives are pushed.
  // Around an archive's path, they make the URI that the controller is given.
  std::string uri_prefix;
  std::string uri_suffix;
};

struct JobFile {
  std::string location;
  ReaderOptions reader;
};

struct JobSpec {
  bool builds = false;
  bool pushes = false;

  BuildSettings build;
  std::vector<JobFile> files;   // If there are any, they stand for build.input and build.reader.
  size_t parallelism = 0;       // Of builds. 0 is as many as the cores and the memory allow.
  std::string output_location;  // May be empty for a job that builds and pushes archives.
  bool overwrite_output = false;
  bool clean_up_output = false;

  std::string table_name;  // Without a type's suffix. May be empty if a config is given.
  // Each a URL or a file's location. If empty, the first controller is asked.
  std::string schema_location;
  std::string table_config_location;
  std::vector<std::string> controller_urls;
  std::string auth_token;
  PushSpec push;

  // `build` as it was written, under the keys of a batch config. It may hold secrets.
  std::map<std::string, std::string> batch_config;
  std::vector<IgnoredKey> ignored;
};

using TemplateValues = std::map<std::string, std::string>;

struct JobOverrides {
  TemplateValues values;  // For ${name}.
  // Replaces the spec's controllers, and the host in its schemaURI and tableConfigURI.
  std::optional<std::string> controller_url;
};

// kInvalidArgument names the wrong key and its fix; kUnsupported names a refused feature.
Result<JobSpec> parseJobSpec(std::string_view yaml, const JobOverrides& overrides);

}  // namespace gamay

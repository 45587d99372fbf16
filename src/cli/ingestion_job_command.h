// `gamay LaunchDataIngestionJob`: builds segments from files, and pushes them.
#pragma once

#include <vector>

#include "cli/admin_command.h"

namespace gamay {

class Clock;
struct JobOverrides;
struct JobSpec;

struct IngestionJobOptions {
  std::string spec_file;
  std::vector<std::string> values;  // Each "name=value".
  std::string property_file;
  std::string controller_url;
  Credentials credentials;
  bool runs_on_minions = false;
};

Result<JobOverrides> overridesOf(const IngestionJobOptions& options, const Clock& clock);

Status runIngestionJobCommand(const IngestionJobOptions& options);

// Prints what the job does, and how far it has got.
Status runJobWithProgress(const JobSpec& job, bool runs_on_minions = false);

}  // namespace gamay

#include "cli/ingestion_job_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <cstdlib>

#include "cli/printing.h"
#include "cli/progress_bar.h"
#include "common/value_text.h"
#include "ingest/job/ingestion_job.h"

namespace gamay {
namespace {

void addDates(TemplateValues& values, const Clock& clock) {
  const int64_t today =
      std::chrono::floor<std::chrono::days>(clock.now()).time_since_epoch().count();
  appendDate(values["today"], today);
  appendDate(values["yesterday"], today - 1);
}

// As in Pinot, the environment overrides only the names that the file has.
Status addProperties(TemplateValues& values, const std::string& file) {
  GAMAY_ASSIGN_OR_RETURN(const std::string text, readLocalFile(file));
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.starts_with('#') || line.starts_with('!')) continue;
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar("=:"), 1));
    const std::string name(absl::StripAsciiWhitespace(parts.first));
    const char* const from_environment = std::getenv(name.c_str());
    values[name] =
        from_environment != nullptr ? from_environment : absl::StripAsciiWhitespace(parts.second);
  }
  return {};
}

}  // namespace

Result<JobOverrides> overridesOf(const IngestionJobOptions& options, const Clock& clock) {
  JobOverrides overrides;
  if (!options.controller_url.empty()) overrides.controller_url = options.controller_url;
  addDates(overrides.values, clock);
  if (!options.property_file.empty())
    GAMAY_RETURN_IF_ERROR(addProperties(overrides.values, options.property_file));
  for (const std::string& value : options.values) {
    const size_t equals = value.find('=');
    if (equals == std::string::npos)
      return Status(ErrorCode::kInvalidArgument, "-values: write each as name=value");
    overrides.values[value.substr(0, equals)] = value.substr(equals + 1);
  }
  return overrides;
}

Status runIngestionJobCommand(const IngestionJobOptions& options) {
  const SystemClock clock;
  GAMAY_ASSIGN_OR_RETURN(const JobOverrides overrides, overridesOf(options, clock));
  GAMAY_ASSIGN_OR_RETURN(const std::string yaml, readLocalFile(options.spec_file));
  Result<JobSpec> job = parseJobSpec(yaml, overrides);
  GAMAY_RETURN_IF_ERROR(job.status().withContext(options.spec_file));
  warnOfIgnoredKeys(options.spec_file, job->ignored);
  if (std::string token = options.credentials.token(); !token.empty())
    job->auth_token = std::move(token);
  return runJobWithProgress(*job, options.runs_on_minions);
}

Status runJobWithProgress(const JobSpec& job, bool runs_on_minions) {
  const SystemClock clock;
  ProgressBar bar(stderr, isTerminal(stderr), clock);
  const auto above_bar = [&bar](void (*print)(std::string_view)) {
    return [&bar, print](std::string_view sentence) {
      bar.erase();
      print(sentence);
      bar.redraw();
    };
  };
  const JobListener listener{
      .on_step = above_bar(printProgress),
      .on_warning = above_bar(printWarning),
      .on_progress = [&](const JobProgress& now) { bar.update(now.stage, now.done, now.total); }};
  return runs_on_minions ? runIngestionJobOnMinions(job, listener)
                         : runIngestionJob(job, clock, listener);
}

}  // namespace gamay

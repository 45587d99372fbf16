#pragma once

#include "common/clock.h"
#include "ingest/job/job_run.h"

namespace gamay {

// Builds the segments of every input file, and only then writes or pushes any. The table takes all
// of them or none, each in place of those that its file gave before, so a job may be run again.
Status runIngestionJob(const JobSpec& job, const Clock& clock, const JobListener& listener);

// Has the cluster's minions do the same, and waits for them. They pass over files that the table
// has as they are now, and write no archives.
Status runIngestionJobOnMinions(const JobSpec& job, const JobListener& listener);

}  // namespace gamay

// Sends a job's segments to a controller, so that its table takes all of them or none.
#pragma once

#include <span>

#include "ingest/job/controller_client.h"
#include "ingest/job/job_run.h"

namespace gamay {

// It has an archive, a bare file or both.
struct JobSegment {
  std::string name;
  uint64_t size_bytes = 0;
  std::string archive;   // Its location.
  Path bare_file;        // Sending this spares the controller from unpacking.
  SegmentSource source;  // Goes with the bare file.
};

// Throws a Failure. With `replaces_all`, the segments take the place of all that the table has.
void pushSegments(JobRun& run, const ControllerClient& controller, const std::string& table,
                  std::span<const JobSegment> segments, bool replaces_all);

}  // namespace gamay

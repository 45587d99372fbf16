// The statistics of a table that may have remote segments. It does no I/O: what is cached stands
// for the rest, and a number that is not cached is taken to be spread evenly within its bounds.
#pragma once

#include "server/table_survey.h"

namespace gamay {

TableStatistics surveyWithRemote(std::span<const PinnedSegment> segments, const Schema& schema);

}  // namespace gamay

// The statements that are not queries. The leading controller carries out CREATE, DROP and
// REFRESH, and the broker answers SHOW and DESCRIBE from its own copy of the metadata.
#pragma once

#include "query/command_context.h"

namespace gamay {

QueryResult runCommand(const QueryRequest& request, const CommandEnvironment& environment);

}  // namespace gamay

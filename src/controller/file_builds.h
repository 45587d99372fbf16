// Has a minion make segments of one data file. It throws a Failure.
#pragma once

#include "controller/controller_context.h"

namespace gamay {

// `build` says which file, and how to read it. The segments have new names, and are yet to be
// committed.
BuildSegmentReply buildOnMinion(ControllerContext& context, const TableDefinition& table,
                                BuildSegmentRequest build);

}  // namespace gamay

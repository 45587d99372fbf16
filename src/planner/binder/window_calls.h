// What a call with OVER computes.
#pragma once

#include <string_view>

#include "planner/binder/window_frames.h"

namespace gamay {

// Whether the canonical `name` is that of a function that exists only with OVER.
bool isWindowFunction(std::string_view name);

// All but its frame.
WindowCall bindWindowCall(ExprBuilder& builder, const sql::Node& call, BindPart bind);

}  // namespace gamay

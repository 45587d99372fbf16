#include "common/json_depth.h"

#include "common/status.h"

namespace gamay {

bool nestsDeeperThan(std::string_view json, int depth) {
  int open_count = 0;
  bool is_in_text = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') is_in_text = !is_in_text;
    if (is_in_text) {
      if (c == '\\') ++i;
    } else if (c == '[' || c == '{') {
      if (++open_count > depth) return true;
    } else if ((c == ']' || c == '}') && open_count > 0) {
      --open_count;
    }
  }
  return false;
}

std::string_view boundedJson(std::string_view json, int depth_max) {
  if (nestsDeeperThan(json, depth_max)) {
    fail(ErrorCode::kInvalidArgument, "the JSON is nested more than {} deep", depth_max);
  }
  return json;
}

}  // namespace gamay

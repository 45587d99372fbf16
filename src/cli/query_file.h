// Text that holds several statements.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace gamay {

struct FiledQuery {
  size_t line = 0;
  std::string sql;      // With the SET statements just before it.
  std::string options;  // Only from a JSON line.
};

// Takes the statements that a semicolon ends from the start of `text`, and leaves the rest there:
// nothing, if that is only blanks and comments.
std::vector<FiledQuery> takeStatements(std::string& text);
// The last needs no semicolon.
std::vector<FiledQuery> splitScript(std::string text);

// Such a script, or a line of {"sql": .., "queryOptions": ..} for each query.
Result<std::vector<FiledQuery>> readQueryFile(const std::string& path);

// Its start, on one line.
std::string excerptOf(std::string_view sql);

}  // namespace gamay

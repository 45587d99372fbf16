// The options that a query carries. Keys ignore case, and unknown keys are ignored, as in Pinot.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace gamay {

enum class Dialect : uint8_t { kSingleStage, kMultiStage, kStandard };

struct QueryOptions {
  Dialect dialect = Dialect::kSingleStage;           // dialect, useMultistageEngine
  bool null_handling = false;                        // enableNullHandling; always on in kStandard
  bool accelerate = true;                            // accelerate
  bool skips_star_trees = false;                     // useStarTree
  bool uses_views = true;                            // useMaterializedViews
  bool skips_upsert = false;                         // skipUpsert
  bool wait_for_stream = false;                      // waitForStream
  bool skips_unavailable = false;                    // skipUnavailableServers
  std::optional<std::chrono::milliseconds> timeout;  // timeoutMs; positive
  std::optional<uint32_t> threads_max;               // maxExecutionThreads; positive
  std::optional<std::string> client_query_id;        // clientQueryId
  std::optional<uint64_t> operator_bytes_max;        // operatorMemoryBytes
  bool wants_cursor = false;                         // getCursor
  std::string database;                              // database; empty for the default one
  std::optional<uint64_t> cursor_rows;               // cursorNumRows; positive
};

}  // namespace gamay

// Whoever is waiting for a query's answer.
#pragma once

#include <functional>
#include <span>

#include "common/batch.h"
#include "common/status.h"

namespace gamay {

struct QueryResult;

// Fails once a query should go no further. Whatever waits calls it every few milliseconds.
using QueryCheck = std::function<Status()>;

// Called only on the thread that executes the query.
class QueryClient {
 public:
  virtual ~QueryClient() = default;

  virtual bool hasLeft() = 0;

  // If not, the result holds all the rows. `result` has only its columns and options so far.
  virtual bool takesRowsEarly(const QueryResult& result) = 0;
  // The next rows of a result that is too large to hold. The last ones stay in the result. It may
  // wait, while `check` passes.
  virtual Status takeRows(const QueryResult& result, std::span<const Batch> rows,
                          const QueryCheck& check) = 0;
};

}  // namespace gamay

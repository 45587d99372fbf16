// Makes a join's key filters of its right rows, and publishes them.
#pragma once

#include <memory>
#include <vector>

#include "common/memory_budget.h"
#include "exec/join/key_summary.h"
#include "exec/query_context.h"

namespace gamay {

class KeyFilter;

class KeyFilterMaker {
 public:
  KeyFilterMaker(const JoinLayout& layout, const QueryContext& context);
  KeyFilterMaker(const KeyFilterMaker&) = delete;
  KeyFilterMaker& operator=(const KeyFilterMaker&) = delete;
  // So that no scan waits for ever, a filter that was not published passes everything.
  ~KeyFilterMaker();

  bool hasFilters() const { return !sources_.empty(); }

  void begin(const KeySummary& keys);
  // Safe to call from many threads at once.
  void add(const BatchView& right_rows);
  void publish();

 private:
  const JoinLayout& layout_;
  const std::shared_ptr<KeyFilterBoard> board_;
  std::span<const KeyFilterSource> sources_;         // Those not yet published.
  std::vector<std::shared_ptr<KeyFilter>> filters_;  // Null where there is no memory for one.
  MemoryReservation memory_;
};

}  // namespace gamay

// The common paths of a column's JSON documents, each as a hidden column with a small dictionary.
//
// An entry of such a column is itself a document, which has that one path and nothing else, as in
// {"app":{"version":"3.1"}}. A function of the path cannot tell it from the whole document. So it
// gives the same result, or the same error, and runs once an entry instead of once a row.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "segment/segment.h"

namespace gamay {

// `texts` are a column's dictionary or, if it has none, its rows. Nothing if no path is worth it.
// The same texts always give the same bytes.
std::optional<std::string> shredJson(std::span<const std::string_view> texts);

// A view of what shredJson() wrote. Safe to use from any thread.
class ShreddedJson {
 public:
  // Throws a kCorrupt Failure unless all can be read safely. `whole` must outlive it.
  ShreddedJson(std::string_view bytes, const Column& whole, RowId row_count);

  // The path through these members, as in ".app.version". Empty if that would be ambiguous.
  static std::string keyOf(std::span<const std::string> names);

  // nullptr if that path has no column.
  const Column* find(std::string_view key) const;

 private:
  std::vector<std::pair<std::string_view, std::unique_ptr<Column>>> columns_;
};

}  // namespace gamay

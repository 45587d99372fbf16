// Commits a load: segments whose files are in the deep store join their table together, or not at
// all. load_plan.h decides what they replace.
#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "controller/controller_context.h"

namespace gamay {

struct LoadReport {
  size_t added_count = 0;     // Of segments, with those that took the place of their namesakes.
  size_t replaced_count = 0;  // Of segments that the table had.
  size_t skipped_count = 0;   // Of files.
  std::vector<std::string> warnings;
};

// Safe to call from any thread. Methods throw a Failure.
class Loader {
 public:
  explicit Loader(ControllerContext& context) : context_(context) {}

  // Each of `staged` has a name, a file and perhaps a source. `guard` joins the transaction that
  // shows them, and may fail it. Returns once queries see them. It may be repeated.
  LoadReport commit(TableId table, std::vector<SegmentRecord> staged,
                    const ClusterEditor::Decide& guard = {});

  // Lets the merged and expired files within `location`, or all if that is empty, be loaded again.
  // Returns how many there were.
  size_t forgetSources(TableId table, std::string_view location);

 private:
  // A table's loads take turns, so one that is found unfinished has died.
  std::mutex& turnOf(TableId table) { return turns_[static_cast<size_t>(table) % turns_.size()]; }

  ControllerContext& context_;
  std::array<std::mutex, 16> turns_;
};

}  // namespace gamay

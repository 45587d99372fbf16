// How a scan uses the key filters of joins. They never settle a row, as the join has the last word:
// so they take no account of nulls, and any that would not pay is left out.
#pragma once

#include <memory>
#include <span>

#include "exec/scan/test_choice.h"

namespace gamay {

// A key filter that keeps more of the rows than this costs more than it saves.
inline constexpr double kKeyShareMax = 0.85;

// Adds a test for each of the scan's key filters. A null one stands for a filter that is
// only planned, and is there to be shown.
void addKeyTests(FilterTerm& filter, const ScanNode& scan,
                 std::span<const std::shared_ptr<const KeyFilter>> keys);

TestChoice chooseForKeys(const FilterTest& test, const ScannedSegment& segment);

}  // namespace gamay

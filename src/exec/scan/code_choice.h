// The ways to find the rows that hold some codes: statistics, sort order, indexes or a scan.
#pragma once

#include "exec/scan/test_choice.h"

namespace gamay {

TestChoice constantChoice(bool passes);
TestChoice evaluationChoice(const FilterTest& test, const ScannedSegment& segment);
TestChoice rowListChoice(Buffer<RowId> rows, bool inverted);

// Joins ascending ids into ranges.
void addId(int64_t id, std::vector<IntegerRange>& ranges);

// The column as ids, if its read() would decode them, and else the column itself.
const Column& withCodes(const Column* column);

// Whether a scan can compare the column's codes. Reals that it must read come as values instead.
bool scansCodes(const Column& column);

// As Column::indexes() defines codes. Nothing if they are not in the values' order, or of no use.
std::optional<CodeSet> codesFor(const Column& column, std::span<const ValueRange> ranges);

// For a test of one column that passes the rows with any of `codes` or, if `inverted`, which is
// only for arrays, the others. It takes no account of nulls.
TestChoice chooseForCodes(CodeSet codes, bool inverted, const FilterTest& test,
                          const ScannedSegment& segment);

}  // namespace gamay

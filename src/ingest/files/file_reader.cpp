#include "ingest/files/file_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/value_text.h"
#include "ingest/column_names.h"

namespace gamay {
namespace {

constexpr size_t kListedColumnsMax = 8;

template <typename Matches>
std::optional<size_t> findOnly(std::span<const std::string> names, std::string_view column,
                               Matches matches) {
  std::optional<size_t> found;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!matches(i)) continue;
    if (found) {
      fail(ErrorCode::kInvalidArgument,
           "the file's columns {} and {} are both named {}; rename one", *found + 1, i + 1, column);
    }
    found = i;
  }
  return found;
}

}  // namespace

Type typeToHoldListOf(Type element) {
  const bool is_nested =
      element.is_array || element == TypeId::kJson || element == TypeId::kBigDecimal;
  return is_nested ? TypeId::kJson : element.array();
}

std::string nameOfUnnamedColumn(size_t position) { return fmt::format("column_{}", position + 1); }

std::vector<std::optional<size_t>> matchColumns(std::span<const std::string> names,
                                                RowWriter& rows) {
  std::vector<std::optional<size_t>> positions;
  for (const ColumnWriter& column : rows.columns()) {
    const std::string& wanted = column.field().name;
    const auto is_exact = [&](size_t i) { return names[i] == wanted; };
    const auto is_in_other_case = [&](size_t i) {
      return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(names[i]), wanted);
    };
    const auto is_alike = [&](size_t i) {
      return isAlikeName(names[i], wanted) ||
             (wanted.starts_with("column_") && columnNameFor(names[i]).empty() &&
              nameOfUnnamedColumn(i) == wanted);
    };
    std::optional<size_t> position = findOnly(names, wanted, is_exact);
    if (!position) position = findOnly(names, wanted, is_in_other_case);
    if (!position && !column.isDerived()) position = findOnly(names, wanted, is_alike);
    positions.push_back(position);
  }
  return positions;
}

WantedColumns::WantedColumns(std::span<const std::string> names, RowWriter& rows)
    : index_of_column(matchColumns(names, rows)) {
  for (size_t position = 0; position < names.size(); ++position) {
    if (std::ranges::count(index_of_column, std::optional(position)) > 0)
      positions.push_back(position);
  }
  if (positions.empty()) {
    failForLackOfColumns(
        rows, fmt::format("it has {}", quoteForMessage(fmt::to_string(fmt::join(names, ", ")))));
  }
  for (std::optional<size_t>& index : index_of_column) {
    if (index) index = std::ranges::lower_bound(positions, *index) - positions.begin();
  }
}

std::vector<bool> WantedColumns::present() const {
  std::vector<bool> present(index_of_column.size());
  for (size_t i = 0; i < present.size(); ++i) present[i] = index_of_column[i].has_value();
  return present;
}

void addByColumn(RowWriter& rows, const std::function<void(size_t, ColumnWriter&)>& add,
                 const std::function<std::string(size_t row)>& place_of) {
  Status fault;
  size_t faulty_row = SIZE_MAX;
  for (size_t i = 0; i < rows.columns().size(); ++i) {
    ColumnWriter& column = rows.columns()[i];
    Status status = catchFailure([&] { add(i, column); });
    if (!status.ok() && column.rowCount() < faulty_row) {
      fault = std::move(status);
      faulty_row = column.rowCount();
    }
  }
  if (!fault.ok()) failIfError(fault.withContext(place_of(faulty_row)));
}

void addNullRows(ColumnWriter& column, size_t count) {
  for (size_t row = 0; row < count; ++row) column.endRow();
}

void failForLackOfColumns(RowWriter& rows, std::string_view advice) {
  std::vector<std::string_view> names;
  for (const ColumnWriter& column : rows.columns()) names.emplace_back(column.field().name);
  if (names.size() > kListedColumnsMax) {
    names.resize(kListedColumnsMax);
    names.emplace_back("...");
  }
  fail(ErrorCode::kInvalidArgument, "the file has none of the schema's columns ({}); {}",
       fmt::join(names, ", "), advice);
}

}  // namespace gamay

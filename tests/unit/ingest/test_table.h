// A small table to decode into, and its rows as text.
#pragma once

#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "common/value_text.h"
#include "ingest/files/data_file.h"

namespace gamay {

using Rows = std::vector<std::string>;

inline const ManualClock kTestClock(WallTime(std::chrono::milliseconds(1'700'000'000'000)));

// Each row as its values between '|': NULL for a null, and [a,b] for an array.
inline Rows rowsOf(const BatchView& batch) {
  Rows rows;
  for (size_t position = 0; position < batch.rows.size; ++position) {
    const uint32_t row = batch.rows[position];
    Rows cells;
    for (const Vector* column : batch.columns) {
      if (column->isNull(row)) {
        cells.emplace_back("NULL");
      } else if (column->type().is_array) {
        Rows elements;
        for (uint32_t i = column->offsets()[row]; i < column->offsets()[row + 1]; ++i) {
          elements.push_back(formatValue(column->elements().valueAt(i)));
        }
        cells.push_back(fmt::format("[{}]", fmt::join(elements, ",")));
      } else {
        cells.push_back(formatValue(column->valueAt(row)));
      }
    }
    rows.push_back(fmt::to_string(fmt::join(cells, "|")));
  }
  return rows;
}

// From "name TYPE", with "[]" after the type for a multi-value column.
inline std::string dimensionsJson(const std::vector<std::string_view>& columns) {
  Rows specs;
  for (const std::string_view column : columns) {
    const size_t space = column.find(' ');
    specs.push_back(fmt::format(
        R"({{"name": "{}", "dataType": "{}", "singleValueField": {}}})", column.substr(0, space),
        column.substr(space + 1, column.find('[') - space - 1), !column.ends_with("[]")));
  }
  return fmt::format(R"("dimensionFieldSpecs": [{}])", fmt::join(specs, ","));
}

struct TestTable {
  Schema schema;
  TableConfig config;

  // From the members of each JSON object, other than its name and type.
  static TestTable fromJson(std::string_view schema, std::string_view config = R"("tenants": {})") {
    return {valueOrFail(parseSchema(fmt::format(R"({{"schemaName": "t", {}}})", schema))),
            valueOrFail(parseTableConfig(
                fmt::format(R"({{"tableName": "t", "tableType": "OFFLINE", {}}})", config)))};
  }
  static TestTable of(const std::vector<std::string_view>& columns) {
    return fromJson(dimensionsJson(columns));
  }

  // The file's rows, or else its error as the one row.
  Rows read(std::string_view bytes, std::string_view format,
            const std::map<std::string, std::string>& properties = {},
            DataFileSummary* summary = nullptr) const {
    Rows rows;
    const auto take = [&](const BatchView& batch, const ReadProgress& /*progress*/) {
      std::ranges::move(rowsOf(batch), std::back_inserter(rows));
    };
    const auto result =
        readDataFile(*inputOfBytes(bytes), valueOrFail(parseReaderOptions(format, properties)),
                     schema, config, kTestClock, take);
    if (!result.ok()) return {"error: " + result.status().message()};
    if (summary != nullptr) *summary = *result;
    return rows;
  }
};

}  // namespace gamay

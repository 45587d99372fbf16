#include <algorithm>

#include "ingest/files/file_reader.h"
#include "ingest/files/json_objects.h"
#include "ingest/json_row_parser.h"

namespace gamay {
namespace {

// Large objects end a batch early.
constexpr size_t kBatchBytes = size_t{16} << 20;

}  // namespace

std::vector<bool> readJson(const InputFile& file, const ReaderOptions& options, RowWriter& rows,
                           const FlushRows& flush) {
  JsonRowParser parser(rows, JsonRowParser::Keys::kAlike);
  bool has_rows = false;
  size_t batch_bytes = 0;
  forEachJsonObject(file, options, [&](std::string_view object) {
    GAMAY_RETURN_IF_ERROR(parser.addRow(object));
    has_rows = true;
    batch_bytes += object.size();
    if (rows.rowCount() == kBatchRows || batch_bytes >= kBatchBytes) {
      flush();
      batch_bytes = 0;
    }
    return Status();
  });
  std::vector<bool> seen = parser.columnsSeen();
  if (!has_rows) seen.assign(seen.size(), true);
  if (std::ranges::count(seen, true) == 0) {
    failForLackOfColumns(rows, "each row must be an object whose keys are those names");
  }
  return seen;
}

}  // namespace gamay

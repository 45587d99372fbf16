#include "broker/postgres/result_writer.h"

#include "broker/postgres/types.h"

namespace gamay::pg {
namespace {

constexpr size_t kPartBytes = size_t{128} << 10U;

}  // namespace

Formats Formats::read(FieldReader& fields) {
  Formats formats{std::vector<int16_t>(fields.get<uint16_t>())};
  for (int16_t& code : formats.codes) code = fields.get<int16_t>();
  return formats;
}

void Formats::checkCount(size_t count) const {
  if (codes.size() <= 1 || codes.size() == count) return;
  fail(ErrorCode::kInvalidArgument, "Bind gives {} formats for {} fields", codes.size(), count);
}

void sendRowDescription(Connection& connection, const QueryResult& result, const Formats& formats) {
  formats.checkCount(result.column_types.size());
  const size_t start = connection.begin('T');
  connection.put(static_cast<int16_t>(result.column_types.size()));
  for (size_t i = 0; i < result.column_types.size(); ++i) {
    const Type type = result.column_types[i];
    connection.put(result.column_names[i]);
    connection.put(int32_t{0});  // It names no table's column.
    connection.put(int16_t{0});
    connection.put(oidOf(type));
    connection.put(type.is_array ? int16_t{-1} : pgTypeOf(type).size_bytes);
    connection.put(int32_t{-1});  // Nor has the type a modifier.
    connection.put(static_cast<int16_t>(formats.isBinary(i)));
  }
  connection.end(start);
}

Status ResultWriter::takeRows(const QueryResult& result, std::span<const Batch> rows,
                              const QueryCheck& check) try {
  return catchFailure([&] {
    begin(result);
    for (const Batch& batch : rows) {
      for (size_t row = 0; row < batch.row_count; ++row) {
        sendRow(result, batch, row);
        if (connection_.output().size() < kPartBytes) continue;
        connection_.flush([&] { return check().ok(); });
        failIfError(check());
      }
    }
  });
} catch (const Disconnected&) {
  return {ErrorCode::kCancelled, "the client is gone"};
}

bool ResultWriter::sendHeldRows(const QueryResult& result, uint64_t rows_max) {
  begin(result);
  for (; next_batch_ < result.batches.size(); ++next_batch_, next_row_ = 0) {
    for (const Batch& batch = result.batches[next_batch_]; next_row_ < batch.row_count;
         ++next_row_) {
      if (rows_max-- == 0) return false;
      sendRow(result, batch, next_row_);
      if (connection_.output().size() >= kPartBytes) connection_.flush();
    }
  }
  return true;
}

void ResultWriter::begin(const QueryResult& result) {
  if (std::exchange(has_begun_, true)) return;
  options_.formats.checkCount(result.column_types.size());
  if (options_.describes) sendRowDescription(connection_, result, options_.formats);
  if (!options_.promised_types) return;
  const std::vector<Type>& promised = *options_.promised_types;
  bool is_readable = promised.size() == result.column_types.size();
  for (size_t i = 0; is_readable && i < promised.size(); ++i) {
    // Any value's text can be read as a text.
    is_readable = oidOf(promised[i]) == oidOf(result.column_types[i]) ||
                  (oidOf(promised[i]) == kTextOid && !options_.formats.isBinary(i));
  }
  // Drivers know these words, and prepare the statement again.
  if (!is_readable) fail(ErrorCode::kUnsupported, "cached plan must not change result type");
}

// Apart from the output, so that a value which fails leaves no half of a message there.
void ResultWriter::sendRow(const QueryResult& result, const Batch& batch, size_t row) {
  row_.clear();
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    appendField(row_, result.column_types[i], batch.columns[i], row, options_.formats.isBinary(i));
  }
  const size_t start = connection_.begin('D');
  connection_.put(static_cast<int16_t>(batch.columns.size()));
  connection_.output() += row_;
  connection_.end(start);
  ++row_count_;
}

}  // namespace gamay::pg

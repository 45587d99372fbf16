#include "server/rejected_rows.h"

#include "common/bytes.h"
#include "ingest/message_decoder.h"

namespace gamay {
namespace {

constexpr uint8_t kVersion = 1;

}  // namespace

void RejectedRows::add(const RejectedMessage& message) {
  const std::scoped_lock lock(mutex_);
  if (rows_.size() == kRowsMax) rows_.pop_front();
  rows_.push_back({message.offset, message.cause.substr(0, Rejections::kCauseBytesMax),
                   std::string(message.text.substr(0, kTextBytesMax)), message.size_bytes});
}

void RejectedRows::dropFrom(StreamOffset end) {
  const std::scoped_lock lock(mutex_);
  while (!rows_.empty() && rows_.back().offset >= end) rows_.pop_back();
}

std::vector<RejectedRow> RejectedRows::list() const {
  const std::scoped_lock lock(mutex_);
  return {rows_.begin(), rows_.end()};
}

std::string encodeRejectedRows(const std::vector<RejectedRow>& rows) {
  ByteWriter out;
  out.put(kVersion);
  out.put(static_cast<uint32_t>(rows.size()));
  for (const RejectedRow& row : rows) {
    out.put(format_as(row.offset));
    out.put(row.size_bytes);
    out.putText(row.cause);
    out.putText(row.text);
  }
  return out.take();
}

Result<std::vector<RejectedRow>> decodeRejectedRows(std::string_view section) {
  return catchFailure([&] {
    ByteReader in(section);
    if (const auto version = in.get<uint8_t>(); version != kVersion) {
      fail(ErrorCode::kUnsupported, "its rejected rows are in format {}; upgrade Gamay", version);
    }
    std::vector<RejectedRow> rows;
    for (uint32_t count = in.getCount(); count > 0; --count) {
      RejectedRow& row = rows.emplace_back();
      row.offset = StreamOffset{in.get<int64_t>()};
      row.size_bytes = in.get<uint64_t>();
      row.cause = in.getText();
      row.text = in.getText();
    }
    return rows;
  });
}

}  // namespace gamay

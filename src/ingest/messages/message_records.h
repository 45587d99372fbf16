// Gathers the records that a batch of messages holds. Whatever the format, a message gives all of
// its records or one rejection, and each record gets the message's key, headers and place.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "common/limits.h"
#include "ingest/message_decoder.h"
#include "ingest/row_writer.h"

namespace gamay {

// For one thread.
class MessageRecords {
 public:
  // `rows` and `rejected` are added to, and must outlive this. `partition` is the topic's own
  // number.
  MessageRecords(RowWriter& rows, std::vector<RejectedMessage>& rejected, const TopicConfig& topic,
                 int32_t partition, bool heeds_size_limit);

  // Calls `parse` with each payload, other than a tombstone's. For each of its records, that gives
  // the columns their values and calls endRecord(). A Failure that it throws rejects the message.
  template <typename Parse>
  void addEach(std::span<const StreamMessage> messages, Parse parse) {
    for (const StreamMessage& message : messages) {
      if (message.is_tombstone) continue;
      message_ = &message;
      if (message_ != &messages.back()) prefetch(message_[1].payload);
      const size_t records_before = offsets_.size();
      if (heeds_size_limit_ && !limits::message_size.allows(message.payload.size())) {
        reject(records_before, "the message is " + limits::message_size.excess());
        continue;
      }
      const Status status = catchFailure([&] { parse(message.payload); });
      if (!status.ok()) reject(records_before, status.message());
    }
  }

  void endRecord() {
    for (const EnvelopeColumn& column : envelope_) fill(column);
    rows_.endRow();
    offsets_.push_back(message_->offset);
  }

  // For each record, its message's.
  const std::vector<StreamOffset>& offsets() const { return offsets_; }
  // Also clears the rows and the rejections.
  void clear();

 private:
  enum class Part : uint8_t { kKey, kHeader, kOffset, kTimestamp, kPartition, kTopic };

  // One that is filled from outside the payload.
  struct EnvelopeColumn {
    ColumnWriter* writer = nullptr;
    Part part = Part::kKey;
    std::string_view header;
  };

  // Another thread received the payloads, so they are in another core's cache at best.
  static void prefetch(std::string_view payload) {
    constexpr size_t kLineBytes = 64;
    const size_t bytes = std::min(payload.size(), 16 * kLineBytes);
    for (size_t at = 0; at < bytes; at += kLineBytes) __builtin_prefetch(&payload[at]);
  }

  void fill(const EnvelopeColumn& column) const;
  void reject(size_t records_before, const std::string& cause);

  RowWriter& rows_;
  std::vector<RejectedMessage>& rejected_;
  const bool heeds_size_limit_;
  const std::string topic_;
  const int32_t partition_;
  std::vector<EnvelopeColumn> envelope_;
  const StreamMessage* message_ = nullptr;
  std::vector<StreamOffset> offsets_;
};

}  // namespace gamay

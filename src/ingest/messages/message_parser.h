// What each format of messages implements.
#pragma once

#include <memory>
#include <span>

#include "ingest/messages/message_records.h"
#include "table/message_format.h"

namespace gamay {

// For one thread.
class MessageParser {
 public:
  virtual ~MessageParser() = default;

  // As MessageDecoder::prepare().
  virtual Status prepare(std::span<const StreamMessage> /*messages*/) { return {}; }
  // The messages are among those that were last prepared.
  virtual void parse(std::span<const StreamMessage> messages, MessageRecords& records) = 0;
};

// `rows` are the columns to fill, which are not only those of `schema`. All three must outlive the
// parser. Throws a Failure if the format's settings cannot be applied.
std::unique_ptr<MessageParser> makeMessageParser(const MessageFormat& format, const Schema& schema,
                                                 RowWriter& rows);

// The faults in a table's formats that show without its servers' files or its registry.
Status checkMessageFormats(const StreamConfig& stream);

}  // namespace gamay

#pragma once

#include "ingest/messages/message_parser.h"

namespace gamay {

// As makeMessageParser().
std::unique_ptr<MessageParser> makeAvroMessageParser(const MessageFormat& format, RowWriter& rows);

}  // namespace gamay

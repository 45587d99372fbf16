#pragma once

#include "ingest/messages/message_parser.h"

namespace gamay {

// As makeMessageParser().
std::unique_ptr<MessageParser> makeCsvMessageParser(const MessageFormat& format, RowWriter& rows);

}  // namespace gamay
